//! A session's audit trail. What is recorded ahead of its happening does not happen if the record cannot be stored.

mod keeper;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use brant_base::sync::lock;
use brant_config::identity::Identity;
use brant_config::settings::Settings;
use brant_loader::Plugin;
use brant_sdk::audit::{Record, RecordedCall, RecordedPlugin};
use brant_sdk::chat::{Message, Role, ToolOutput};
use brant_sdk::guard::Action;
use brant_sdk::provider::ChatReply;
use brant_sdk::{Error, ErrorKind, Result, extension, provider};
use brant_store::entry::{Audit, ModelId};

use self::keeper::{Keeper, OpenKeeper};
use crate::event::{Answer, Approval, Event, Frontend};
use crate::{App, Opener};

/// Limit: a command or a content in the audit trail, in bytes. Past it: cut, with a note.
/// So one record always fits a request.
const MAX_TEXT_BYTES: usize = 128 << 10;

pub struct Trail {
    app: Arc<App>,
    frontend: Arc<dyn Frontend>,
    /// One for a session and all of its jobs.
    keeper: Arc<Keeper>,
    session_id: String,
    parent_session_id: String,
    working_dir: PathBuf,
    /// The plugins that serve the session's providers and extensions, with the interface and id of each.
    serving: Mutex<Vec<(&'static str, String, Arc<Plugin>)>>,
}

/// What a trail is made from.
pub struct TrailSetup<'a> {
    pub app: &'a Arc<App>,
    pub settings: &'a Settings,
    pub frontend: &'a Arc<dyn Frontend>,
    pub parent: Option<&'a Trail>,
    pub session_id: String,
    pub working_dir: PathBuf,
}

impl Trail {
    /// Loads nothing yet.
    pub fn new(setup: TrailSetup<'_>) -> Self {
        let TrailSetup { app, settings, frontend, parent, session_id, working_dir } = setup;
        Self {
            app: app.clone(),
            frontend: frontend.clone(),
            keeper: parent.map_or_else(|| Arc::new(Keeper::new(app, settings)), |parent| parent.keeper.clone()),
            session_id,
            parent_session_id: parent.map(|parent| parent.session_id.clone()).unwrap_or_default(),
            working_dir,
            serving: Mutex::default(),
        }
    }

    /// Gives it the means to open its plugin, unless it shares a parent's.
    pub fn attach(&self, opener: Arc<dyn Opener>) {
        self.keeper.opener.get_or_init(|| opener);
    }

    /// Has the plugin send what it can, and closes it.
    pub fn close(&self) {
        self.keeper.close();
    }

    /// Event `audit.prompt`: The user sends a message.
    pub fn prompt(&self, text: &str) -> Result<()> {
        self.ahead("prompt", Record::default, || text.into())
    }

    /// Event `audit.tool_call`: A call is about to run, or is refused. It comes again for each redirect that the call
    /// follows, and if it leaves the sandbox; also before each run of a recipe's check or `on_failure`. It has the
    /// call, its plugin, and the verdict with its judge and rule.
    pub fn tool_call(&self, action: &Action, audit: &Audit) -> Result<()> {
        let record = || Record {
            verdict: if audit.allowed { "allow" } else { "deny" }.into(),
            judge: audit.by.clone(),
            rule: self.masked(&audit.rule),
            ..self.about(action)
        };
        self.ahead("tool_call", record, || {
            // Masked one by one too, as JSON's escapes would hide a secret that has a quote or a line break.
            let mut arguments = action.arguments.clone().into();
            self.app.secrets.redact_value(&mut arguments, |secrets, text| secrets.redact_for_export(text).into());
            arguments.to_string()
        })
    }

    /// Event `audit.approval`: The user has been asked about a call. It has the call, the reason as `audit.rule`, and
    /// the answer as `audit.verdict`.
    pub fn approval(&self, request: &Approval<'_>, answer: Answer) {
        let verdict = match answer {
            Answer::Once => "once",
            Answer::ForSession => "session",
            Answer::ForProject => "project",
            Answer::Always => "always",
            Answer::Deny => "deny",
            Answer::Cancel => "cancel",
            Answer::Nobody => "nobody",
        };
        let record =
            || Record { verdict: verdict.into(), rule: self.masked(request.reason), ..self.about(request.action) };
        self.afterwards("approval", record, String::new);
    }

    /// Event `audit.tool_result`: A call has ended. It has the call's name, id and extension, and `error.type` if it
    /// failed.
    pub fn tool_result(&self, action: &Action, output: &ToolOutput) {
        let record = || Record {
            call: Some(self.named_call(action)),
            failure: output.is_error.then_some(ErrorKind::Other),
            ..Record::default()
        };
        self.afterwards("tool_result", record, || output.text());
    }

    /// Event `audit.model_request`: A request is about to be sent, retries and questions on the side included. It has
    /// the provider, the model and their plugin.
    pub fn model_request(&self, model: &ModelId) -> Result<()> {
        self.ahead("model_request", || self.about_model(model), String::new)
    }

    /// Event `audit.model_reply`: A request has ended. It has the same, and the tokens and cost, or `error.type`.
    pub fn model_reply(&self, model: &ModelId, outcome: Result<&ChatReply, &Error>) {
        let record = || Record {
            usage: outcome.ok().and_then(|reply| reply.usage),
            failure: outcome.err().map(|error| error.kind),
            ..self.about_model(model)
        };
        let text = |reply: &ChatReply| Message { role: Role::Assistant, parts: reply.parts.clone() }.text();
        self.afterwards("model_reply", record, || outcome.map(text).unwrap_or_default());
    }

    /// Event `audit.sign_in`: The user has signed in to a provider or an MCP server, which `gen_ai.provider.name`
    /// names.
    pub fn sign_in(&self, provider: &str) {
        self.afterwards("sign_in", || Record { provider: provider.into(), ..Record::default() }, String::new);
    }

    /// Call it while the user is still signed in. No fault keeps them from signing out.
    ///
    /// Event `audit.sign_out`: The user signs out of a provider, which `gen_ai.provider.name` names.
    pub fn sign_out(&self, provider: &str) {
        self.afterwards("sign_out", || Record { provider: provider.into(), ..Record::default() }, String::new);
    }

    /// Call it before any of the plugin's code runs. `offer` is an interface and an id.
    ///
    /// Event `audit.plugin_load`: A plugin is about to be opened for a session. It has the `audit.plugin` attributes.
    pub fn plugin_load(&self, plugin: &Arc<Plugin>, (interface, id): (&str, &str)) -> Result<()> {
        if let Some(kind) = [provider::INTERFACE, extension::INTERFACE].into_iter().find(|kind| *kind == interface) {
            let mut serving = lock(&self.serving);
            serving.retain(|(old_kind, old_id, _)| (*old_kind, old_id.as_str()) != (kind, id));
            serving.push((kind, id.into(), plugin.clone()));
        }
        self.ahead("plugin_load", || Record { plugin: Some(described(plugin)), ..Record::default() }, String::new)
    }

    /// Call it before each start of an MCP server's program.
    pub fn server_start(&self, name: &str, command: impl FnOnce() -> String) -> Result<()> {
        self.about_server(name, || RecordedCall { command: self.masked(&command()), ..RecordedCall::default() })
    }

    /// Call it before each new connection to a remote MCP server.
    pub fn server_connection(&self, name: &str, address: impl FnOnce() -> String) -> Result<()> {
        self.about_server(name, || RecordedCall { urls: vec![self.masked(&address())], ..RecordedCall::default() })
    }

    /// Event `audit.server_start`: An MCP server's program is about to be started, or a remote one to be connected to
    /// anew. It has `audit.extension`, and `audit.command` or `audit.urls`.
    fn about_server(&self, name: &str, call: impl FnOnce() -> RecordedCall) -> Result<()> {
        let record = || Record { call: Some(RecordedCall { extension: name.into(), ..call() }), ..Record::default() };
        self.ahead("server_start", record, String::new)
    }

    fn ahead(&self, event: &str, record: impl FnOnce() -> Record, content: impl FnOnce() -> String) -> Result<()> {
        let stored = self.store(event, || Record { is_ahead: true, ..record() }, content);
        stored.map_err(|error| Error::denied(format_args!("the audit trail cannot be kept: {error}")))
    }

    fn afterwards(&self, event: &str, record: impl FnOnce() -> Record, content: impl FnOnce() -> String) {
        if let Err(error) = self.store(event, record, content) {
            let warning = format!("the audit trail lacks a record of `{event}`: {error}");
            self.frontend.event(Event::Warning(&self.app.secrets.redact(&warning)));
        }
    }

    /// `record` and `content` are made only if they are wanted.
    fn store(&self, event: &str, record: impl FnOnce() -> Record, content: impl FnOnce() -> String) -> Result<()> {
        let record_own_load = |keeper: &OpenKeeper| {
            let plugin = Some(described(&keeper.plugin));
            self.send(keeper, "plugin_load", Record { is_ahead: true, plugin, ..Record::default() })
        };
        let Some(keeper) = self.keeper.get(record_own_load)? else { return Ok(()) };
        let mut record = record();
        if keeper.wants_contents() {
            record.content = self.masked(&content());
        }
        self.send(&keeper, event, record)
    }

    fn send(&self, keeper: &OpenKeeper, event: &str, record: Record) -> Result<()> {
        let identity = Identity::read(&self.app.paths).unwrap_or_default();
        let record = Record {
            event: event.into(),
            session_id: self.session_id.clone(),
            parent_session_id: self.parent_session_id.clone(),
            working_dir: self.working_dir.to_string_lossy().into_owned().into(),
            user_id: identity.subject,
            user_name: identity.name,
            ..record
        };
        // On this thread, as handing it to another would cost more than storing it. It must not be cancelled either.
        keeper.instance.call_here(&record).map(drop)
    }

    fn about(&self, action: &Action) -> Record {
        let preview = &action.preview;
        let paths = |paths: &[PathBuf]| paths.iter().map(|path| self.masked(&path.to_string_lossy())).collect();
        let call = RecordedCall {
            command: preview.command.as_deref().map(|line| self.masked(line)).unwrap_or_default(),
            reads: paths(&preview.reads),
            writes: paths(&preview.writes),
            urls: preview.urls.iter().map(|url| self.masked(url)).collect(),
            ..self.named_call(action)
        };
        Record {
            call: Some(call),
            plugin: self.plugin_of(extension::INTERFACE, &action.extension),
            ..Record::default()
        }
    }

    fn named_call(&self, action: &Action) -> RecordedCall {
        RecordedCall {
            id: action.call_id.clone(),
            extension: action.extension.clone(),
            tool: self.masked(&action.tool),
            ..RecordedCall::default()
        }
    }

    fn about_model(&self, ModelId { provider, model }: &ModelId) -> Record {
        let plugin = self.plugin_of(provider::INTERFACE, provider);
        Record { provider: provider.clone(), model: model.clone(), plugin, ..Record::default() }
    }

    fn plugin_of(&self, interface: &str, id: &str) -> Option<RecordedPlugin> {
        let serving = lock(&self.serving);
        let (_, _, plugin) = serving.iter().find(|(kind, served, _)| *kind == interface && served == id)?;
        Some(described(plugin))
    }

    /// Secrets are masked before the cut, as half of one is not recognised.
    fn masked(&self, text: &str) -> String {
        let mut text = self.app.secrets.redact_for_export(text);
        if text.len() > MAX_TEXT_BYTES {
            let end = text.floor_char_boundary(MAX_TEXT_BYTES);
            text.replace_range(end.., &format!("[{} more bytes]", text.len() - end));
        }
        text
    }
}

fn described(plugin: &Plugin) -> RecordedPlugin {
    RecordedPlugin {
        name: plugin.manifest.name.clone(),
        version: plugin.manifest.version.clone(),
        // A file that cannot be read has no hash, and is not loaded.
        hash: plugin.hash().unwrap_or_default().into(),
        source: plugin.source.to_string(),
    }
}
