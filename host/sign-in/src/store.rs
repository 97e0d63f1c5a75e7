//! One provider's credentials in the user's store, and the locks through which processes take turns.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use brant_base::{Cancel, files};
use brant_config::brand::SignIn;
use brant_config::identity::Identity;
use brant_config::secrets::Owner;
use brant_context::App;
use brant_sdk::{Error, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::prompt;
use crate::server::REQUEST_TIME;
use crate::tokens::Tokens;

/// No plugin can name it, as it has a dot.
const TOKENS: &str = "oauth.tokens";
/// Limit: credentials that one provider stores. Past it: refused.
/// The keyring holds all of the user's secrets in one entry, which a plugin must not fill.
const MAX_CREDENTIALS: usize = 16;
/// Limit: a credential that a provider stores, in bytes. Past it: refused.
const MAX_CREDENTIAL_BYTES: usize = 16 << 10;
const LOCK_POLL: Duration = Duration::from_millis(20);

pub struct Store {
    pub app: Arc<App>,
    pub owner: Owner,
}

impl Store {
    /// A credential that the provider has stored itself.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        check_name(name)?;
        // Another process may have stored or renewed it.
        self.app.secrets.refresh();
        self.app.secrets.credential(&self.owner, name)
    }

    /// Stores such a credential, or removes it. It gives a notice for the user if a new one goes to a plain file.
    pub fn set(&self, name: &str, value: Option<&str>) -> Result<Option<String>> {
        check_name(name)?;
        let secrets = &self.app.secrets;
        let name = self.owner.secret_name(name);
        let Some(value) = value.filter(|value| !value.is_empty()) else { return secrets.remove(&name).map(|_| None) };
        let stored = secrets.credentials_of(&self.owner)?;
        let is_new = !stored.contains(&name);
        if value.len() > MAX_CREDENTIAL_BYTES || (is_new && stored.len() >= MAX_CREDENTIALS) {
            let kilobytes = MAX_CREDENTIAL_BYTES >> 10;
            return Err(Error::invalid(format_args!(
                "a provider may store {MAX_CREDENTIALS} credentials of {kilobytes} KB"
            )));
        }
        Ok(secrets.set(&name, value)?.notice.filter(|_| is_new))
    }

    pub(crate) fn clear(&self) -> Result<()> {
        for name in self.app.secrets.credentials_of(&self.owner)? {
            self.app.secrets.remove(&name)?;
        }
        self.keep_identity(None)
    }

    /// The brand's single sign-on, if these are its credentials.
    pub(crate) fn single_sign_on(&self) -> Option<&SignIn> {
        let brand = &self.app.brand;
        brand.sign_in.as_ref().filter(|_| brand.gateway_id().as_ref() == Some(&self.owner.provider))
    }

    /// False if the policy goes by another user than the one whose tokens these are.
    pub(crate) fn knows_user_of(&self, tokens: &Tokens) -> bool {
        self.single_sign_on().is_none() || Identity::read(&self.app.paths) == tokens.identity
    }

    /// Has the policy go by the user whose tokens these are, if they are the single sign-on's.
    pub(crate) fn keep_identity(&self, tokens: Option<&Tokens>) -> Result<()> {
        if self.single_sign_on().is_none() {
            return Ok(());
        }
        Identity::keep(tokens.and_then(|tokens| tokens.identity.as_ref()), &self.app.paths)
    }

    /// What cannot be understood only costs a sign-in.
    pub(crate) fn tokens(&self) -> Result<Option<Tokens>> {
        Ok(self.app.secrets.credential(&self.owner, TOKENS)?.and_then(|text| serde_json::from_str(&text).ok()))
    }

    /// It gives a notice for the user if they go to a plain file.
    pub(crate) fn save_tokens(&self, tokens: &Tokens) -> Result<Option<String>> {
        let saved = self.app.secrets.set(&self.owner.secret_name(TOKENS), &serde_json::to_string(tokens)?)?;
        self.keep_identity(Some(tokens))?;
        Ok(saved.notice)
    }

    pub(crate) fn remove_tokens(&self) -> Result<()> {
        self.app.secrets.remove(&self.owner.secret_name(TOKENS))?;
        self.keep_identity(None)
    }

    /// Keeps everyone else from changing the credentials. What is read afterwards is the latest.
    pub fn lock(&self, cancel: &Cancel) -> Result<File> {
        let file = wait_for_lock(&self.lock_path("credentials"), REQUEST_TIME * 3, cancel)?;
        self.app.secrets.refresh();
        Ok(file)
    }

    /// The right to put a sign-in to the user; none if one is under way.
    pub(crate) fn claim_sign_in(&self) -> Result<Option<File>> {
        files::try_lock(&self.lock_path("prompt"))
    }

    pub(crate) fn wait_for_sign_in(&self, cancel: &Cancel) -> Result<()> {
        wait_for_lock(&self.lock_path("prompt"), prompt::LONGEST_TIME, cancel).map(drop)
    }

    fn lock_path(&self, purpose: &str) -> PathBuf {
        let provider = utf8_percent_encode(&self.owner.provider, NON_ALPHANUMERIC);
        self.app.paths.own.state.join("sign-in").join(format!("{}.{provider}.{purpose}", self.owner.plugin))
    }
}

/// The system's own wait can be neither cancelled nor limited, and the holder may be a suspended process.
fn wait_for_lock(path: &Path, limit: Duration, cancel: &Cancel) -> Result<File> {
    let began = Instant::now();
    while began.elapsed() < limit {
        if let Some(file) = files::try_lock(path)? {
            return Ok(file);
        }
        cancel.sleep(LOCK_POLL)?;
    }
    let seconds = limit.as_secs();
    Err(Error::other(format_args!("another process has been busy with this sign-in for {seconds} s; resume or end it")))
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
    if is_plain && (1..=64).contains(&name.len()) {
        return Ok(());
    }
    Err(Error::invalid("a credential's name must be 1 to 64 lower-case letters, digits, `-` or `_`"))
}
