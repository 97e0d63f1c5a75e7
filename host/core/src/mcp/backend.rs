//! A server as an extension. It starts in the background, and is started again when it has gone.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use brant_sdk::ToolResult;
use brant_sdk::mcp::{
    CallTool, GetPrompt, Prompt, PromptBody, PromptMessage, Resource, ResourceBody, ResourceContents, ToolInfo,
};
use brant_sdk::service::Progress;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use super::connection::{Connection, Patience};
use super::failure::{Cause, Failure};
use super::oauth::{OAuth, Refusal};
use super::peer::Peer;
use super::target::{Remote, Target};
use crate::extensions::{Backend, Extension};
use crate::process::Spawn;
use crate::scope::Scope;
use crate::settings::ExtensionConfig;
use crate::sync::lock;
use crate::{Cancel, Context, Error, Result};

/// How long the session waits for a server to start, or to list something.
const BRIEF: Duration = Duration::from_secs(9);
/// How long reading a resource or a prompt may take.
const READING: Duration = Duration::from_secs(300);
const MAX_PAGES: usize = 1000;
/// How often a server may answer one request with a request for more input.
const MAX_ROUNDS: usize = 10;

/// Starts connecting, and returns at once.
pub fn open(scope: &Arc<Scope>, config: &ExtensionConfig) -> Result<Extension> {
    let peer = Arc::new(Peer::new(scope, config.key())?);
    let route = match Target::of(scope, &config.kind)? {
        Target::Child(spawn) => Route::Child(spawn),
        Target::Remote(remote) => Route::Remote(Box::new(OAuth::new(scope, &peer, &remote)?), remote),
    };
    let server = Arc::new(Server {
        peer,
        route,
        connection: Mutex::default(),
        offer: Mutex::default(),
        started: watch::Sender::new(None),
        is_late: AtomicBool::new(false),
        closed: Cancel::new(),
    });
    let starter = server.clone();
    std::thread::Builder::new().spawn(move || starter.start()).context("cannot start a thread")?;
    let backend = Box::new(ServerBackend { server, opened: Instant::now() });
    Ok(Extension { config: config.clone(), backend, trusted: false, unprefixed: false, aliases: BTreeMap::new() })
}

enum Route {
    Child(Spawn),
    Remote(Box<OAuth>, Box<Remote>),
}

struct Server {
    peer: Arc<Peer>,
    route: Route,
    /// Locked while a connection is being made.
    connection: Mutex<Option<Arc<Connection>>>,
    /// The tools and the instructions.
    offer: Mutex<(Vec<ToolInfo>, String)>,
    /// How the first start went, once it is over.
    started: watch::Sender<Option<Result<()>>>,
    /// Whether the session has gone on without it.
    is_late: AtomicBool,
    closed: Cancel,
}

impl Server {
    fn start(&self) {
        let outcome = self.refresh(Patience { limit: Duration::MAX, cancel: &self.closed });
        self.started.send_replace(Some(outcome.clone()));
        if self.is_late.load(Ordering::SeqCst) && !self.closed.is_cancelled() {
            self.peer.arrived();
            self.peer.warn(outcome.map_or_else(|error| error.message, |()| "it has started now".into()));
        }
    }

    fn is_up(&self) -> bool {
        matches!(*self.started.borrow(), Some(Ok(())))
    }

    fn refresh(&self, patience: Patience) -> Result<()> {
        self.peer.tools_are_stale.store(false, Ordering::SeqCst);
        let tools = self.list("tools", patience)?;
        let instructions = self.attempt(patience, |connection| Ok(connection.instructions()))?;
        *lock(&self.offer) = (tools, instructions);
        Ok(())
    }

    /// Every page of `tools`, `resources` or `prompts`. An item that makes no sense costs only itself.
    fn list<T: DeserializeOwned>(&self, what: &str, patience: Patience) -> Result<Vec<T>> {
        let (method, mut params, mut items) = (format!("{what}/list"), json!({}), Vec::new());
        for _ in 0..MAX_PAGES {
            let (mut page, takes_empty) = self.attempt(patience, |connection| match connection.offers(what) {
                true => {
                    Ok((connection.request(&method, &params, patience, &mut drop)?, connection.has_empty_cursors()))
                }
                false => Ok((Value::Null, false)),
            })?;
            for item in page.get_mut(what).and_then(Value::as_array_mut).into_iter().flatten() {
                let name = item["name"].clone();
                items.extend(
                    parse(item.take()).map_err(|error| self.peer.warn(format_args!("{name} is left out: {error}"))),
                );
            }
            match &page["nextCursor"] {
                Value::String(cursor) if (takes_empty || !cursor.is_empty()) && params["cursor"] != **cursor => {
                    params = json!({"cursor": cursor})
                }
                _ => return Ok(items),
            }
        }
        Err(Error::other(format_args!("its list of {what} has more than {MAX_PAGES} pages")))
    }

    /// Makes a request, and makes it again with the user's answers for as long as the server asks for input.
    fn exchange<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
        patience: Patience,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<T> {
        let mut round = params.clone();
        for _ in 0..MAX_ROUNDS {
            let result =
                self.attempt(patience, |connection| connection.request(method, &round, patience, on_progress))?;
            if result["resultType"] != "input_required" {
                return parse(result).context("the server's answer is not valid");
            }
            let mut answers = Map::new();
            for (name, request) in result["inputRequests"].as_object().into_iter().flatten() {
                if request["method"] != "elicitation/create" {
                    return Err(Error::other(format_args!(
                        "the server needs {}, which is not offered",
                        request["method"]
                    )));
                }
                answers.insert(name.clone(), self.peer.elicit(&request["params"], patience.cancel)?);
            }
            round = params.clone();
            if let Some(state) = result.get("requestState") {
                round["requestState"] = state.clone();
            }
            match answers.is_empty() {
                true => patience.cancel.sleep(Duration::from_millis(250))?,
                false => round["inputResponses"] = answers.into(),
            }
        }
        Err(Error::other(format_args!("the server asked for more input {MAX_ROUNDS} times")))
    }

    /// Does `work` on a live connection. It is repeated only after a refusal that a sign-in has answered:
    /// a call that was lost may have run.
    fn attempt<T>(&self, patience: Patience, mut work: impl FnMut(&Connection) -> Result<T, Failure>) -> Result<T> {
        let mut answered = Vec::new();
        loop {
            let began = Instant::now();
            let Failure { error, cause } = match self.connect(patience).and_then(|connection| work(&connection)) {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            match (&self.route, &cause) {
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
            Route::Child(spawn) => Connection::to_child(&self.peer, spawn, patience)?,
            Route::Remote(oauth, remote) => {
                Connection::to_remote(&self.peer, remote, oauth.client(remote, patience)?, patience)?
            }
        };
        if self.is_up() {
            self.peer.tools_changed();
        }
        Ok(slot.insert(Arc::new(connection)).clone())
    }
}

/// Servers send null for what they leave out.
fn parse<T: DeserializeOwned>(mut value: Value) -> Result<T> {
    value.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    Ok(serde_json::from_value(value)?)
}

struct ServerBackend {
    server: Arc<Server>,
    opened: Instant,
}

impl ServerBackend {
    fn list<T: DeserializeOwned>(&self, what: &str, cancel: &Cancel) -> Result<Vec<T>> {
        if self.server.is_up() { self.server.list(what, Patience { limit: BRIEF, cancel }) } else { Ok(Vec::new()) }
    }

    fn exchange<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
        patience: Patience,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<T> {
        self.server.started.borrow().clone().unwrap_or_else(|| Err(Error::other("the server has not started yet")))?;
        self.server.exchange(method, params, patience, on_progress)
    }
}

impl Backend for ServerBackend {
    fn ready(&self, cancel: &Cancel) -> Result<()> {
        let server = &self.server;
        let mut started = server.started.subscribe();
        let mut wait = |limit| cancel.wait_for(limit, async { started.wait_for(Option::is_some).await.is_ok() });
        wait(BRIEF.saturating_sub(self.opened.elapsed()))?;
        // It is the user whom we wait for then, if one is there.
        let is_signing_in = || matches!(&server.route, Route::Remote(oauth, _) if oauth.is_waiting());
        if is_signing_in() && std::io::stderr().is_terminal() {
            while is_signing_in() && wait(Duration::from_millis(200))?.is_none() {}
            wait(BRIEF)?;
        }
        // A start that ends now must see the flag, or be seen here.
        let started = server.started.borrow();
        started.clone().unwrap_or_else(|| {
            server.is_late.store(true, Ordering::SeqCst);
            server.peer.warn(format_args!(
                "it has not started after {} s; going on without it until it does",
                BRIEF.as_secs()
            ));
            Ok(())
        })
    }

    fn instructions(&self, cancel: &Cancel) -> Result<String> {
        self.tools(cancel).map(|_| lock(&self.server.offer).1.clone())
    }

    fn tools(&self, cancel: &Cancel) -> Result<Vec<ToolInfo>> {
        let server = &self.server;
        if server.is_up()
            && server.peer.tools_are_stale.load(Ordering::SeqCst)
            && let Err(error) = server.refresh(Patience { limit: BRIEF, cancel })
        {
            cancel.check()?;
            server.peer.warn(format_args!("keeping its earlier tools: {error}"));
        }
        Ok(lock(&server.offer).0.clone())
    }

    fn call(
        &self,
        call: &CallTool,
        limit: Duration,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<ToolResult> {
        self.exchange("tools/call", json!(call), Patience { limit, cancel }, on_progress)
    }

    fn resources(&self, cancel: &Cancel) -> Result<Vec<Resource>> {
        self.list("resources", cancel)
    }

    fn read_resource(&self, uri: &str, cancel: &Cancel) -> Result<Vec<ResourceContents>> {
        let patience = Patience { limit: READING, cancel };
        self.exchange("resources/read", json!({"uri": uri}), patience, &mut drop)
            .map(|body: ResourceBody| body.contents)
    }

    fn prompts(&self, cancel: &Cancel) -> Result<Vec<Prompt>> {
        self.list("prompts", cancel)
    }

    fn get_prompt(&self, request: &GetPrompt, cancel: &Cancel) -> Result<Vec<PromptMessage>> {
        let patience = Patience { limit: READING, cancel };
        self.exchange("prompts/get", json!(request), patience, &mut drop).map(|body: PromptBody| body.messages)
    }
}

impl Drop for ServerBackend {
    /// Returns once the server has gone, even one that was still starting.
    fn drop(&mut self) {
        self.server.closed.cancel();
        self.server.peer.withdraw_questions();
        let mut started = self.server.started.subscribe();
        let _ = Cancel::new().wait_for(BRIEF, async { started.wait_for(Option::is_some).await.is_ok() });
        *lock(&self.server.connection) = None;
    }
}
