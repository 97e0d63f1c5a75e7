//! What the user must see at once: a warning, or where to sign in. Each client gets it in the best form that it takes.

use brant_context::Event;
use brant_context::event::SignInPrompt;
use brant_store::entry::{Entry, Note};
use serde_json::{Value, json};

use super::Stage;
use crate::changes::Topic;
use crate::client::notification;
use crate::schema::{Notice, NoticeSeverity, SessionUpdate};
use crate::{Client, content, history, updates};

impl Stage {
    pub(super) fn warn(&mut self, text: &str) {
        self.notice(text);
        for client in self.followers.iter().filter(|client| !client.can().wants_more) {
            if client.can().has_notices {
                let notice = SessionUpdate::Notice(Notice::new(NoticeSeverity::Warning, text));
                client.send(&self.session_id, self.wrap(notice));
            } else {
                self.say_to(client, &history::as_markdown(Note::Warning, text));
            }
        }
    }

    pub(super) fn begin_sign_in(&mut self, prompt: &SignInPrompt) {
        self.sign_in = Some(prompt.clone());
        self.changes.announce(Topic::Chats);
        for client in &self.followers {
            self.show_sign_in_to(client);
        }
        if !self.is_followed() {
            self.console.event(Event::Warning(&prompt.to_string()));
        }
    }

    /// A message, unlike a notice, stays in sight while the user is away in the browser.
    pub(super) fn show_sign_in_to(&self, client: &Client) {
        let Some(prompt) = &self.sign_in else { return };
        if client.can().wants_more {
            let mut params = sign_in_params(prompt);
            params["sessionId"] = self.session_id.as_str().into();
            return client.send(&self.session_id, notification("_agent/sign_in", params));
        }
        let SignInPrompt { provider, url, code } = prompt;
        let with_code = if code.is_empty() { String::new() } else { format!(" and enter the code `{code}`") };
        self.say_to(client, &format!("To sign in to `{}`, open <{url}>{with_code}\n\n", provider.replace('`', "")));
    }

    /// Notification `_agent/sign_in/ended`: The sign-in is over, however it went.
    pub(super) fn end_sign_in(&mut self) {
        self.sign_in = None;
        self.changes.announce(Topic::Chats);
        self.notify_custom("_agent/sign_in/ended", json!({}));
    }

    fn say_to(&self, client: &Client, markdown: &str) {
        let chunk = SessionUpdate::AgentMessageChunk(updates::chunk(&Entry::new_id(), content::text(markdown)));
        client.send(&self.session_id, self.wrap(chunk));
    }
}

/// Notification `_agent/sign_in`: The user is to sign in to `provider` at `url`, with a `code` that may be empty. A
/// turn waits for that or, with no session, one of the methods does.
pub fn sign_in_params(SignInPrompt { provider, url, code }: &SignInPrompt) -> Value {
    json!({"provider": provider, "url": url, "code": code})
}
