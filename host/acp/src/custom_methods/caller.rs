//! The front end of what a client asks for outside any session.

use std::sync::Arc;

use brant_base::Cancel;
use brant_context::event::SignInPrompt;
use brant_context::{Event, Frontend};
use serde_json::json;

use crate::audience::sign_in_params;
use crate::client::notification;
use crate::request::Request;
use crate::{Client, Server};

pub struct Caller {
    client: Arc<Client>,
    console: Arc<dyn Frontend>,
}

impl Caller {
    pub fn of(server: &Server, request: &Request) -> Arc<Self> {
        Arc::new(Self { client: request.client.clone(), console: server.console.clone() })
    }
}

impl Frontend for Caller {
    /// Notification `_agent/warning`: The `text` of a warning, such as a provider's, during a method that works outside
    /// any session. It has no session.
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Warning(text) if self.client.can().wants_more => {
                self.client.send("", notification("_agent/warning", json!({"text": text})));
            }
            _ => self.console.event(event),
        }
    }

    /// Only a login or the trial of an MCP server comes to this, so its caller expects it.
    fn show_sign_in(&self, prompt: &SignInPrompt) {
        self.client.send("", notification("_agent/sign_in", sign_in_params(prompt)));
    }

    fn end_sign_in(&self) {
        self.client.send("", notification("_agent/sign_in/ended", json!({})));
    }
}

/// Cancelled when the client goes, so that a page that was closed holds nothing up and stores nothing.
pub struct WhileConnected(pub Cancel);

impl WhileConnected {
    pub fn of(server: &Server, request: &Request) -> Self {
        let cancel = server.cancel.child();
        let client = request.client.clone();
        let watching = cancel.clone();
        std::thread::spawn(move || watching.wait(client.gone()).map(|()| watching.cancel()));
        Self(cancel)
    }
}

impl Drop for WhileConnected {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
