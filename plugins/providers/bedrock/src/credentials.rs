//! Finding credentials, in the order that AWS's own programs do.

use std::time::{Duration, SystemTime};

use brant_sdk::endpoint::TokenCommand;
use brant_sdk::{Context, Error, ErrorKind, Host, Result};
use serde_json::Value;

use crate::profile::Profile;

/// A profile with one of these needs a sign-in or a role, which the AWS CLI sees to.
const FOR_THE_CLI: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "login_session"];
/// How long credentials are kept whose end cannot be read.
const SHORT_LIFE: Duration = Duration::from_secs(300);

pub enum Credentials {
    Bearer(String),
    Keys(Keys),
}

pub struct Keys {
    pub id: String,
    pub secret: String,
    pub session_token: Option<String>,
}

/// The credentials, and when they expire.
pub fn find(host: &Host) -> Result<(Credentials, Option<SystemTime>)> {
    if let Some(token) = host.secret("AWS_BEARER_TOKEN_BEDROCK")? {
        return Ok((Credentials::Bearer(token), None));
    }
    if let Some(keys) = keys(|name| host.secret(name))? {
        return Ok((Credentials::Keys(keys), None));
    }
    let profile = Profile::load(host)?;
    let needs_cli = FOR_THE_CLI.iter().any(|key| profile.get(key).is_some());
    if !needs_cli && let Some(keys) = keys(|name| Ok(profile.get(&name.to_lowercase())))? {
        return Ok((Credentials::Keys(keys), None));
    }
    let cli = TokenCommand::new("aws", &["configure", "export-credentials", "--format", "process"]);
    let cli = if profile.name == "default" { cli } else { with_profile(cli, &profile.name) };
    let nothing = format!(
        "no AWS credentials in the environment or the profile `{}`; set AWS_BEARER_TOKEN_BEDROCK, or run `aws configure`",
        profile.name
    );
    match profile.get("credential_process") {
        _ if needs_cli => cli.run_with(host, exported).context(format_args!("the profile `{}`", profile.name)),
        Some(line) => command(&line)?.run_with(host, exported),
        None if host.flag("OFFLINE")? == Some(true) => Err(Error::new(ErrorKind::Auth, nothing)),
        // The CLI also finds the role of a container or an instance.
        None => cli.run_with(host, exported).context(nothing),
    }
}

fn keys(get: impl Fn(&str) -> Result<Option<String>>) -> Result<Option<Keys>> {
    let Some(id) = get("AWS_ACCESS_KEY_ID")? else { return Ok(None) };
    let missing = || Error::new(ErrorKind::Auth, "there is an AWS_ACCESS_KEY_ID, but no AWS_SECRET_ACCESS_KEY with it");
    let secret = get("AWS_SECRET_ACCESS_KEY")?.ok_or_else(missing)?;
    Ok(Some(Keys { id, secret, session_token: get("AWS_SESSION_TOKEN")? }))
}

fn with_profile(mut cli: TokenCommand, name: &str) -> TokenCommand {
    cli.args.push(format!("--profile={name}"));
    cli
}

fn command(line: &str) -> Result<TokenCommand> {
    // On Windows a backslash separates folders.
    let words = shlex::split(&if cfg!(windows) { line.replace('\\', r"\\") } else { line.into() });
    match words.as_deref() {
        Some([program, args @ ..]) => Ok(TokenCommand::new(program, args)),
        _ => Err(Error::invalid("the profile's credential_process is not a command; check its quotes")),
    }
}

fn exported(output: &str) -> Result<(Credentials, Option<SystemTime>)> {
    let json: Value = serde_json::from_str(output).unwrap_or_default();
    let get = |key: &str| json[key].as_str().filter(|value| !value.is_empty()).map(String::from);
    let (Some(id), Some(secret)) = (get("AccessKeyId"), get("SecretAccessKey")) else {
        return Err(Error::other("it must print JSON with AccessKeyId and SecretAccessKey"));
    };
    let end = get("Expiration").map(|end| humantime::parse_rfc3339(&end).unwrap_or(SystemTime::now() + SHORT_LIFE));
    Ok((Credentials::Keys(Keys { id, secret, session_token: get("SessionToken") }), end))
}
