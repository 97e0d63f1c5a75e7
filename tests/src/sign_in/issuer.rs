//! An OAuth server with rotating refresh tokens, and a model behind it that takes only the latest access token.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::support::model::{error, text};
use crate::support::server::{Request, Response, Server};

pub const CODE: &str = "WDJB-MJHT";
pub const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

pub type Form = BTreeMap<String, String>;

pub struct Issuer {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub is_approved: bool,
    /// How many access tokens have been issued.
    pub issued: usize,
    /// Whether the model refuses the latest one too.
    pub is_stale: bool,
    pub expires_in: Option<u64>,
    /// Answers that are given first, by path.
    pub scripted: BTreeMap<&'static str, VecDeque<Response>>,
    pub requests: Vec<Request>,
}

pub fn access_token(number: usize) -> String {
    format!("access-{number}-7hG2kP9xQ4")
}

pub fn refresh_token(number: usize) -> String {
    format!("refresh-{number}-3nB8vL5wZ1")
}

pub fn refusal(code: &str) -> Response {
    Response::json(400, json!({"error": code}))
}

impl Issuer {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { server: Server::start(move |request| shared.lock().unwrap().answer(request)), state }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn approve(&self) {
        self.state().is_approved = true;
    }

    /// Has the next request for `path` answered with `response`.
    pub fn script(&self, path: &'static str, response: Response) {
        self.state().scripted.entry(path).or_default().push_back(response);
    }

    pub fn requests(&self, path: &str) -> Vec<Request> {
        self.state().requests.iter().filter(|request| request.path == path).cloned().collect()
    }

    pub fn forms(&self, path: &str) -> Vec<Form> {
        self.requests(path).iter().map(|request| form(str::from_utf8(&request.body).unwrap())).collect()
    }

    /// The forms that asked for tokens with this `grant_type`.
    pub fn grants(&self, grant_type: &str) -> Vec<Form> {
        self.forms("/token").into_iter().filter(|form| form["grant_type"] == grant_type).collect()
    }
}

pub fn metadata(url: &str) -> Value {
    json!({
        "issuer": url, "authorization_endpoint": format!("{url}/authorize"), "token_endpoint": format!("{url}/token"),
        "device_authorization_endpoint": format!("{url}/device"), "revocation_endpoint": format!("{url}/revoke"),
    })
}

pub fn device_offer(url: &str) -> Value {
    json!({"device_code": "device-1", "user_code": CODE, "verification_uri": format!("{url}/activate"),
        "expires_in": 120, "interval": 1})
}

impl State {
    fn answer(&mut self, request: Request) -> Response {
        self.requests.push(request.clone());
        if let Some(response) = self.scripted.get_mut(request.path.as_str()).and_then(VecDeque::pop_front) {
            return response;
        }
        let url = format!("http://{}", request.headers["host"]);
        let is_let_in = !self.is_stale
            && request.headers.get("authorization") == Some(&format!("Bearer {}", access_token(self.issued)));
        match request.path.as_str() {
            "/.well-known/openid-configuration" => Response::json(200, metadata(&url)),
            "/device" => Response::json(200, device_offer(&url)),
            "/token" => self.grant(&form(str::from_utf8(&request.body).unwrap())),
            "/revoke" => Response::new(200, ""),
            "/v1/models" if is_let_in => Response::json(200, json!({"data": [{"id": "m"}]})),
            "/v1/chat/completions" if is_let_in => text("Hello"),
            "/v1/models" | "/v1/chat/completions" => error(401, "not this token"),
            _ => Response::new(404, ""),
        }
    }

    fn grant(&mut self, form: &Form) -> Response {
        match form["grant_type"].as_str() {
            DEVICE_GRANT if !self.is_approved => return refusal("authorization_pending"),
            "refresh_token" if form["refresh_token"] != refresh_token(self.issued) => return refusal("invalid_grant"),
            _ => {}
        }
        self.issued += 1;
        self.is_stale = false;
        let grant = json!({"access_token": access_token(self.issued), "refresh_token": refresh_token(self.issued),
            "token_type": "Bearer", "expires_in": self.expires_in.unwrap_or(3600)});
        Response::json(200, grant)
    }
}

/// The fields of a form or a query.
pub fn form(encoded: &str) -> Form {
    let pairs = encoded.split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name.into(), decode(value))).collect()
}

fn decode(encoded: &str) -> String {
    let encoded = encoded.replace('+', " ");
    let mut parts = encoded.split('%');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        text.push(u8::from_str_radix(&part[..2], 16).unwrap().into());
        text += &part[2..];
    }
    text
}
