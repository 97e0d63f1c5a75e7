//! Showing the user an address and a code, both of which come from outside.

use std::sync::Arc;
use std::time::Duration;

use brant_context::Frontend;
use brant_context::event::SignInPrompt;
use brant_sdk::{Error, ErrorKind, Result};
use reqwest::Url;

const USUAL_TIME: Duration = Duration::from_secs(300);
pub const LONGEST_TIME: Duration = Duration::from_secs(1800);
const MAX_URL_BYTES: usize = 4096;
const MAX_CODE_BYTES: usize = 64;

/// A prompt that is being shown. Dropping it tells the front end that it is over.
pub struct Shown(Arc<dyn Frontend>);

impl Drop for Shown {
    fn drop(&mut self) {
        self.0.end_sign_in();
    }
}

pub fn show(frontend: &Arc<dyn Frontend>, provider: &str, url: &str, code: &str) -> Result<Shown> {
    // `https://bank.example@other.example` is not where it seems to be.
    let is_page =
        |url: &Url| matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none();
    let Some(url) = Url::parse(url).ok().filter(|url| is_page(url) && url.as_str().len() <= MAX_URL_BYTES) else {
        return Err(Error::invalid("the address to sign in at is not a plain http or https one"));
    };
    if code.len() > MAX_CODE_BYTES || !code.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c)) {
        return Err(Error::invalid(format_args!(
            "the code to sign in with must be up to {MAX_CODE_BYTES} letters, digits, spaces, `-`, `_` and `.`"
        )));
    }
    frontend.show_sign_in(&SignInPrompt { provider: provider.into(), url: url.into(), code: code.into() });
    Ok(Shown(frontend.clone()))
}

/// How long to wait for the user, given what a server or a plugin says.
pub fn time_for_user(seconds: Option<u64>) -> Duration {
    seconds.map_or(USUAL_TIME, Duration::from_secs).min(LONGEST_TIME)
}

pub fn too_late(time: Duration) -> Error {
    Error::new(ErrorKind::Auth, format_args!("nobody did within {} s", time.as_secs()))
}
