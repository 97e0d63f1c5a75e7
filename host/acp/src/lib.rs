//! The agent's side of the Agent Client Protocol, whatever carries it. `docs/serve.md` describes it.
//!
//! A [`Client`] is a connection. A `Live` session outlasts its clients, and tells those that follow it through its
//! `Audience`. Each request blocks a thread of its own; nothing ever waits for a client to read.
//!
//! `docs/reference-server.md` is made from the paragraphs of comments that start with "Notification" or "Metadata of".

mod audience;
mod changes;
mod client;
mod console;
mod content;
mod custom_methods;
mod history;
mod kept;
mod live;
mod load;
mod methods;
pub mod network;
mod options;
mod plugins;
mod request;
mod sessions;
mod set_options;
pub mod stdio;
mod turn;
mod updates;
mod vocabulary;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol_schema::v1 as schema;
use brant_base::Cancel;
use brant_base::panics::catch_panic;
use brant_base::sync::lock;
use brant_config::settings::ExtensionConfig;
use brant_context::{App, Event};
use brant_sdk::Error;
use serde_json::Value;
use tokio::sync::Semaphore;

use self::changes::Changes;
pub use self::client::{Client, Lease};
pub use self::console::Console;
use self::request::Request;
use self::sessions::Sessions;

/// Limit: a message from a client, in bytes. Past it: refused, with status 413 or close code 1009.
pub const MAX_MESSAGE: usize = 32 << 20;
/// Limit: requests under way, of all clients together. Past it: refused.
const MAX_REQUESTS: u32 = 4096;
/// The methods that take effect in the order in which a client sent them for a session or a draft.
const MOVES: [&str; 9] = [
    "session/load",
    "session/resume",
    "session/close",
    "session/delete",
    "_agent/session/leave",
    "_agent/session/steer",
    "_agent/session/take_back",
    "_agent/drafts/get",
    "_agent/drafts/set",
];

pub struct Server {
    app: Arc<App>,
    console: Arc<dyn Console>,
    /// What every session gets besides the usual extensions.
    extensions: Vec<ExtensionConfig>,
    sessions: Sessions,
    changes: Arc<Changes>,
    /// The turns under way, by session.
    turns: Mutex<HashMap<String, Cancel>>,
    /// The models of each provider that has listed them.
    models: Mutex<HashMap<String, Vec<String>>>,
    /// Calls off the last sign-in, or trial of an MCP server.
    login: Mutex<Cancel>,
    requests: Arc<Semaphore>,
    cancel: Cancel,
}

impl Server {
    pub fn start(
        app: &Arc<App>,
        console: Arc<dyn Console>,
        extensions: Vec<ExtensionConfig>,
        max_sessions: usize,
        cancel: &Cancel,
    ) -> Arc<Self> {
        let server = Arc::new(Self {
            app: app.clone(),
            console,
            extensions,
            sessions: Sessions::new(max_sessions),
            changes: Changes::new(app),
            turns: Mutex::default(),
            models: Mutex::default(),
            login: Mutex::default(),
            requests: Arc::new(Semaphore::new(MAX_REQUESTS as usize)),
            cancel: cancel.child(),
        });
        let janitor = server.clone();
        std::thread::spawn(move || {
            while janitor.cancel.sleep(Duration::from_secs(1)).is_ok() {
                janitor.sessions.sweep(|id| janitor.is_running(id));
                janitor.changes.look();
            }
        });
        server
    }

    /// Takes the text of one message. It never blocks.
    pub fn receive_text(self: &Arc<Self>, client: &Arc<Client>, text: &[u8]) {
        match parse(text) {
            Ok(message) => self.receive(client, message),
            Err(error) => client.refuse(schema::Error::parse_error().data(error.to_string())),
        }
    }

    /// A prompt and a cancel take effect here, in the order in which they came.
    pub fn receive(self: &Arc<Self>, client: &Arc<Client>, mut message: Value) {
        let Some(fields) = message.as_object_mut() else { return client.refuse(schema::Error::invalid_request()) };
        let params =
            fields.remove("params").filter(|it| !it.is_null()).unwrap_or_else(|| Value::Object(<_>::default()));
        match (fields.remove("method"), fields.remove("id")) {
            (Some(Value::String(method)), Some(id)) => self.begin(Request::new(client, id, method, params)),
            (Some(method), None) if method == "session/cancel" => {
                self.cancel_turn(params["sessionId"].as_str().unwrap_or_default());
            }
            (Some(_), None) => {}
            (None, Some(id)) => client.answered(&id, fields.remove("result")),
            _ => client.refuse(schema::Error::invalid_request()),
        }
    }

    fn begin(self: &Arc<Self>, request: Request) {
        let Ok(permit) = self.requests.clone().try_acquire_owned() else {
            return request.reply(Err(Error::other(format_args!("{MAX_REQUESTS} requests are under way; wait"))));
        };
        if request.method == "initialize" {
            // Later requests depend on it, and it is quick.
            return request.reply(methods::initialize(self, &request));
        }
        if request.method == "session/prompt" {
            let mut turns = lock(&self.turns);
            if turns.contains_key(request.session_id()) {
                return request.reply(Err(live::busy()));
            }
            turns.insert(request.session_id().into(), self.cancel.child());
        }
        let is_move = MOVES.contains(&request.method.as_str());
        let subject = || format!("{} {}", request.params["sessionId"], request.params["id"]);
        let (held, before) = is_move.then(|| request.client.queue_move(&subject())).unzip();
        let server = self.clone();
        std::thread::spawn(move || {
            let _ = before.flatten().map(|before| before.blocking_recv());
            request.reply(catch_panic(|| methods::answer(&server, &request)).map_err(|error| server.told(error)));
            drop((held, permit));
        });
    }

    /// An error as a client may see it.
    fn told(&self, mut error: Error) -> Error {
        if error.kind == brant_sdk::ErrorKind::Auth {
            // The user may now store a key from a terminal.
            self.app.secrets.refresh();
        }
        error.message = self.app.secrets.redact(&error.message).into_owned();
        error
    }

    fn warn(&self, message: impl std::fmt::Display) {
        self.console.event(Event::Warning(&message.to_string()));
    }

    fn is_running(&self, session_id: &str) -> bool {
        lock(&self.turns).contains_key(session_id)
    }

    fn cancel_turn(&self, session_id: &str) {
        lock(&self.turns).get(session_id).inspect(|turn| turn.cancel());
    }

    /// Stops the turns, gives other requests a moment to be answered, and closes every session.
    pub fn stop(&self) {
        for turn in lock(&self.turns).values() {
            turn.cancel();
        }
        lock(&self.login).cancel();
        let _ = self.cancel.wait_for(Duration::from_secs(5), self.requests.acquire_many(MAX_REQUESTS));
        self.cancel.cancel();
        self.sessions.close_all();
    }
}

/// Reads a client's message. One with half an emoji, as JavaScript's `slice` leaves, must still get its answer.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes)
        .or_else(|_| serde_json::from_str(&brant_tools::mcp::mend_json(&brant_sdk::text::decode(bytes))))
}

/// The `_meta` that holds what we add to the protocol.
fn meta(ours: Value) -> schema::Meta {
    schema::Meta::from_iter([("agent".into(), ours)])
}

/// ACP's types fail only on a path that is not UTF-8, which JSON cannot name.
fn value(message: impl serde::Serialize) -> Value {
    serde_json::to_value(message).unwrap_or_default()
}
