//! Our side of the conversation: what a server may tell us and ask of us.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_context::event::SignInPrompt;
use brant_context::{App, UserChannel};
use brant_os::process::Launcher;
use brant_sdk::service::{AskUser, Progress, UserAnswer};
use brant_sdk::{Error, Result};
use reqwest::Url;
use rmcp::model::{ClientConfig, ElicitRequestParams, ElicitResult, ProgressNotificationParam, ProgressToken};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::sync::broadcast;

use super::convert;
use super::target::parse_url;
use crate::ToolSetup;

/// A sign of life, for the requests that are waiting.
#[derive(Clone)]
pub enum Activity {
    Progress(ProgressToken, Progress),
    /// The user has answered a question, and took so long.
    Answered(Duration),
}

/// Why a server is started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Session,
    /// The user waits to see whether it works.
    Trial,
}

/// What all connections to one server share. It does not keep the session alive.
pub struct Peer {
    pub key: String,
    pub app: Arc<App>,
    pub launcher: Launcher,
    pub activity: broadcast::Sender<Activity>,
    /// Whether the tools must be listed again.
    pub tools_are_stale: AtomicBool,
    pub user: Arc<UserChannel>,
    purpose: Purpose,
    info: ClientConfig,
    toolset_changed: Arc<AtomicBool>,
    open_questions: AtomicUsize,
    questions: Mutex<Cancel>,
    warnings_given: Mutex<HashSet<String>>,
}

impl Peer {
    pub fn new(setup: &ToolSetup, key: String, purpose: Purpose) -> Result<Self> {
        let brand = &setup.app.brand;
        let info = convert(json!({
            "protocolVersion": rmcp::model::ProtocolVersion::LATEST_WITH_INITIALIZE,
            "capabilities": {"elicitation": {"form": {}, "url": {}}},
            "clientInfo": {"name": brand.name, "version": brand.version},
        }))?;
        Ok(Self {
            key,
            app: setup.app.clone(),
            launcher: setup.launcher.clone(),
            activity: broadcast::Sender::new(64),
            tools_are_stale: AtomicBool::new(false),
            purpose,
            info,
            user: setup.user.clone(),
            toolset_changed: setup.changed.clone(),
            open_questions: AtomicUsize::new(0),
            questions: Mutex::default(),
            warnings_given: Mutex::default(),
        })
    }

    pub fn warn(&self, message: impl std::fmt::Display) {
        self.user.warn(format_args!("extension `{}`: {message}", self.key));
    }

    /// For what is found anew each time that a list is fetched.
    pub fn warn_once(&self, message: String) {
        if lock(&self.warnings_given).insert(message.clone()) {
            self.warn(message);
        }
    }

    pub fn tools_changed(&self) {
        self.tools_are_stale.store(true, Ordering::SeqCst);
        self.arrived();
    }

    /// Has the session ask for the tools before its next request.
    pub fn arrived(&self) {
        self.toolset_changed.store(true, Ordering::SeqCst);
    }

    pub fn is_asking(&self) -> bool {
        self.open_questions.load(Ordering::SeqCst) > 0
    }

    pub fn withdraw_questions(&self) {
        std::mem::take(&mut *lock(&self.questions)).cancel();
    }

    /// Puts the `params` of an `elicitation/create` to the user, and gives its result.
    pub fn elicit(&self, params: &Value, cancel: &Cancel) -> Result<Value> {
        let mut message = format!("{}: {}", self.key, params["message"].as_str().unwrap_or_default());
        let url = params["url"].as_str().map(parse_url).transpose()?;
        message.extend(url.iter().map(|url| format!("\nOpen {url} in your browser?")));
        let question = AskUser { message, schema: params["requestedSchema"].clone() };
        let UserAnswer { accepted, content } = self.user.ask(&question, cancel);
        Ok(match url {
            _ if cancel.is_cancelled() => json!({"action": "cancel"}),
            _ if !accepted => json!({"action": "decline"}),
            Some(url) => self.browse(&url).map(|()| json!({"action": "accept"}))?,
            None => json!({"action": "accept", "content": with_defaults(content, &question.schema)}),
        })
    }

    pub fn confirm(&self, question: &str, cancel: &Cancel) -> bool {
        self.user.ask(&AskUser { message: format!("{}: {question}", self.key), schema: Value::Null }, cancel).accepted
    }

    /// A session goes on without the server meanwhile, so there the address is a warning and not a prompt.
    pub fn show_sign_in(&self, url: &Url) {
        match self.purpose {
            Purpose::Session => self.warn(format_args!("sign in at {url}")),
            Purpose::Trial => {
                let prompt = SignInPrompt { provider: self.key.clone(), url: url.to_string(), code: String::new() };
                self.user.frontend.show_sign_in(&prompt);
            }
        }
    }

    pub fn end_sign_in(&self) {
        if self.purpose == Purpose::Trial {
            self.user.frontend.end_sign_in();
        }
    }

    /// Opens a web address in the user's browser.
    pub fn browse(&self, url: &Url) -> Result<()> {
        brant_sign_in::open_in_browser(&self.launcher, url)
    }
}

fn with_defaults(content: Value, schema: &Value) -> Value {
    let Value::Object(mut content) = content else { return with_defaults(json!({}), schema) };
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(default) = field.get("default") {
            content.entry(name).or_insert_with(|| default.clone());
        }
    }
    content.into()
}

pub struct Handler(pub Arc<Peer>);

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        self.0.info.clone()
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let peer = self.0.clone();
        let cancel = lock(&peer.questions).child();
        let withdrawn = cancel.clone();
        let began = Instant::now();
        peer.open_questions.fetch_add(1, Ordering::SeqCst);
        let asking = tokio::task::spawn_blocking(move || convert(peer.elicit(&convert(params)?, &cancel)?));
        let answer = context.ct.run_until_cancelled(asking).await.and_then(Result::ok);
        withdrawn.cancel();
        let _ = self.0.activity.send(Activity::Answered(began.elapsed()));
        self.0.open_questions.fetch_sub(1, Ordering::SeqCst);
        answer
            .unwrap_or_else(|| Err(Error::cancelled()))
            .map_err(|error| ErrorData::internal_error(error.message, None))
    }

    async fn on_progress(&self, params: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        // Servers may count in fractions, and we count in whole units.
        let scale = if params.total.is_some_and(|total| total <= 1.0) { 100.0 } else { 1.0 };
        let progress = Progress {
            message: self.0.app.secrets.redact(&params.message.unwrap_or_default()).into(),
            done: Some((params.progress * scale) as u64),
            total: params.total.map(|total| (total * scale) as u64),
            ..Progress::default()
        };
        let _ = self.0.activity.send(Activity::Progress(params.progress_token, progress));
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.tools_changed();
    }
}
