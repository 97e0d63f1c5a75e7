//! One configured server. It starts in the background, and is started again when it has gone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::ExtensionConfig;
use brant_os::process::{Launcher, Spawn};
use brant_sdk::{Context, Error, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::watch;

use super::brand_token::BrandToken;
use super::connection::{Connection, Patience};
use super::failure::{Cause, Failure};
use super::listed::Tools;
use super::oauth::{OAuth, Refusal};
use super::peer::{Peer, Purpose};
use super::target::{Remote, Target};
use super::transport::HttpClient;
use crate::ToolSetup;

enum Route {
    Child(Box<Launcher>, Spawn),
    Remote(Box<OAuth>, Box<Remote>),
}

pub struct Server {
    pub peer: Arc<Peer>,
    pub tools: Mutex<Tools>,
    pub instructions: Mutex<String>,
    /// How the first start went, once it is over.
    pub started: watch::Sender<Option<Result<()>>>,
    /// Whether the session has gone on without it.
    pub is_late: AtomicBool,
    route: Route,
    brand_token: Option<BrandToken>,
    /// Locked while a connection is being made.
    connection: Mutex<Option<Arc<Connection>>>,
    closed: Cancel,
}

impl Server {
    /// Starts connecting, and returns at once.
    pub fn open(setup: &ToolSetup, config: &ExtensionConfig, purpose: Purpose) -> Result<Arc<Self>> {
        let peer = Arc::new(Peer::new(setup, config.key(), purpose)?);
        let target = Target::of(setup, &config.kind)?;
        let brand_token = match &target {
            Target::Remote(remote) => BrandToken::of(setup, config, remote)?,
            Target::Child(_) => None,
        };
        let route = match target {
            // This child is Docker's client, which needs its own variables and passes on only those that it is told to.
            Target::Child(spawn) if setup.container.is_some() => Route::Child(peer.launcher.clone().into(), spawn),
            Target::Child(spawn) => Route::Child(peer.launcher.clone().plain().into(), spawn),
            Target::Remote(remote) => {
                let mut oauth = OAuth::new(setup, &peer, &remote)?;
                oauth.applies &= brand_token.is_none();
                Route::Remote(Box::new(oauth), remote)
            }
        };
        let server = Arc::new(Self {
            peer,
            tools: Mutex::default(),
            instructions: Mutex::default(),
            started: watch::Sender::new(None),
            is_late: AtomicBool::new(false),
            route,
            brand_token,
            connection: Mutex::default(),
            closed: Cancel::new(),
        });
        let starter = server.clone();
        std::thread::Builder::new().spawn(move || starter.start()).context("cannot start a thread")?;
        Ok(server)
    }

    fn start(&self) {
        let outcome = self.refresh_tools(Patience { limit: Duration::MAX, cancel: &self.closed });
        self.started.send_replace(Some(outcome.clone()));
        if self.is_late.load(Ordering::SeqCst) && !self.closed.is_cancelled() {
            self.peer.arrived();
            self.peer.warn(outcome.map_or_else(|error| error.message, |()| "it has started now".into()));
        }
    }

    /// Whether its first start is over within `limit`, however that went.
    pub fn wait_for_start(&self, limit: Duration, cancel: &Cancel) -> Result<bool> {
        let mut started = self.started.subscribe();
        Ok(cancel.wait_for(limit, async { started.wait_for(Option::is_some).await.is_ok() })?.is_some())
    }

    pub fn is_up(&self) -> bool {
        matches!(*self.started.borrow(), Some(Ok(())))
    }

    pub fn is_signing_in(&self) -> bool {
        matches!(&self.route, Route::Remote(oauth, _) if oauth.is_waiting())
    }

    /// Returns once the server has gone. One that is still starting has `limit` to notice.
    pub fn close(&self, limit: Duration) {
        self.closed.cancel();
        self.peer.withdraw_questions();
        let _ = self.wait_for_start(limit, &Cancel::new());
        *lock(&self.connection) = None;
    }

    /// Does `work` on a live connection. It is repeated only after a refusal that a sign-in has answered:
    /// a call that was lost may have run.
    pub fn attempt<T>(&self, patience: Patience, mut work: impl FnMut(&Connection) -> Result<T, Failure>) -> Result<T> {
        let mut answered = Vec::new();
        let mut refused_token = None;
        loop {
            let renew = |token: &BrandToken| token.renew(refused_token.as_deref(), patience.cancel);
            let sent_token = self.brand_token.as_ref().map(renew).transpose()?;
            let began = Instant::now();
            let Failure { error, cause } = match self.connect(patience).and_then(|connection| work(&connection)) {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            match (&self.route, &cause) {
                (_, Cause::Challenge(_)) if sent_token.is_some() && refused_token.is_none() => {
                    refused_token = sent_token
                }
                (Route::Remote(oauth, remote), Cause::Challenge(_) | Cause::UnknownClient)
                    if oauth.applies && answered.len() < 2 =>
                {
                    let refusal = Refusal { cause: &cause, began, is_repeat: answered.contains(&cause) };
                    oauth.sign_in(remote, refusal, patience).context("cannot sign in")?;
                    answered.push(cause);
                }
                _ => return Err(Error::new(error.kind, self.peer.app.secrets.redact(&error.message))),
            }
        }
    }

    fn connect(&self, patience: Patience) -> Result<Arc<Connection>, Failure> {
        let mut slot = lock(&self.connection);
        self.closed.check()?;
        if let Some(connection) = slot.as_ref().filter(|connection| connection.is_alive()) {
            return Ok(connection.clone());
        }
        *slot = None;
        let connection = match &self.route {
            Route::Child(launcher, spawn) => Connection::to_child(&self.peer, launcher, spawn, patience)?,
            Route::Remote(oauth, remote) => {
                let Peer { key, app, user, .. } = &*self.peer;
                user.trail.server_connection(key, || app.http.masked(&remote.url))?;
                let client = HttpClient {
                    client: oauth.client(remote, patience)?.clone(),
                    http: app.http.clone(),
                    brand_token: self.brand_token.as_ref().map(|token| token.latest.clone()).unwrap_or_default(),
                };
                Connection::to_remote(&self.peer, remote, &client, patience)?
            }
        };
        *lock(&self.instructions) = connection.instructions();
        if self.is_up() {
            self.peer.tools_changed();
        }
        Ok(slot.insert(Arc::new(connection)).clone())
    }
}

/// Servers send null for what they leave out.
pub fn parse<T: DeserializeOwned>(mut value: Value) -> Result<T> {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null());
    }
    Ok(serde_json::from_value(value)?)
}
