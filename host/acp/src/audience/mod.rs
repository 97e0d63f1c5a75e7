//! A session's front end: the clients that follow it, and what one that comes in mid-turn must be told.

mod alerts;
mod events;
mod log;
mod questions;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_context::event::{Answer, Approval, SignInPrompt};
use brant_context::{App, Event, Frontend};
use brant_sdk::Result;
use brant_sdk::service::{AskUser, UserAnswer};
use brant_store::entry::Entry;
use brant_store::history::Reader;
use serde_json::{Value, json};

pub use self::alerts::sign_in_params;
use self::questions::Question;
pub use self::questions::about_plan as ask_about_plan;
use crate::changes::{Changes, Topic};
use crate::client::notification;
use crate::request::Request;
use crate::schema::{SessionUpdate, ToolCall};
use crate::updates::{self, Apps};
use crate::{Client, Server, content, value};

pub struct Audience {
    stage: Mutex<Stage>,
}

pub struct Stage {
    app: Arc<App>,
    console: Arc<dyn Frontend>,
    changes: Arc<Changes>,
    pub session_id: String,
    pub title: String,
    pub apps: Apps,
    /// The id of the last entry that the followers have been told.
    last_entry: Option<String>,
    /// It has read the log up to there.
    reader: Reader,
    /// The client whose prompt is being worked on.
    prompter: Option<Arc<Client>>,
    turn: Cancel,
    followers: Vec<Arc<Client>>,
    /// Whether any follower so far could show a form.
    has_forms: bool,
    /// What nobody was there to hear.
    unheard: Vec<String>,
    /// The notes that were stored meanwhile.
    unheard_notes: HashSet<String>,
    /// The reply that is being streamed.
    draft: Draft,
    /// The calls whose outputs are not yet in the log.
    calls: Vec<ToolCall>,
    /// The end of what each of them has printed.
    live_output: HashMap<String, String>,
    question: Option<Question>,
    /// The sign-in that the turn waits for.
    sign_in: Option<SignInPrompt>,
    usage: Option<SessionUpdate>,
    last_progress: String,
}

#[derive(Default)]
struct Draft {
    id: String,
    thought: String,
    text: String,
}

impl Audience {
    pub fn new(server: &Server) -> Arc<Self> {
        let stage = Stage {
            app: server.app.clone(),
            console: server.console.clone(),
            changes: server.changes.clone(),
            session_id: String::new(),
            title: String::new(),
            apps: Apps::default(),
            last_entry: None,
            reader: Reader::default(),
            prompter: None,
            turn: Cancel::new(),
            followers: Vec::new(),
            has_forms: false,
            unheard: Vec::new(),
            unheard_notes: HashSet::new(),
            draft: Draft::default(),
            calls: Vec::new(),
            live_output: HashMap::new(),
            question: None,
            sign_in: None,
            usage: None,
            last_progress: String::new(),
        };
        Arc::new(Self { stage: Mutex::new(stage) })
    }

    pub fn stage(&self) -> std::sync::MutexGuard<'_, Stage> {
        lock(&self.stage)
    }
}

impl Stage {
    /// From now on, `client` hears of the session and is asked its questions.
    pub fn add(&mut self, client: &Arc<Client>) {
        self.remove(client);
        self.followers.push(client.clone());
        self.has_forms |= client.can().has_forms;
        if let Some(usage) = &self.usage {
            client.send(&self.session_id, self.wrap(usage.clone()));
        }
        for text in &std::mem::take(&mut self.unheard) {
            self.notice(text);
        }
        if let Some(question) = &mut self.question {
            question.put_to(client);
        }
        self.show_sign_in_to(client);
    }

    pub fn remove(&mut self, client: &Arc<Client>) {
        self.followers.retain(|it| !Arc::ptr_eq(it, client) && !it.is_gone());
        if let Some(question) = &mut self.question {
            question.spare(client);
        }
    }

    pub fn is_followed(&self) -> bool {
        self.followers.iter().any(|client| !client.is_gone())
    }

    pub fn is_running(&self) -> bool {
        self.prompter.is_some()
    }

    /// Whether it cannot go on without the user.
    pub fn needs_user(&self) -> bool {
        self.question.is_some() || self.sign_in.is_some()
    }

    /// Notification `_agent/waiting`: The messages that wait for the model have changed.
    pub fn announce_waiting(&self) {
        self.notify_custom("_agent/waiting", json!({}));
    }

    /// Notification `_agent/closed`: Another client has closed or deleted the session.
    pub fn announce_closed(&self) {
        self.notify_custom("_agent/closed", json!({}));
    }

    /// Notification `_agent/turn`: A turn has begun or ended, whoever began it. It has `running`, the prompt's `tag?`
    /// at the start, and `stopReason?` or `error?` at the end.
    pub fn begin_turn(&mut self, request: &Request, turn: &Cancel) {
        let prompter = &request.client;
        if !self.followers.iter().any(|client| Arc::ptr_eq(client, prompter)) {
            self.add(prompter);
        }
        self.prompter = Some(prompter.clone());
        self.turn = turn.clone();
        let mut news = json!({"running": true});
        if let Some(tag) = request.params["_meta"]["agent"]["tag"].as_str() {
            news["tag"] = tag.into();
        }
        self.notify_custom("_agent/turn", news);
        self.changes.announce(Topic::Chats);
    }

    /// `outcome` is the reply to the prompt.
    pub fn end_turn(&mut self, outcome: &Result<Value>) {
        let is_unheard = !self.is_followed();
        self.prompter = Default::default();
        self.turn = Default::default();
        self.draft = Default::default();
        self.calls = Default::default();
        self.live_output = Default::default();
        self.last_progress = Default::default();
        let news = match outcome {
            Ok(reply) => json!({"running": false, "stopReason": reply["stopReason"]}),
            Err(error) => json!({"running": false, "error": error.message}),
        };
        self.notify_custom("_agent/turn", news);
        self.changes.announce(Topic::Chats);
        if let (Err(error), true) = (outcome, is_unheard) {
            self.notice(&error.message);
        }
    }

    pub fn tell(&self, update: SessionUpdate) {
        let message = self.wrap(update);
        for client in &self.followers {
            client.send(&self.session_id, message.clone());
        }
    }

    /// Says something that is no part of the log.
    pub fn say(&self, text: &str) {
        self.tell(SessionUpdate::AgentMessageChunk(updates::chunk(&Entry::new_id(), content::text(text))));
    }

    /// What no client takes as `_agent/notice` goes to standard error, which editors log.
    ///
    /// Notification `_agent/notice`: The `text` of a warning, or of news of a compaction or a subagent. `passing?`
    /// marks a retry or progress, which is never stored.
    pub fn notice(&mut self, text: &str) {
        const MAX_UNHEARD: usize = 20;
        if !self.is_followed() && self.unheard.len() < MAX_UNHEARD {
            self.unheard.push(text.into());
        } else if !self.notify_custom("_agent/notice", json!({"text": text})) {
            self.console.event(Event::Warning(text));
        }
    }

    /// Sends a notification of our own to those who take them. False if there are none.
    fn notify_custom(&self, method: &str, mut params: Value) -> bool {
        params["sessionId"] = self.session_id.as_str().into();
        let message = notification(method, params);
        let takers = self.followers.iter().filter(|client| client.can().wants_more && !client.is_gone());
        takers.inspect(|client| client.send(&self.session_id, message.clone())).count() > 0
    }

    fn wrap(&self, update: SessionUpdate) -> String {
        notification("session/update", value(crate::schema::SessionNotification::new(self.session_id.clone(), update)))
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        for text in &self.unheard {
            self.console.event(Event::Warning(text));
        }
    }
}

impl Frontend for Audience {
    fn configure(&self, settings: &brant_config::settings::Settings) {
        self.stage().console.configure(settings);
    }

    fn event(&self, event: Event<'_>) {
        self.stage().take(event);
    }

    fn approve(&self, request: &Approval<'_>, cancel: &Cancel) -> Answer {
        questions::approve(self, request, cancel)
    }

    fn ask(&self, question: &AskUser, cancel: &Cancel) -> UserAnswer {
        questions::form(self, question, cancel)
    }

    fn is_attended(&self) -> bool {
        let stage = self.stage();
        stage.is_running() && stage.is_followed()
    }

    fn show_sign_in(&self, prompt: &SignInPrompt) {
        self.stage().begin_sign_in(prompt);
    }

    fn end_sign_in(&self) {
        self.stage().end_sign_in();
    }

    fn read_buffer(&self, path: &Path) -> Option<String> {
        questions::buffer(self, path)
    }

    fn write_buffer(&self, path: &Path, text: &str) -> Result<()> {
        questions::write_buffer(self, path, text)
    }
}
