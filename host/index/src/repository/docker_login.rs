//! The logins that `docker login` and `oras login` store.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brant_base::files;
use brant_sdk::{Context, Error, Result};
use serde::Deserialize;

/// Docker Hub has one name for people, one for requests, and one that its logins are stored under.
const HUB_NAME: &str = "docker.io";
const HUB_API_HOST: &str = "registry-1.docker.io";
const HUB_LOGIN: &str = "https://index.docker.io/v1/";
/// The user's name that a helper gives with an identity token.
const TOKEN_USER: &str = "<token>";
const HELPER_HAS_NONE: &str = "credentials not found";

pub enum Login {
    Password {
        user: String,
        password: String,
    },
    /// An OAuth refresh token.
    IdentityToken(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerConfig {
    auths: BTreeMap<String, Stored>,
    creds_store: String,
    cred_helpers: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    /// `USER:PASSWORD` in base64.
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HelperAnswer {
    username: String,
    secret: String,
}

pub fn api_host(host: &str) -> &str {
    if host == HUB_NAME { HUB_API_HOST } else { host }
}

/// The login for a host, with its port if it has one.
pub fn find(host: &str) -> Result<Option<Login>> {
    let Some(file) = config_file() else { return Ok(None) };
    let text = files::optional(files::read_text(&file))?.unwrap_or_default();
    if text.trim().is_empty() {
        return Ok(None);
    }
    // The parser's own message may quote a password.
    let config: DockerConfig = serde_json::from_str(&text).map_err(|error| {
        Error::invalid(format_args!("{}:{}: not Docker's JSON; mend it, or log in anew", file.display(), error.line()))
    })?;
    let server = if host == HUB_API_HOST { HUB_LOGIN } else { host };
    let helper = config.cred_helpers.get(server).unwrap_or(&config.creds_store);
    if !helper.is_empty() {
        return ask_helper(helper, server);
    }
    let by_address = || config.auths.iter().find(|(address, _)| host_of(address) == host).map(|(_, stored)| stored);
    match config.auths.get(server).or_else(by_address) {
        Some(stored) => stored.login().context(format_args!("{}: the login for {host}", file.display())),
        None => Ok(None),
    }
}

fn config_file() -> Option<PathBuf> {
    let named = std::env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".docker")))?.join("config.json"))
}

/// Older clients stored a login under a whole address.
fn host_of(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    rest.split('/').next().unwrap_or(rest)
}

impl Stored {
    fn login(&self) -> Result<Option<Login>> {
        if !self.identitytoken.is_empty() {
            return Ok(Some(Login::IdentityToken(self.identitytoken.clone())));
        }
        if self.auth.is_empty() {
            let login = Login::Password { user: self.username.clone(), password: self.password.clone() };
            return Ok((!self.username.is_empty()).then_some(login));
        }
        let pair = STANDARD.decode(self.auth.trim()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        match pair.as_deref().and_then(|pair| pair.split_once(':')) {
            Some((user, password)) => Ok(Some(Login::Password { user: user.into(), password: password.into() })),
            None => Err(Error::invalid("`auth` is not USER:PASSWORD in base64; log in anew")),
        }
    }
}

fn ask_helper(helper: &str, server: &str) -> Result<Option<Login>> {
    let program = format!("docker-credential-{helper}");
    let mut command = brant_system::process::command(&program);
    command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().map_err(|error| {
        Error::other(format_args!("cannot start {program}, which Docker's config.json names: {error}"))
    })?;
    if let Some(mut input) = child.stdin.take() {
        let _a_helper_need_not_read_it = input.write_all(server.as_bytes());
    }
    let output = child.wait_with_output().context(&program)?;
    if !output.status.success() {
        if String::from_utf8_lossy(&output.stdout).contains(HELPER_HAS_NONE) {
            return Ok(None);
        }
        return Err(Error::other(format_args!("`{program} get` failed for {server} ({})", output.status)));
    }
    let HelperAnswer { username, secret } = serde_json::from_slice(&output.stdout)
        .map_err(|_| Error::other(format_args!("`{program} get` printed no login for {server}")))?;
    Ok(match username.as_str() {
        _ if secret.is_empty() => None,
        TOKEN_USER => Some(Login::IdentityToken(secret)),
        _ => Some(Login::Password { user: username, password: secret }),
    })
}
