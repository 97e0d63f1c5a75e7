//! The authorization code flow with PKCE, as a program on the user's machine does it (RFC 7636 and 8252).

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use brant_base::Cancel;
use brant_os::process::{Launcher, Spawn, split_command};
use brant_sdk::{Error, ErrorKind, Result};
use reqwest::Url;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::callback::{Callback, parameter};
use crate::prompt::{self, Shown};
use crate::server::Server;

/// Gives the server's grant. `show` takes an address and a code.
pub fn sign_in(
    server: &Server<'_>,
    launcher: &Launcher,
    show: impl Fn(&str, &str) -> Result<Shown>,
    cancel: &Cancel,
) -> Result<Value> {
    let Some(endpoint) = &server.metadata.authorization_endpoint else {
        return Err(Error::invalid("the server has no page to sign in on; give `authorization_url` or `device_url`"));
    };
    let mut url = server.address(endpoint)?;
    let client = server.client;
    let callback = match client.redirect_uri.as_str() {
        "" => cancel.wait(Callback::bind(None, None))??,
        registered => cancel.wait(Callback::bind_for(registered))??,
    };
    let redirect_uri = callback.uri.clone();
    let verifier = random_text()?;
    // OpenID Connect Core, section 11: without `prompt=consent`, a server ignores `offline_access`.
    let is_lasting = ["openid", "offline_access"].iter().all(|wanted| client.scopes.iter().any(|it| it == wanted));
    url.query_pairs_mut()
        .append_pair("response_type", "code")
        .append_pair("client_id", &client.client_id)
        .append_pair("redirect_uri", &redirect_uri)
        .append_pair("state", &random_text()?)
        .append_pair("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
        .append_pair("code_challenge_method", "S256")
        .extend_pairs(server.opening_fields(&[("prompt", if is_lasting { "consent" } else { "" })]));

    let _shown = show(url.as_str(), "")?;
    // Without a browser, the address above is all that we can offer.
    let _ = open_in_browser(launcher, &url);
    let time = prompt::time_for_user(None);
    let answer = cancel.wait_for(time, callback.wait(&url))?.ok_or_else(|| prompt::too_late(time))??;
    server.check_issuer(parameter(&answer, "iss"))?;
    let code = parameter(&answer, "code").ok_or_else(|| Error::new(ErrorKind::Auth, "the browser brought no code"))?;
    let form = vec![
        ("grant_type", "authorization_code".into()),
        ("code", code),
        ("redirect_uri", redirect_uri),
        ("code_verifier", verifier),
    ];
    server.ask_for_tokens(form, cancel)?.granted()
}

/// Whether a page that is opened here would come up in front of the user.
pub fn is_at_hand() -> bool {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_desktop = cfg!(any(target_os = "macos", windows)) || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(is_set);
    !is_set(&"SSH_CONNECTION") && (has_desktop || is_set(&"BROWSER"))
}

/// Starts the command in `BROWSER`, or the system's own.
pub fn open_in_browser(launcher: &Launcher, url: &Url) -> Result<()> {
    let usual = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "rundll32 url.dll,FileProtocolHandler",
        _ => "xdg-open",
    };
    let chosen = std::env::var("BROWSER").ok().filter(|command| !command.trim().is_empty());
    let mut words = split_command(chosen.as_deref().unwrap_or(usual))?.into_iter();
    let spawn = Spawn::new(words.next().unwrap_or_default()).args(words).args([url.as_str()]);
    // The browser is the user's, and no tool.
    launcher.clone().sandboxed(None).spawn(&Spawn { detached: true, ..spawn }).map(drop)
}

/// 256 bits as 43 characters, which is what RFC 7636 recommends.
fn random_text() -> Result<String> {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Error::other("the system gives no random numbers"))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}
