//! Providers as data: from a [`Definition`] to requests that carry the right address, headers and key.
//!
//! A row of a manifest (its `config`) and a user's provider file have the same shape, and both arrive as
//! [`Open::config`]. To serve such files, list their `engine` under `engines` in the manifest, and ask for the
//! `process` service, which token commands need.
//!
//! ```no_run
//! # fn example(call: &brant_sdk::Call, open: brant_sdk::Open, body: &[u8]) -> brant_sdk::Result<()> {
//! let endpoint = brant_sdk::endpoint::Endpoint::open(call, &open, "x-api-key")?;
//! let url = endpoint.root("v1", &["messages"]).join("messages");
//! let response = endpoint.send(call, call.post(url).body("application/json", body))?;
//! # Ok(()) }
//! ```

mod definition;
mod expiring;
mod token;

use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use definition::{DefinedModel, Definition, variables};
pub use expiring::Expiring;
pub use token::TokenCommand;

use crate::export::lock;
use crate::http::{BaseUrl, Request, Response};
use crate::provider::ModelInfo;
use crate::sign_in::GetToken;
use crate::{Context, Error, ErrorKind, Host, Open, Result};

/// One server, and how to sign in to it. Secrets are looked up at the first request.
pub struct Endpoint {
    /// What it was made from. Its headers and credentials may still be changed before the first request.
    pub definition: Definition,
    /// `base_url` with its variables filled in, and `base_path` for its path if there is one.
    pub address: BaseUrl,
    session_id: String,
    pass: Mutex<Option<Arc<Pass>>>,
}

/// The headers of every request.
struct Pass {
    headers: Vec<(String, String)>,
    credential: Option<Credential>,
}

struct Credential {
    /// The variable or command that gave it.
    source: String,
    header: String,
    value: String,
    /// When a token command is due to run again.
    expires: Option<Instant>,
}

impl Endpoint {
    /// Reads [`Open::config`]. The key goes in `auth_header`, unless the definition names another.
    pub fn open(host: &Host, open: &Open, auth_header: &str) -> Result<Self> {
        Self::new(host, open, Definition::read(&open.config)?, auth_header)
    }

    /// As [`open`](Self::open), with a definition that the plugin has made or adjusted.
    pub fn new(host: &Host, open: &Open, mut definition: Definition, auth_header: &str) -> Result<Self> {
        if definition.auth_header.is_empty() {
            definition.auth_header = auth_header.into();
        }
        let address = definition.address(host)?;
        Ok(Self { definition, address, session_id: open.session_id.clone(), pass: Mutex::default() })
    }

    /// The root of the API, as [`BaseUrl::api_root`] finds it.
    pub fn root(&self, version: &str, endpoints: &[&str]) -> BaseUrl {
        self.address.clone().api_root(version, endpoints)
    }

    /// Sends `request` with the headers and the key, and turns a failed status into its error.
    /// After a 401 it gets the key anew, and tries once more if that has changed.
    pub fn send(&self, host: &Host, request: Request<'_>) -> Result<Response> {
        let mut pass = self.pass(host, None)?;
        let mut response = self.sign(request.clone(), &pass).send()?;
        if response.status() == 401 {
            let fresh = self.pass(host, Some(&pass))?;
            if fresh.value() != pass.value() {
                response.finish();
                response = self.sign(request, &fresh).send()?;
                pass = fresh;
            }
        }
        response.success().map_err(|error| self.explain(error, &pass))
    }

    /// The definition's models if it has turned `dynamic_models` off or the server has no list, else those that
    /// `ask` gets from the server.
    pub fn models(&self, ask: impl FnOnce() -> Result<Vec<ModelInfo>>) -> Result<Vec<ModelInfo>> {
        let info = |model: &DefinedModel| ModelInfo { name: model.name.clone(), context_limit: model.context_limit };
        let defined: Vec<_> = self.definition.models.iter().map(info).collect();
        if self.definition.dynamic_models == Some(false) {
            return Ok(defined);
        }
        match ask() {
            Err(error) if error.kind == ErrorKind::NotFound && !defined.is_empty() => Ok(defined),
            listed => listed,
        }
    }

    /// The host is asked for a sign-in's token each time and under no lock, as it may wait minutes for the user.
    fn pass(&self, host: &Host, refused: Option<&Arc<Pass>>) -> Result<Arc<Pass>> {
        let kept = self.kept_pass(host, refused)?;
        if kept.credential.is_some() || self.definition.oauth.is_none() {
            return Ok(kept);
        }
        let refused = refused.and_then(|pass| pass.value()).map(String::from);
        let value = host.request(&GetToken { client: self.definition.oauth.clone(), refused })?.token;
        let source = "that the account which is signed in may use this server".into();
        let credential = Credential { source, header: "authorization".into(), value, expires: None };
        Ok(Arc::new(Pass { headers: kept.headers.clone(), credential: Some(credential) }))
    }

    /// The lock is held throughout, so that calls side by side run a token command once.
    fn kept_pass(&self, host: &Host, refused: Option<&Arc<Pass>>) -> Result<Arc<Pass>> {
        let mut slot = lock(&self.pass);
        let is_good = |pass: &&Arc<Pass>| {
            let expires = pass.credential.as_ref().and_then(|credential| credential.expires);
            expires.is_none_or(|time| Instant::now() < time) && refused.is_none_or(|bad| !Arc::ptr_eq(bad, pass))
        };
        match slot.as_ref().filter(is_good) {
            Some(pass) => Ok(pass.clone()),
            None => {
                let pass = Pass { credential: self.credential(host)?, headers: self.definition.fill_headers(host)? };
                Ok(slot.insert(Arc::new(pass)).clone())
            }
        }
    }

    fn credential(&self, host: &Host) -> Result<Option<Credential>> {
        let Definition { api_key_env, auth_header, bearer_token_env, auth, oauth, requires_auth, .. } =
            &self.definition;
        let places = [(api_key_env, auth_header.as_str()), (bearer_token_env, "authorization")];
        for (name, header) in places.into_iter().filter(|(name, _)| !name.is_empty()) {
            if let Some(value) = host.secret(name)? {
                return Ok(Some(Credential { source: name.clone(), header: header.into(), value, expires: None }));
            }
        }
        match auth {
            Some(command) => {
                let token = command.run(host);
                let value = if api_key_env.is_empty() { token } else { token.context(self.missing_key(host)?) }?;
                let header = command.header.as_ref().unwrap_or(auth_header).clone();
                let source = format!("the token from `{}`", command.command);
                Ok(Some(Credential { source, header, value, expires: command.expiry() }))
            }
            None if oauth.is_some() || *requires_auth == Some(false) || api_key_env.is_empty() => Ok(None),
            None => Err(Error::new(ErrorKind::Auth, self.missing_key(host)?)),
        }
    }

    fn missing_key(&self, host: &Host) -> Result<String> {
        let key = &self.definition.api_key_env;
        let product = host.info()?.name;
        Ok(format!("{key} is not set (export it, or run `{product} secret set {key}`)"))
    }

    fn sign<'a>(&self, mut request: Request<'a>, pass: &Pass) -> Request<'a> {
        if !self.session_id.is_empty() {
            let name = self.definition.session_id_header_override.as_deref().unwrap_or("agent-session-id");
            request = request.header(name, &self.session_id);
        }
        request = match &pass.credential {
            Some(Credential { header, value, .. }) if header.eq_ignore_ascii_case("authorization") => {
                // A value such as `Basic abc` brings its own scheme.
                if value.contains(' ') { request.header(header, value) } else { request.bearer(value) }
            }
            Some(Credential { header, value, .. }) => request.header(header, value),
            None => request,
        };
        pass.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    fn explain(&self, mut error: Error, pass: &Pass) -> Error {
        // The host masks the secrets that it knows, which a command's token is not. Short keys are dummies.
        if let Some(value) = pass.value().filter(|value| value.len() >= 8) {
            error.message = error.message.replace(value, "[redacted]");
        }
        let key = &self.definition.api_key_env;
        error.message += &match (error.kind, &pass.credential) {
            (ErrorKind::Auth, Some(credential)) => format!(" (check {})", credential.source),
            (ErrorKind::Auth, None) if !key.is_empty() => format!(" ({key} is not set)"),
            (ErrorKind::NotFound, _) => " (check the model's name and the server's address)".into(),
            _ => String::new(),
        };
        error
    }
}

impl Pass {
    fn value(&self) -> Option<&str> {
        self.credential.as_ref().map(|credential| credential.value.as_str())
    }
}
