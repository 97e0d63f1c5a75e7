//! One request of a client's, and its one reply.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use brant_sdk::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Client, schema};

pub struct Request {
    pub client: Arc<Client>,
    pub method: String,
    pub params: Value,
    id: Value,
    /// Where its reply goes, if that is settled when it comes.
    stream: Option<String>,
    is_answered: AtomicBool,
}

impl Request {
    pub fn new(client: &Arc<Client>, id: Value, method: String, params: Value) -> Self {
        let mut request = Self { client: client.clone(), id, method, params, stream: None, is_answered: false.into() };
        // Some clients open a session's stream only once it has loaded, and take its history from the connection's.
        if matches!(request.method.as_str(), "session/load" | "session/resume") {
            request.stream = Some(client.if_read(request.session_id()).into());
        }
        request
    }

    /// Sends a part of the history that it asks for.
    pub fn replay(&self, message: String) {
        self.client.replay(self.stream.as_deref().unwrap_or_default(), message);
    }

    /// Empty if it names none.
    pub fn session_id(&self) -> &str {
        self.params["sessionId"].as_str().unwrap_or_default()
    }

    /// One of the parameters.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        read(name, &self.params[name])
    }

    pub fn text(&self, name: &str) -> Result<&str> {
        self.params[name].as_str().ok_or_else(|| Error::invalid(format_args!("`{name}` must be a string")))
    }

    /// A parameter that names a folder.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = PathBuf::from(self.text(name)?);
        let problem = match std::fs::metadata(&path) {
            _ if !path.is_absolute() => "is not the absolute path of a folder".into(),
            Ok(found) if found.is_dir() => return Ok(path),
            Ok(_) => "is a file, not a folder".into(),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => "does not exist".into(),
            Err(error) => format!("cannot be opened: {error}"),
        };
        Err(Error::invalid(format_args!("{} {problem}", path.display())))
    }

    /// Whether `_meta.agent` has this set to true.
    pub fn asks(&self, name: &str) -> bool {
        self.params["_meta"]["agent"][name] == true
    }

    /// Only the first reply counts, so a method that must say more afterwards can give its own.
    pub fn reply(&self, outcome: Result<Value>) {
        if self.is_answered.swap(true, Ordering::Relaxed) {
            return;
        }
        let mut reply = json!({"jsonrpc": "2.0", "id": self.id});
        match outcome {
            Ok(Value::Null) => reply["result"] = json!({}),
            Ok(result) => reply["result"] = result,
            Err(error) => reply["error"] = json!(schema::Error::new(code(error.kind).into(), error.message)),
        }
        self.client.reply(self.stream.as_deref().unwrap_or(self.session_id()), &reply);
    }
}

pub fn read<T: DeserializeOwned>(name: &str, value: &Value) -> Result<T> {
    serde_json::from_value(value.clone()).map_err(|error| Error::invalid(format_args!("{name}: {error}")))
}

fn code(kind: ErrorKind) -> schema::ErrorCode {
    match kind {
        ErrorKind::Auth => schema::ErrorCode::AuthRequired,
        ErrorKind::NotFound => schema::ErrorCode::ResourceNotFound,
        ErrorKind::Invalid => schema::ErrorCode::InvalidParams,
        ErrorKind::Unsupported => schema::ErrorCode::MethodNotFound,
        ErrorKind::Cancelled => schema::ErrorCode::RequestCancelled,
        _ => schema::ErrorCode::InternalError,
    }
}
