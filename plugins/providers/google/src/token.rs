//! Access tokens from Google's application default credentials.

use std::io::ErrorKind::NotFound;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use brant_sdk::adapt::{text, url_part};
use brant_sdk::endpoint::TokenCommand;
use brant_sdk::http::Request;
use brant_sdk::{Context, Error, ErrorKind, Host, Result};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::{Value, json};

const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const HOUR: u64 = 3600;
/// gcloud does not say how old the token that it prints is.
const GCLOUD_LIFE: Duration = Duration::from_secs(600);
const NOTHING: &str = "no Google credentials; run `gcloud auth application-default login`, \
                       or set GOOGLE_APPLICATION_CREDENTIALS";

pub struct Token {
    pub value: String,
    /// The project that the credentials belong to.
    pub project: Option<String>,
    /// The project that a user's requests count against.
    pub quota_project: Option<String>,
}

/// A token, and when it expires.
pub fn get(host: &Host) -> Result<(Token, Option<SystemTime>)> {
    let file = credentials_file(host)?;
    let (value, life) = match &file {
        Some((path, json)) => from_file(host, json).context(path.display())?,
        None => without_file(host)?,
    };
    let field = |key: &str| file.as_ref()?.1[key].as_str().map(String::from);
    let quota_project = field("quota_project_id");
    let token = Token { value, project: field("project_id").or(quota_project.clone()), quota_project };
    Ok((token, SystemTime::now().checked_add(life)))
}

fn credentials_file(host: &Host) -> Result<Option<(PathBuf, Value)>> {
    let named = host.setting("GOOGLE_APPLICATION_CREDENTIALS")?;
    let path = match (&named, host.setting("CLOUDSDK_CONFIG")?) {
        (Some(path), _) => path.into(),
        (None, folder) => {
            let usual = host.info()?.home_dir.join(if cfg!(windows) { r"AppData\Roaming" } else { ".config" });
            folder.map_or(usual.join("gcloud"), PathBuf::from).join("application_default_credentials.json")
        }
    };
    let contents = match brant_sdk::text::read(&path) {
        Err(error) if error.kind() == NotFound && named.is_none() => return Ok(None),
        other => other.context(format_args!("cannot read {}", path.display()))?,
    };
    let json = serde_json::from_str(&contents);
    let json = json.context(format_args!("{} is not JSON", path.display()))?;
    Ok(Some((path, json)))
}

fn from_file(host: &Host, file: &Value) -> Result<(String, Duration)> {
    let mut form = Vec::new();
    match text(&file["type"]) {
        "authorized_user" => {
            form.push(("grant_type", "refresh_token".to_owned()));
            form.extend(["client_id", "client_secret", "refresh_token"].map(|key| (key, text(&file[key]).into())));
        }
        "service_account" => {
            form.push(("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer".into()));
            form.push(("assertion", assertion(file)?));
        }
        // Federated and impersonated accounts.
        _ => return gcloud(host, &["auth", "application-default", "print-access-token"]),
    }
    let form: Vec<_> = form.iter().map(|(name, value)| format!("{name}={}", url_part(value))).collect();
    let url = file["token_uri"].as_str().unwrap_or(TOKEN_URL);
    fetch(host.post(url).body("application/x-www-form-urlencoded", form.join("&").as_bytes())).map_err(|mut error| {
        if error.kind == ErrorKind::Invalid {
            error.kind = ErrorKind::Auth;
            error.message += " (the credentials were refused; sign in again, or make a new key)";
        }
        error
    })
}

fn without_file(host: &Host) -> Result<(String, Duration)> {
    let metadata = |address: &str| {
        let url = format!("http://{address}/computeMetadata/v1/instance/service-accounts/default/token");
        fetch(host.get(url).header("metadata-flavor", "Google"))
    };
    if let Some(address) = host.setting("GCE_METADATA_HOST")? {
        return metadata(&address).context("GCE_METADATA_HOST");
    }
    match gcloud(host, &["auth", "print-access-token"]).context(NOTHING) {
        // Off Google's cloud this name does not resolve, and gcloud's error is the one to act on.
        Err(error) if error.kind == ErrorKind::Auth && host.flag("OFFLINE")? != Some(true) => {
            metadata("metadata.google.internal").or(Err(error))
        }
        other => other,
    }
}

fn gcloud(host: &Host, args: &[&str]) -> Result<(String, Duration)> {
    Ok((TokenCommand::new("gcloud", args).run(host)?, GCLOUD_LIFE))
}

fn fetch(request: Request<'_>) -> Result<(String, Duration)> {
    // A parser's error would quote the token.
    let answer: Value = serde_json::from_slice(&request.send()?.success()?.bytes()?).unwrap_or_default();
    let token = answer["access_token"].as_str().ok_or_else(|| Error::other("the server's answer holds no token"))?;
    Ok((token.into(), Duration::from_secs(answer["expires_in"].as_u64().unwrap_or(HOUR))))
}

/// The signed claim that a service account trades for a token.
fn assertion(account: &Value) -> Result<String> {
    let bad_key = || Error::new(ErrorKind::Auth, "`private_key` is not an RSA key in PKCS #8 form");
    let lines = text(&account["private_key"]).lines().map(str::trim).filter(|line| !line.starts_with("-----"));
    let der = BASE64_STANDARD.decode(lines.collect::<String>()).map_err(|_| bad_key())?;
    let key = RsaKeyPair::from_pkcs8(&der).map_err(|_| bad_key())?;

    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let header = json!({"alg": "RS256", "typ": "JWT", "kid": text(&account["private_key_id"])});
    let claims =
        json!({"iss": account["client_email"], "scope": SCOPE, "aud": TOKEN_URL, "iat": now, "exp": now + HOUR});
    let signed = [header, claims].map(|json| BASE64_URL_SAFE_NO_PAD.encode(json.to_string())).join(".");
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).map_err(|_| bad_key())?;
    Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
}
