//! An authorization server: where its endpoints are, and sending a form to one.

use std::time::Duration;

use brant_base::Cancel;
use brant_base::http::{Http, UrlCheck, explain, is_loopback, shown};
use brant_sdk::sign_in::OAuthClient;
use brant_sdk::{Context, Error, ErrorKind, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, StatusCode, Url};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const REQUEST_TIME: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 1 << 20;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What a server publishes of itself (RFC 8414 and OpenID Connect Discovery). It is stored with the tokens.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub issuer: Option<String>,
    pub authorization_endpoint: Option<String>,
    pub device_authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    userinfo_endpoint: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    authorization_response_iss_parameter_supported: Option<bool>,
}

/// What an endpoint says to a form.
pub enum Answer {
    Granted(Value),
    /// One of OAuth's errors (RFC 6749, section 5.2).
    Refused {
        code: String,
        error: Error,
    },
}

pub struct Server<'a> {
    pub http: &'a Http,
    /// What binds an isolated plugin binds the requests that are made for it.
    pub check: Option<&'a UrlCheck>,
    pub client: &'a OAuthClient,
    pub metadata: Metadata,
}

impl Answer {
    pub fn granted(self) -> Result<Value> {
        match self {
            Self::Granted(body) => Ok(body),
            Self::Refused { error, .. } => Err(error),
        }
    }
}

impl Server<'_> {
    /// Fills in the metadata: the client's own addresses, over those that its issuer publishes.
    pub fn discover(mut self, cancel: &Cancel) -> Result<Self> {
        let client = self.client;
        if !client.issuer.is_empty() {
            self.metadata = self.published(cancel).context(format_args!("the issuer {}", client.issuer))?;
        }
        for (own, published) in [
            (&client.authorization_url, &mut self.metadata.authorization_endpoint),
            (&client.device_url, &mut self.metadata.device_authorization_endpoint),
            (&client.token_url, &mut self.metadata.token_endpoint),
            (&client.revocation_url, &mut self.metadata.revocation_endpoint),
        ] {
            if !own.is_empty() {
                *published = Some(own.clone());
            }
        }
        Ok(self)
    }

    fn published(&self, cancel: &Cancel) -> Result<Metadata> {
        let issuer = self.client.issuer.trim_end_matches('/');
        let openid = self.address(&format!("{issuer}/.well-known/openid-configuration"))?;
        let (mut status, mut body) = self.send(self.http.client()?.get(openid), cancel)?;
        if status.is_client_error() {
            // RFC 8414 puts its part before the issuer's path.
            let mut oauth = self.address(issuer)?;
            oauth.set_path(&format!("/.well-known/oauth-authorization-server{}", oauth.path().trim_end_matches('/')));
            (status, body) = self.send(self.http.client()?.get(oauth), cancel)?;
        }
        let metadata = Metadata::deserialize(body).ok().filter(|_| status.is_success());
        let Some(metadata) = metadata else {
            let fix = "check `issuer`, or give `token_url` and the other addresses in its place";
            return Err(unexpected(status, format_args!("it publishes no metadata; {fix}")));
        };
        let own_name = metadata.issuer.as_deref().unwrap_or_default();
        if own_name.trim_end_matches('/') != issuer {
            return Err(Error::invalid(format_args!("it calls itself {own_name:.200?}, and the two must be the same")));
        }
        Ok(metadata)
    }

    /// An address that may be given credentials.
    pub fn address(&self, text: &str) -> Result<Url> {
        let url = Url::parse(text)
            .map_err(|_| Error::invalid(format_args!("`{text:.200}` is not an address such as https://id.example")))?;
        // A server elsewhere must not send us to one on this machine.
        let is_issuer_here = Url::parse(&self.client.issuer).ok().is_none_or(|issuer| is_loopback(&issuer));
        if url.scheme() != "https" && !(url.scheme() == "http" && is_loopback(&url) && is_issuer_here) {
            return Err(Error::denied(format_args!("a sign-in needs https, which {} lacks", shown(&url))));
        }
        self.check.map_or(Ok(()), |check| check(&url))?;
        Ok(url)
    }

    /// Fails if the browser has come back from another server than it was sent to (RFC 9207).
    pub fn check_issuer(&self, named: Option<String>) -> Result<()> {
        let is_promised = self.metadata.authorization_response_iss_parameter_supported == Some(true);
        if self.metadata.issuer.is_some() && (is_promised || named.is_some()) && named != self.metadata.issuer {
            return Err(Error::new(ErrorKind::Auth, "the browser's answer does not come from the issuer"));
        }
        Ok(())
    }

    /// The fields that begin a flow: the scopes, and the client's own parameters over `usual` ones.
    pub fn opening_fields<'a>(&'a self, usual: &[(&'a str, &str)]) -> Vec<(&'a str, String)> {
        let mut fields = vec![("scope", self.client.scopes.join(" "))];
        fields.extend(usual.iter().map(|(name, value)| (*name, value.to_string())));
        fields.retain(|(name, _)| !self.client.parameters.contains_key(*name));
        fields.extend(self.client.parameters.iter().map(|(name, value)| (name.as_str(), value.clone())));
        fields.retain(|(_, value)| !value.is_empty());
        fields
    }

    pub fn ask_for_tokens(&self, form: Vec<(&str, String)>, cancel: &Cancel) -> Result<Answer> {
        let missing = || Error::invalid("`oauth` needs an `issuer` or a `token_url`");
        self.post(self.metadata.token_endpoint.as_deref().ok_or_else(missing)?, form, cancel)
    }

    /// Sends a form as the client.
    pub fn post(&self, endpoint: &str, mut form: Vec<(&str, String)>, cancel: &Cancel) -> Result<Answer> {
        let url = self.address(endpoint)?;
        let OAuthClient { client_id, client_secret, .. } = self.client;
        let mut request = self.http.client()?.post(url.clone());
        if client_secret.is_empty() {
            form.push(("client_id", client_id.clone()));
        } else if self.takes_secret_only_in_form() {
            form.extend([("client_id", client_id.clone()), ("client_secret", client_secret.clone())]);
        } else {
            let encoded = |text| utf8_percent_encode(text, RESERVED);
            request = request.basic_auth(encoded(client_id), Some(encoded(client_secret)));
        }
        let (status, body) = self.send(request.form(&form), cancel)?;
        // GitHub refuses with the status 200.
        match body["error"].as_str().filter(|_| !may_pass(status)) {
            Some(code) => {
                let words = body["error_description"].as_str().map(|it| format!(" ({it:.300})")).unwrap_or_default();
                let error = Error::new(ErrorKind::Auth, format_args!("{} says {code:.100}{words}", shown(&url)));
                Ok(Answer::Refused { code: code.into(), error })
            }
            None if status.is_success() => Ok(Answer::Granted(body)),
            None => Err(unexpected(status, format_args!("{} does not answer as OAuth asks", shown(&url)))),
        }
    }

    /// What the issuer says of the user whose token this is.
    pub fn user_info(&self, access_token: &str, cancel: &Cancel) -> Result<Map<String, Value>> {
        let missing = || Error::not_found("the issuer has no UserInfo endpoint");
        let url = self.address(self.metadata.userinfo_endpoint.as_deref().ok_or_else(missing)?)?;
        match self.send(self.http.client()?.get(url).bearer_auth(access_token), cancel)? {
            (StatusCode::OK, Value::Object(claims)) => Ok(claims),
            (status, _) => Err(unexpected(status, "the issuer does not say who the user is")),
        }
    }

    fn takes_secret_only_in_form(&self) -> bool {
        let methods = self.metadata.token_endpoint_auth_methods_supported.as_deref().unwrap_or_default();
        let takes = |method: &str| methods.iter().any(|it| it == method);
        takes("client_secret_post") && !takes("client_secret_basic")
    }

    /// The body is null unless it is JSON. It may hold a token, so no error quotes it.
    fn send(&self, request: RequestBuilder, cancel: &Cancel) -> Result<(StatusCode, Value)> {
        let request = request.header(ACCEPT, "application/json").timeout(REQUEST_TIME).build();
        let request = request.map_err(|error| explain(&error))?;
        cancel.wait(async {
            let mut response = self.http.execute(self.http.client()?, request).await?;
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(|error| explain(&error))? {
                body.extend(chunk);
                if body.len() > MAX_BODY_BYTES {
                    return Err(Error::other(format_args!("{} answers with over 1 MB", shown(response.url()))));
                }
            }
            Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
        })?
    }
}

fn may_pass(status: StatusCode) -> bool {
    status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
}

fn unexpected(status: StatusCode, problem: impl std::fmt::Display) -> Error {
    let kind = if may_pass(status) { ErrorKind::Transient } else { ErrorKind::Auth };
    Error::new(kind, format_args!("{problem} (HTTP {})", status.as_u16()))
}

/// A number of seconds, which some servers send as text.
pub fn seconds(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}
