//! Calls into a plugin under test.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::services::{FakeServices, next_number};
use super::{HttpRequest, TestHost};
use crate::chat::Message;
use crate::export::lock;
use crate::extension::PreviewTool;
use crate::ffi::{Outcome, Packet};
use crate::manifest::Manifest;
use crate::mcp::{CallTool, ListTools, ToolInfo};
use crate::middleware::{
    IndexedMessage, OnPrompt, OnReply, OnRequest, PromptChange, ReplyChange, RunSlash, SlashOutcome,
};
use crate::provider::{ChatEvent, ChatReply, ChatRequest};
use crate::wire::{Close, Method};
use crate::{Context, Error, Preview, Result, ToolResult};

/// An open provider, extension, guard, middleware or command. Share it between threads by reference; dropping it closes it.
pub struct TestInstance {
    services: Arc<FakeServices>,
    _scratch: Scratch,
}

/// All that a call gave back, unparsed.
#[derive(Debug)]
#[non_exhaustive]
pub struct RawReply {
    /// What the ABI's `call` returned.
    pub status: i32,
    /// The JSON of each message that went into the sink.
    pub messages: Vec<Vec<u8>>,
    /// Whether it sent more than the host takes from one call, and was told to stop.
    pub overflowed: bool,
}

/// A folder that is removed when this is dropped.
struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

impl Scratch {
    fn new() -> Result<Self> {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let dir = std::env::temp_dir().join(format!("plugin-test-{}-{}-{now}", std::process::id(), next_number()));
        std::fs::create_dir(&dir).context(dir.display())?;
        Ok(Self(dir))
    }
}

impl TestInstance {
    pub(super) fn open(mut host: TestHost, manifest: Manifest) -> Result<Self> {
        let scratch = Scratch::new()?;
        let folders = [
            (&mut host.open.working_dir, "work"),
            (&mut host.info.home_dir, "home"),
            (&mut host.info.config_dir, "config"),
            (&mut host.info.data_dir, "data"),
        ];
        for (folder, name) in folders.into_iter().filter(|(folder, _)| folder.as_os_str().is_empty()) {
            *folder = scratch.0.join(name);
            // The host makes no promise that a plugin's own folder exists.
            if name != "data" {
                std::fs::create_dir(folder)?;
            }
        }
        let instance = Self { services: FakeServices::new(host, manifest), _scratch: scratch };
        instance.call(&instance.services.host.open)?;
        Ok(instance)
    }

    /// Calls any method of the plugin.
    pub fn call<M: Method>(&self, params: &M) -> Result<M::Output> {
        let reply = self.call_raw(M::NAME, json!({"params": params}));
        if reply.overflowed {
            return Err(Error::other(format_args!("`{}` sent too much", M::NAME)));
        }
        let mut outcome = Outcome::default();
        for message in &reply.messages {
            if let Some(event) = outcome.take_in(Packet::json(message)) {
                lock(&self.services.events).push(serde_json::from_str(event.get())?);
            }
        }
        Ok(outcome.finish(M::NAME, reply.status)?.0)
    }

    /// Sends any request, such as `{"params": {}}`, and adds only its `instance` and `call`.
    pub fn call_raw(&self, method: &str, request: Value) -> RawReply {
        self.services.call(method, request)
    }

    /// Sends a provider one message from the user, for the model `test-model`.
    pub fn chat(&self, text: &str) -> Result<ChatReply> {
        let messages = vec![Message::user(text)];
        self.call(&ChatRequest { model: "test-model".into(), messages, ..ChatRequest::default() })
    }

    /// An extension's tools, as the model will see them.
    pub fn tools(&self) -> Result<Vec<ToolInfo>> {
        Ok(self.call(&ListTools {})?.tools)
    }

    /// Calls a tool.
    pub fn tool(&self, name: &str, arguments: Value) -> Result<ToolResult> {
        self.call(&CallTool { name: name.into(), arguments: serde_json::from_value(arguments)? })
    }

    /// Asks what a call to a tool would touch.
    pub fn preview(&self, name: &str, arguments: Value) -> Result<Preview> {
        self.call(&PreviewTool { name: name.into(), arguments: serde_json::from_value(arguments)? })
    }

    /// Sends middleware a message of the user's.
    pub fn prompt(&self, text: &str) -> Result<PromptChange> {
        self.call(&OnPrompt { message: Message::user(text) })
    }

    /// Sends middleware a new conversation, and gives that as the model would get it.
    pub fn request(&self, mut messages: Vec<Message>) -> Result<Vec<Message>> {
        let indexed = messages.iter().cloned().enumerate().map(|(index, message)| IndexedMessage { index, message });
        let request = OnRequest { is_restart: true, messages: indexed.collect(), ..OnRequest::default() };
        for IndexedMessage { index, message } in self.call(&request)?.messages {
            let place =
                messages.get_mut(index).ok_or_else(|| Error::invalid(format_args!("there is no message {index}")))?;
            *place = message;
        }
        Ok(messages)
    }

    /// Sends middleware a reply of the model's.
    pub fn reply(&self, text: &str) -> Result<ReplyChange> {
        self.call(&OnReply { message: Message::assistant(text), ..OnReply::default() })
    }

    /// Runs a slash command as the user types it, such as `/standup week`.
    pub fn slash(&self, line: &str) -> Result<SlashOutcome> {
        let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
        self.call(&RunSlash { name: name.trim_start_matches('/').into(), arguments: arguments.trim().into() })
    }

    /// Cancels the calls that are running on other threads. [`TestHost::cancel_at`] needs no thread.
    pub fn cancel(&self) {
        self.services.cancel_all();
    }

    /// The events that a provider has streamed so far.
    pub fn events(&self) -> Vec<ChatEvent> {
        parse_all(lock(&self.services.events).iter())
    }

    /// The HTTP requests so far.
    pub fn requests(&self) -> Vec<HttpRequest> {
        lock(&self.services.web).requests.clone()
    }

    /// The requests so far for the service `M`, as in `asked::<Log>()`.
    pub fn asked<M: Method>(&self) -> Vec<M> {
        parse_all(lock(&self.services.asked).iter().filter(|(method, _)| method == M::NAME).map(|(_, params)| params))
    }

    /// Why each request that the manifest does not cover was refused.
    pub fn refusals(&self) -> Vec<String> {
        lock(&self.services.refusals).clone()
    }

    /// What the extension has stored with the session.
    pub fn state(&self) -> Value {
        lock(&self.services.host.state).clone()
    }

    /// The session's folder.
    pub fn working_dir(&self) -> &Path {
        &self.services.host.open.working_dir
    }

    /// Closes the instance, as dropping it does, and says how that went.
    pub fn close(self) -> Result<()> {
        self.send_close()
    }

    fn send_close(&self) -> Result<()> {
        self.services.shut();
        self.call(&Close {}).map(drop)
    }
}

impl Drop for TestInstance {
    fn drop(&mut self) {
        if !self.services.is_shut() {
            let _ = self.send_close();
        }
    }
}

fn parse_all<'a, T: DeserializeOwned>(values: impl Iterator<Item = &'a Value>) -> Vec<T> {
    values.filter_map(|value| T::deserialize(value).ok()).collect()
}
