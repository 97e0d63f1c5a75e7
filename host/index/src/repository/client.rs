//! Requests to one server, which logs in when it is asked to.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brant_base::Cancel;
use brant_base::http::{self, Http};
use brant_sdk::{Context, Error, ErrorKind, Result};
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, HeaderName, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use super::challenge::Challenge;
use super::docker_login::{self, Login};

const SILENCE: Duration = Duration::from_secs(60);
/// In bytes a second. An upload shows no progress, so it is given the time that it would take at this rate.
const SLOWEST_UPLOAD: usize = 32 << 10;
const RETRIES: u64 = 3;
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(30);
/// Of a token's answer, or an error's.
const MAX_ANSWER_BYTES: u64 = 1 << 20;

pub struct Client {
    base: Url,
    /// What a token is to allow.
    scope: Option<String>,
    http: Http,
    authorization: RefCell<Option<HeaderValue>>,
}

impl Client {
    pub fn new(base: Url, scope: Option<String>, http: &Http) -> Self {
        Self { base, scope, http: http.clone(), authorization: RefCell::default() }
    }

    pub fn base(&self) -> &Url {
        &self.base
    }

    /// Fails unless the server answers, with whatever status.
    pub fn probe(&self) -> Result<()> {
        self.execute(self.http.client()?.get(self.address("/v2/")?), SILENCE).map(drop)
    }

    /// `target` is relative to the base, or a whole address that the server has named.
    pub fn send(
        &self,
        method: Method,
        target: &str,
        headers: &[(HeaderName, &str)],
        body: Option<&[u8]>,
    ) -> Result<Response> {
        let url = self.address(target)?;
        let patience = SILENCE + Duration::from_secs((body.map_or(0, <[u8]>::len) / SLOWEST_UPLOAD) as u64);
        let mut has_logged_in = false;
        let mut retries = 0;
        loop {
            let mut request = self.http.client()?.request(method.clone(), url.clone());
            for (name, value) in headers {
                request = request.header(name, *value);
            }
            if let Some(body) = body {
                request = request.header(CONTENT_LENGTH, body.len()).body(body.to_vec());
            }
            if let Some(authorization) = self.authorization.borrow().clone().filter(|_| self.is_own(&url)) {
                request = request.header(AUTHORIZATION, authorization);
            }
            let response = self.execute(request, patience)?;
            let status = response.status();
            // A token may run out at any time. A server that we were redirected to gets no login.
            if status == StatusCode::UNAUTHORIZED && !has_logged_in && self.is_own(response.url()) {
                has_logged_in = true;
                self.authorization.replace(Some(self.answer_challenge(&response)?));
            } else if matches!(status.as_u16(), 429 | 500 | 502..=504) && retries < RETRIES {
                retries += 1;
                std::thread::sleep(retry_after(&response).unwrap_or(Duration::from_millis(500 * retries)));
            } else {
                return Ok(response);
            }
        }
    }

    /// Turns a failure into an error, with the registry's own words.
    pub fn successful(&self, response: Response) -> Result<Response> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let answer = self.json(response).unwrap_or_default();
        let words = answer["errors"][0]["message"].as_str();
        let words = words.map(|words| format!(" ({})", String::from_iter(words.chars().take(200)))).unwrap_or_default();
        let host = self.host();
        let message = format!("{host} answered {status}{words}");
        Err(match status.as_u16() {
            401 | 403 => Error::new(
                ErrorKind::Auth,
                format_args!("{message}; check the address, and run `docker login {host}` as a user who is allowed"),
            ),
            429 | 500.. => Error::transient(message),
            _ => Error::other(message),
        })
    }

    /// At most one byte more than `limit`, which shows that there is too much.
    pub fn body(&self, mut response: Response, limit: u64, progress: &dyn Fn(u64)) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() as u64 <= limit {
            let chunk = Cancel::new().wait_for(SILENCE, response.chunk())?.ok_or_else(|| self.silent())?;
            let Some(chunk) = chunk.map_err(|error| http::explain(&error))? else { break };
            bytes.extend_from_slice(&chunk);
            progress(bytes.len() as u64);
        }
        bytes.truncate(limit as usize + 1);
        Ok(bytes)
    }

    fn json(&self, response: Response) -> Result<Value> {
        Ok(serde_json::from_slice(&self.body(response, MAX_ANSWER_BYTES, &|_| {})?).unwrap_or_default())
    }

    fn execute(&self, request: RequestBuilder, patience: Duration) -> Result<Response> {
        let request = request.build().map_err(|error| http::explain(&error))?;
        Cancel::new().wait_for(patience, self.http.send(request, None))?.ok_or_else(|| self.silent())?
    }

    fn answer_challenge(&self, response: &Response) -> Result<HeaderValue> {
        let host = self.host();
        check_private(&self.base)?;
        let headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let challenge = headers.filter_map(|header| header.to_str().ok()).find_map(Challenge::parse);
        let value = match (challenge, docker_login::find(&host)?) {
            (Some(Challenge::Bearer(parameters)), login) => format!("Bearer {}", self.token(&parameters, login)?),
            (Some(Challenge::Basic), Some(Login::Password { user, password })) => {
                format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
            }
            _ => {
                let message = format_args!("{host} wants a login, and none is stored; run `docker login {host}`");
                return Err(Error::new(ErrorKind::Auth, message));
            }
        };
        let mut value = HeaderValue::from_str(&value).context(format_args!("the token for {host}"))?;
        value.set_sensitive(true);
        Ok(value)
    }

    /// By Docker's token protocol. With no login, the token allows what is public.
    fn token(&self, challenge: &BTreeMap<String, String>, login: Option<Login>) -> Result<String> {
        let realm = challenge.get("realm").and_then(|realm| Url::parse(realm).ok());
        let mut realm = realm.ok_or_else(|| Error::other("the server wants a token, but does not say from where"))?;
        check_private(&realm)?;
        let mut fields = Vec::new();
        fields.extend(challenge.get("service").map(|service| ("service", service.as_str())));
        fields.extend(self.scope.as_ref().or(challenge.get("scope")).map(|scope| ("scope", scope.as_str())));
        let client = self.http.client()?;
        let request = if let Some(Login::IdentityToken(token)) = &login {
            fields.extend([("grant_type", "refresh_token"), ("client_id", "docker"), ("refresh_token", token)]);
            client.post(realm).form(&fields)
        } else {
            realm.query_pairs_mut().extend_pairs(fields);
            match login {
                Some(Login::Password { user, password }) => client.get(realm).basic_auth(user, Some(password)),
                _ => client.get(realm),
            }
        };
        let answer = self.json(self.successful(self.execute(request, SILENCE)?)?)?;
        let token = ["token", "access_token"].iter().find_map(|name| answer[name].as_str().filter(|it| !it.is_empty()));
        token.map(String::from).ok_or_else(|| Error::other(format_args!("{} gave no token", self.host())))
    }

    fn address(&self, target: &str) -> Result<Url> {
        let url = self.base.join(target).context("the server named a bad address")?;
        if self.base.scheme() == "https" && url.scheme() != "https" {
            return Err(Error::denied(format_args!("refused to go from https to {}", http::shown(&url))));
        }
        Ok(url)
    }

    fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.base.origin()
    }

    fn host(&self) -> String {
        self.base.authority().into()
    }

    fn silent(&self) -> Error {
        Error::transient(format_args!("{} has stopped answering; try again", self.host()))
    }
}

fn check_private(url: &Url) -> Result<()> {
    if url.scheme() == "https" || http::is_loopback(url) {
        return Ok(());
    }
    Err(Error::denied(format_args!("{} wants a login, which is never sent without https", http::shown(url))))
}

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds).min(LONGEST_RETRY_WAIT))
}
