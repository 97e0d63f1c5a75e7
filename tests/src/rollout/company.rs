//! A company's servers on one port: its issuer, gateway, MCP server and static files. And a user of its brand.

use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::mcp::remote::mcp;
use crate::support::model::{error, shell, text};
use crate::support::server::{Request, Response, Server};
use crate::support::{Home, Run, wait_until};

pub const CACHE: &str = ".local/state/acme/live-policy";
pub const BAN: &str = "rules: {deny: ['shell(echo *)']}";

#[derive(Default)]
pub struct State {
    /// What the policy's address serves; none for an outage.
    pub policy: Option<String>,
    /// The policy is withheld until the model has been asked.
    pub waits_for_model: bool,
    /// Claims of the ID token, over the usual ones.
    pub claims: Value,
    pub user_info: Value,
    /// How many access tokens have been issued. Only the last is good.
    pub issued: usize,
    pub is_revoked: bool,
    pub requests: Vec<Request>,
}

pub struct Company {
    pub home: Home,
    server: Server,
    state: Arc<Mutex<State>>,
}

pub fn token(number: usize) -> String {
    format!("access-{number}-9dK4mQ7xT2")
}

impl Company {
    /// Its brand has a gateway, and the keys in `more`, where `URL` stands for the servers' address.
    pub fn new(more: &str) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Server::start(move |request| {
            if request.path == "/policy.json" {
                wait_until("the model is asked", || !shared.lock().unwrap().waits_for_model);
            }
            shared.lock().unwrap().answer(request)
        });
        let company = Self { home: Home::acme_with("name: acme", &["openai", "developer", "audit"]), server, state };
        company.acme(&["plugin", "keygen", "policy.key"]).ok();
        company.home.write("dist/share/acme/policy.pub", company.home.read("work/policy.pub"));
        company.write_brand("2.0.0", more);
        company
    }

    /// With a live policy, and no sign-in.
    pub fn with_policy(policy: &str) -> Self {
        let company = Self::new(LIVE_POLICY);
        company.publish(policy);
        company
    }

    pub fn brand(&self, version: &str, more: &str) -> String {
        let gateway = "gateway: {engine: openai, base_url: URL/v1, models: [large]}";
        format!("name: acme\nversion: {version}\ncontact: it@acme.example\n{gateway}\n{more}")
            .replace("URL", &self.url())
    }

    pub fn write_brand(&self, version: &str, more: &str) {
        self.home.write("dist/share/acme/brand.yaml", self.brand(version, more));
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn acme(&self, args: &[&str]) -> Run {
        self.home
            .acme_command(args)
            .env("ACME_RETRY_DELAY_MS", "1")
            .env("ACME_SERVER__SECRET_KEY", crate::support::SECRET)
    }

    /// The command that signs `policy` into `work/site`.
    pub fn signing(&self, policy: impl AsRef<[u8]>) -> Run {
        self.home.write("work/policy.yaml", policy);
        self.acme(&[
            "policy",
            "publish",
            "../dist/share/acme",
            "--file",
            "policy.yaml",
            "--to",
            "site",
            "--key",
            "policy.key",
        ])
    }

    /// Signs and serves it, and gives the served text.
    pub fn publish(&self, policy: &str) -> String {
        self.signing(policy).ok();
        let served = self.home.read("work/site/policy.json");
        self.state().policy = Some(served.clone());
        served
    }

    /// A task for which the model runs `echo ran`, and answers with the result.
    pub fn task(&self) -> Run {
        self.acme(&["run", "-q", "-t", "go"])
    }

    pub fn requests(&self, path: &str) -> Vec<Request> {
        self.state().requests.iter().filter(|request| request.path == path).cloned().collect()
    }
}

pub const LIVE_POLICY: &str = "live_policy: {url: URL/policy.json, keys: [policy.pub]}\n";
pub const SIGN_IN: &str = "sign_in: {issuer: URL, client_id: cli, servers: ['URL/own/*']}\n";

impl State {
    fn answer(&mut self, request: Request) -> Response {
        self.requests.push(request.clone());
        self.waits_for_model &= request.path != "/v1/chat/completions";
        let url = format!("http://{}", request.headers["host"]);
        let bearer = request.headers.get("authorization");
        let is_let_in = !self.is_revoked && bearer == Some(&format!("Bearer {}", token(self.issued)));
        match request.path.as_str() {
            "/policy.json" => {
                self.policy.clone().map_or_else(|| Response::new(503, ""), |text| Response::new(200, text))
            }
            "/.well-known/openid-configuration" => Response::json(
                200,
                json!({"issuer": url, "token_endpoint": format!("{url}/token"), "userinfo_endpoint": format!("{url}/me"),
                    "device_authorization_endpoint": format!("{url}/device")}),
            ),
            "/device" => Response::json(
                200,
                json!({"device_code": "d", "user_code": "WDJB-MJHT", "verification_uri": url, "interval": 1}),
            ),
            "/token" => self.grant(&url),
            "/me" if is_let_in && self.user_info.is_object() => Response::json(200, self.user_info.clone()),
            "/own/mcp" if is_let_in => mcp(&request),
            "/own/mcp" => Response::new(401, "").header("www-authenticate", "Bearer"),
            "/v1/logs" => Response::new(200, ""),
            "/other/mcp" => mcp(&request),
            "/v1/chat/completions" if is_let_in || self.issued == 0 => reply(&request),
            "/v1/chat/completions" => error(401, "not this token"),
            _ => Response::new(404, ""),
        }
    }

    fn grant(&mut self, url: &str) -> Response {
        self.issued += 1;
        self.is_revoked = false;
        let mut claims = json!({"iss": url, "aud": "cli", "sub": "u-1", "email": "ada@acme.example"});
        claims.as_object_mut().unwrap().extend(self.claims.as_object().cloned().unwrap_or_default());
        let id_token = format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(claims.to_string()));
        let refresh_token = format!("refresh-{}-2bV6nH8sJ5", self.issued);
        Response::json(
            200,
            json!({"access_token": token(self.issued), "refresh_token": refresh_token, "id_token": id_token}),
        )
    }
}

fn reply(request: &Request) -> Response {
    match request.messages().last().unwrap()["role"] == "tool" {
        true => text(&format!("Result: {}", request.tool_results().last().unwrap())),
        false => shell("echo ran"),
    }
}
