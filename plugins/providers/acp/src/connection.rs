//! JSON-RPC with the agent, one message a line. No error from here is of a kind that the host retries.

use std::io::Write;
use std::time::{Duration, Instant};

use brant_sdk::process::{Child, STDERR, STDIN, STDOUT};
use brant_sdk::{Call, Error, ErrorKind, Host, Result};
use serde_json::{Value, json};

use crate::program::Program;

/// Limit: a message from an ACP agent that acts as the model, in bytes. Past it: the turn fails.
const MAX_LINE_BYTES: usize = 64 << 20;
/// How much of the end of the agent's standard error is kept, to explain a crash.
const LOG_BYTES: usize = 2_000;
/// The host waits two seconds for a cancelled call, and ending a child can take one.
const CANCEL_WAIT: Duration = Duration::from_millis(900);
const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;

/// Hears the agent while a request is open.
pub trait Listener {
    fn update(&mut self, _update: &Value) -> Result<()> {
        Ok(())
    }

    /// The option that answers a request for permission, if any does.
    fn permit(&mut self, _request: &Value) -> Option<Value> {
        None
    }
}

/// Ignores updates, and permits nothing.
pub struct Deaf;

impl Listener for Deaf {}

pub struct Connection {
    child: Child,
    host: Host,
    pub name: String,
    sign_in: Option<String>,
    unread: Vec<u8>,
    /// How much of `unread` is known to hold no line's end.
    searched: usize,
    log: Vec<u8>,
    last_id: u64,
    is_awaiting: bool,
}

impl Connection {
    pub fn open(call: &Call, program: &Program) -> Result<Self> {
        let (child, name) = program.start(call)?;
        let (host, sign_in) = (call.unbound(), program.sign_in_command(call)?);
        let (unread, log) = Default::default();
        Ok(Self { child, host, name, sign_in, unread, searched: 0, log, last_id: 0, is_awaiting: false })
    }

    pub fn is_ready(&self) -> bool {
        !self.is_awaiting && matches!(self.child.wait_for(&self.host, Duration::ZERO), Ok(None))
    }

    pub fn request(&mut self, call: &Call, method: &str, params: Value, listener: &mut dyn Listener) -> Result<Value> {
        self.last_id += 1;
        self.is_awaiting = true;
        self.send(call, json!({"id": self.last_id, "method": method, "params": params}))?;
        let mut response = self.response(call, None, listener)?;
        match &response["error"] {
            Value::Null => Ok(response["result"].take()),
            error => Err(self.explain(method, error)),
        }
    }

    /// Stops the prompt that is still open, if one is. An agent that goes on regardless is ended.
    pub fn cancel(&mut self, session: &str) {
        if !self.is_awaiting {
            return;
        }
        let host = self.host.clone();
        let sent = self.send(&host, json!({"method": "session/cancel", "params": {"sessionId": session}}));
        if sent.and_then(|()| self.response(&host, Some(Instant::now() + CANCEL_WAIT), &mut Deaf)).is_err() {
            let _ = self.child.kill();
        }
    }

    fn response(&mut self, host: &Host, deadline: Option<Instant>, listener: &mut dyn Listener) -> Result<Value> {
        loop {
            // Some agents print a banner or a log among their messages.
            let Ok(message) = serde_json::from_slice::<Value>(&self.line(host, deadline)?) else { continue };
            let answer = match (message["method"].as_str(), message.get("id")) {
                (None, Some(id)) if *id == self.last_id => {
                    self.is_awaiting = false;
                    return Ok(message);
                }
                (Some("session/update"), None) => {
                    listener.update(&message["params"]["update"])?;
                    continue;
                }
                (Some("session/request_permission"), Some(id)) => {
                    let outcome = match listener.permit(&message["params"]) {
                        Some(option) => json!({"outcome": "selected", "optionId": option}),
                        None => json!({"outcome": "cancelled"}),
                    };
                    json!({"id": id, "result": {"outcome": outcome}})
                }
                (Some(_), Some(id)) => {
                    json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}})
                }
                _ => continue,
            };
            // The agent is owed its answer even in a cancelled call.
            self.send(&host.unbound(), answer)?;
        }
    }

    fn send(&self, host: &Host, mut message: Value) -> Result<()> {
        message["jsonrpc"] = json!("2.0");
        let written = self.child.pipe(host, STDIN).write_all(format!("{message}\n").as_bytes()).map_err(Error::from);
        match written {
            // Half a line may have gone, and nothing can follow that.
            Err(error) if error.kind == ErrorKind::Cancelled => self.child.kill().and(Err(error)),
            // A broken pipe means that the agent is gone. The next read finds out why.
            _ => Ok(()),
        }
    }

    fn line(&mut self, host: &Host, deadline: Option<Instant>) -> Result<Vec<u8>> {
        loop {
            if let Some(end) = self.unread[self.searched..].iter().position(|byte| *byte == b'\n') {
                return Ok(self.unread.drain(..=std::mem::take(&mut self.searched) + end).collect());
            }
            self.searched = self.unread.len();
            if self.searched > MAX_LINE_BYTES {
                return Err(Error::other(format_args!(
                    "`{}` sent over {} MB in a line",
                    self.name,
                    MAX_LINE_BYTES >> 20
                )));
            }
            let limit = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if limit == Some(Duration::ZERO) {
                return Err(Error::cancelled());
            }
            match self.child.read(host, &[STDOUT, STDERR], true, limit)? {
                (read, bytes) if bytes.is_empty() && (read.closed || read.exit.is_some()) => return Err(self.ended()),
                (read, bytes) if read.descriptor == STDOUT => self.unread.extend(bytes),
                (_, bytes) => {
                    self.log.extend(bytes);
                    self.log.drain(..self.log.len().saturating_sub(LOG_BYTES));
                }
            }
        }
    }

    fn ended(&self) -> Error {
        let exit = self.child.wait_for(&self.host, CANCEL_WAIT).ok().flatten().unwrap_or_default();
        let log = String::from_utf8_lossy(&self.log);
        let colon = if log.trim().is_empty() { "" } else { ": " };
        Error::other(format_args!("`{}` ended with {exit} before it had answered{colon}{}", self.name, log.trim()))
    }

    fn explain(&self, method: &str, error: &Value) -> Error {
        let (name, message) = (&self.name, error["message"].as_str().unwrap_or("no reason given"));
        let said = match &error["data"] {
            Value::Null => message.to_owned(),
            Value::String(detail) => format!("{message}: {detail}"),
            detail => format!("{message}: {detail}"),
        };
        if error["code"] != AUTH_REQUIRED {
            return Error::other(format_args!("`{name}` failed at {method}: {said}"));
        }
        let fix = self.sign_in.as_ref().map_or("sign in with its own program".into(), |line| format!("run `{line}`"));
        Error::new(ErrorKind::Auth, format_args!("`{name}` needs a sign-in ({said}); {fix}, then try again"))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
