//! One session of the agent: its state, and the changes that a front end can make between turns.
//! The loop itself is in `turn`.

mod compact;
mod context;
mod deliver;
mod fallback;
mod features;
mod fragments;
mod hints;
mod hold;
mod inbox;
pub mod jobs;
mod lasting;
mod log;
mod notes;
mod options;
mod project_lock;
mod prompt;
mod reply;
mod request;
mod resume;
mod rewind;
mod rules;
mod start;
mod tools;
mod turn;
mod window;

use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, Mode};
use brant_context::event::{LimitSource, Meter};
use brant_context::{Event, estimate_tokens};
use brant_middleware::RequestView;
use brant_providers::{Limit, Model, Provider};
use brant_sdk::chat::Message;
use brant_sdk::{Context as _, Result};
use brant_store::entry::{Entry, ModelId};
use brant_store::session::{Lock, Session};
use brant_tools::{Function, Profile, Toolset};

use self::context::{Context, model_only};
pub use self::features::Features;
pub use self::inbox::Inbox;
pub use self::log::Log;
pub use self::options::{Options, Start};
pub use self::rewind::{Plan, Restore};
pub use self::rules::TurnRule;
use crate::Scope;

/// The longest name that a session is given after its first message, in characters.
const MAX_NAME: usize = 60;
/// The key of the session's state that holds the effort chosen for it; empty for the vendor's own.
const EFFORT: &str = "thinking_effort";

/// A conversation with a model that can use tools. Dropping it ends its plugins' instances and their children.
pub struct Agent {
    scope: Arc<Scope>,
    session: Session,
    /// Held while the session is stored and in use.
    lock: Option<Lock>,
    log: Log,
    /// Whether notes are stored even before there is a message.
    stores_notes_alone: bool,
    noting: Option<notes::Noting>,
    context: Context,
    /// What middleware has made of the context.
    request: RequestView,

    /// The cached prefix of every request, and what it is made from.
    system: String,
    toolset: Arc<Toolset>,
    prefix_tokens: u64,
    instructions: String,
    hints: hints::Hints,

    /// The models that have not yet been turned to.
    fallbacks: std::collections::VecDeque<String>,
    max_turns: u64,
    ends_with_turn: bool,
    /// The share of the window at which the conversation is compacted; 0 for never.
    compact_at: f64,
    repetition: tools::Repetition,
    inbox: Inbox,
    /// That of the task in hand.
    task_rule: Option<Arc<dyn TurnRule>>,
    subagents: Arc<jobs::Subagents>,
}

impl Agent {
    /// The session's settings, gate and extensions.
    pub fn scope(&self) -> &Arc<Scope> {
        &self.scope
    }

    /// The session's name, folder, model and the like. Its id is empty if it is not stored.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The way to reach the model while a turn is under way.
    pub fn inbox(&self) -> Inbox {
        self.inbox.clone()
    }

    /// The whole log, with what was compacted away.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// Reads the whole log into memory, and keeps [`Log::copy`] up to date from now on.
    pub fn copy_log(&mut self) -> Result<()> {
        self.log.start_copy()
    }

    /// How full the context window is. The first call may ask the server for its size.
    pub fn meter(&self, cancel: &Cancel) -> Result<Meter> {
        Ok(self.meter_for(self.scope.model()?.limit(cancel)))
    }

    /// The same from what is already known, which never waits.
    pub fn meter_so_far(&self) -> Result<Meter> {
        let model = self.scope.model()?;
        let mut limit = model.limit_so_far();
        // A resumed session has yet to ask the server.
        if matches!(limit.source, LimitSource::Guess | LimitSource::Catalogue)
            && let Some((origin, tokens)) = &self.log.recap().window
            && *origin == model.id
        {
            limit = Limit { tokens: *tokens, source: LimitSource::Server };
        }
        Ok(self.meter_for(limit))
    }

    /// The conversation as the model sees it.
    pub fn messages(&self) -> Vec<&Message> {
        self.context.items().iter().map(|item| &*item.message).collect()
    }

    /// Makes the model forget the conversation. The log keeps it.
    pub fn clear(&mut self) -> Result<()> {
        self.rewrite(Vec::new())
    }

    /// Makes the model see `messages` in place of the conversation. The log keeps both.
    pub fn rewrite(&mut self, messages: Vec<Message>) -> Result<()> {
        let mut marker = model_only(Message::default());
        marker.meta.restarts_context = true;
        self.hints.forget_subfolders();
        self.record([marker].into_iter().chain(messages.into_iter().map(model_only)).collect())
    }

    pub fn mode(&self) -> Mode {
        self.scope.mode()
    }

    pub fn set_mode(&mut self, mode: Mode) -> Result<()> {
        self.scope.set_mode(mode)?;
        self.session.mode = Some(mode.to_string());
        Ok(())
    }

    /// Goes on with another provider, model or both. What is not given stays, or is the new provider's usual model.
    pub fn set_model(&mut self, provider: Option<&str>, model: Option<&str>, cancel: &Cancel) -> Result<ModelId> {
        let id = self.use_model(provider, model, cancel)?;
        self.update(|session| session.model = Some(id.clone()))?;
        if let Some(mode) = self.scope.model()?.provider.stricter_mode(&self.scope.settings, self.mode()) {
            self.set_mode(mode)?;
        }
        self.scope.emit(Event::Meter(&self.meter_so_far()?));
        Ok(id)
    }

    /// Has the model think as hard as `level` says, or with none as its vendor chooses. A resume keeps it.
    pub fn set_effort(&mut self, level: Option<&str>, cancel: &Cancel) -> Result<()> {
        // Whatever would refuse this effort as a setting refuses it here.
        self.scope.settings.clone().set_flag("THINKING_EFFORT", level.unwrap_or_default())?;
        self.scope.state.set(EFFORT, level.unwrap_or_default().into())?;
        self.use_model(None, None, cancel).map(drop)
    }

    /// What the end of the session would cut short.
    pub fn unfinished(&self, cancel: &Cancel) -> Result<Vec<String>> {
        rules::UnfinishedWork(self.scope.clone()).list(cancel)
    }

    /// Opens a model to be the session's own, with the effort that the user has chosen for the session.
    fn open_own_model(&self, provider: Provider, name: &str, cancel: &Cancel) -> Result<Model> {
        let mut model = self.scope.open_model(provider, name, cancel)?;
        if let Some(level) = self.scope.state.get(EFFORT)?.as_str()
            && self.scope.settings.clone().set_flag("THINKING_EFFORT", level).is_ok()
        {
            model.options.thinking_effort = Some(level.to_owned()).filter(|level| !level.is_empty());
        }
        Ok(model)
    }

    fn use_model(&mut self, provider: Option<&str>, model: Option<&str>, cancel: &Cancel) -> Result<ModelId> {
        let app = &self.scope.app;
        let settings = &self.scope.settings;
        let (provider, name) = brant_providers::choose(app, settings, provider, model, Some(&self.scope.model()?.id))?;
        let model = self.open_own_model(provider, &name, cancel)?;
        let id = model.id.clone();
        self.context = Context::read(&self.log, id.clone())?;
        self.scope.model.set(Some(model));
        // Another model may get other tools.
        self.scope.extensions.tools_changed();
        Ok(id)
    }

    /// Adds an extension to this session alone.
    pub fn add_extension(&mut self, config: ExtensionConfig, cancel: &Cancel) -> Result<()> {
        self.scope.extensions.note_asked_for(&config);
        match self.scope.extensions.start(&[config], cancel).pop() {
            Some((key, error)) => Err(error).context(format_args!("extension `{key}`")),
            None => Ok(()),
        }
    }

    /// Adds extensions that belong to the front end, so that the session does not store them. A failure is a warning.
    pub fn add_unstored_extensions(&mut self, configs: &[ExtensionConfig], cancel: &Cancel) {
        for (key, error) in self.scope.extensions.start_unstored(configs, cancel) {
            self.scope.warn(format_args!("extension `{key}`: {error}"));
        }
    }

    /// Offers the model functions of this program's own. Policy and rules know them as the extension `name`.
    pub fn add_functions(&mut self, name: &str, functions: impl IntoIterator<Item = Function>) -> Result<()> {
        let config = ExtensionConfig::builtin(name);
        self.scope.app.policy.check_extension(&config)?;
        self.scope.app.policy.check_unlocked("extensions")?;
        self.scope.extensions.insert(brant_tools::function_extension(config, functions.into_iter().collect()));
        Ok(())
    }

    /// Takes up new versions of the plugins in use, and says which ones changed. Calls under way end on the old ones.
    pub fn reload(&mut self, cancel: &Cancel) -> Result<Vec<String>> {
        let scope = self.scope.clone();
        let mut changed = Vec::new();
        scope.app.plugins.reload();
        for problem in &scope.app.plugins.problems() {
            scope.warn(problem);
        }
        let model = scope.model()?;
        let latest = brant_providers::find(&scope.app, &scope.settings, &model.id.provider)?.plugin;
        if !latest.is_same_build(&model.provider.plugin) {
            self.use_model(None, None, cancel)?;
            changed.push(format!("{} {}", model.id.provider, latest.manifest.version));
        }
        for extension in scope.extensions.running().iter().filter(|it| it.backend.is_outdated(&scope.app)) {
            let key = extension.config.key();
            match scope.app.plugins.extension(&key) {
                Some(plugin) => {
                    self.add_extension(extension.config.clone(), cancel)?;
                    changed.push(format!("{key} {}", plugin.manifest.version));
                }
                None => {
                    scope.extensions.remove(&key);
                    changed.push(format!("{key} (removed)"));
                }
            }
        }
        changed.extend(scope.open_guards_and_middleware(cancel)?);
        Ok(changed)
    }

    /// The tools that the model is offered.
    pub fn tools(&mut self, cancel: &Cancel) -> Result<Arc<Toolset>> {
        self.refresh_prefix(cancel)?;
        Ok(self.toolset.clone())
    }

    /// Lowers the limit on turns until the end of `work`.
    pub fn within_turns<T>(&mut self, most: Option<u64>, work: impl FnOnce(&mut Self) -> T) -> T {
        let usual = self.max_turns;
        self.max_turns = usual.min(most.unwrap_or(usual));
        let outcome = work(self);
        self.max_turns = usual;
        outcome
    }

    /// Has `rule` take part in the turns until the end of `work`.
    pub fn under_rule<T>(&mut self, rule: Arc<dyn TurnRule>, work: impl FnOnce(&mut Self) -> T) -> T {
        let usual = self.task_rule.replace(rule);
        let outcome = work(self);
        self.task_rule = usual;
        outcome
    }

    /// Adds tasks that the model can delegate, each in place of any that has its name.
    pub fn offer(&self, sources: Vec<Arc<dyn jobs::Source>>) {
        self.subagents.offer(sources);
    }

    /// Stores the session's instructions, and under `field` what they came from. A new session is named `title`.
    pub fn note_task(&mut self, title: &str, field: &str, task: serde_json::Value) -> Result<()> {
        self.name_after(title)?;
        if !self.instructions.is_empty() {
            self.scope.state.set(start::INSTRUCTIONS, self.scope.app.secrets.redact(&self.instructions).into())?;
        }
        self.update(|session| drop(session.other.insert(field.into(), task.clone())))
    }

    /// Stores entries after the notes that wait, all or none, and only then lets the model and the front end see them.
    fn record(&mut self, mut entries: Vec<Entry>) -> Result<()> {
        entries.splice(..0, self.take_notes());
        self.log.extend(self.scope.state.append(&entries)?);
        for entry in entries {
            if entry.note().is_some() {
                self.scope.emit(Event::Recorded(&entry));
                self.log.add(entry);
                continue;
            }
            if entry.starts_turn() {
                self.note_turn(&entry);
            }
            if entry.starts_turn() && self.scope.parent.is_none() {
                self.scope.checkpoints.begin_turn(&entry.id);
            }
            if entry.meta.restarts_context {
                self.scope.middleware.repeat_start_notes();
            }
            self.scope.seen_files.recall(&entry.meta.seen);
            self.scope.ledger.count(entry.meta.usage.unwrap_or_default());
            self.context.push(&entry);
            self.scope.emit(Event::Recorded(&entry));
            self.log.add(entry);
        }
        self.scope.emit(Event::Meter(&self.meter_so_far()?));
        Ok(())
    }

    fn update(&mut self, change: impl Fn(&mut Session)) -> Result<()> {
        match self.scope.state.stored()? {
            Some((store, id)) => self.session = store.update(id, change)?,
            None => change(&mut self.session),
        }
        Ok(())
    }

    /// Names a new session after its first message, which costs no request.
    fn name_after(&mut self, text: &str) -> Result<()> {
        let earlier = self.session.name.clone();
        if !earlier.is_empty() && !self.is_named_after_note() {
            return Ok(());
        }
        let name = self.name_for(text);
        self.update(|session| {
            // The user may have named it since it was read.
            if session.name == earlier {
                session.name.clone_from(&name);
            }
        })
    }

    fn name_for(&self, text: &str) -> String {
        let line = self.scope.app.secrets.redact(text.trim_start().lines().next().unwrap_or_default());
        line.chars().take(MAX_NAME).collect::<String>().trim_end().into()
    }

    /// Builds the system prompt and the tool list again if, and only if, the extensions or the model have changed.
    fn refresh_prefix(&mut self, cancel: &Cancel) -> Result<()> {
        if !self.scope.extensions.take_changed() {
            return Ok(());
        }
        let profile = if self.scope.model()?.is_lean { Profile::Lean } else { Profile::Full };
        let toolset =
            self.scope.extensions.toolset(profile, cancel).inspect_err(|_| self.scope.extensions.tools_changed())?;
        let system = prompt::system(&self.scope, &toolset, &[&self.hints.text, &self.instructions])?;
        self.system = self.scope.app.secrets.redact(&system).into_owned();
        self.prefix_tokens =
            estimate_tokens(self.system.len() + toolset.specs.iter().map(|it| it.get().len()).sum::<usize>());
        self.toolset = Arc::new(toolset);
        *brant_base::sync::lock(&self.scope.toolset) = Arc::downgrade(&self.toolset);
        let chosen = Some(serde_json::to_value(self.scope.extensions.chosen())?);
        if chosen != self.session.extensions {
            self.update(|session| session.extensions.clone_from(&chosen))?;
        }
        Ok(())
    }

    fn tokens(&self) -> u64 {
        self.context.tokens(self.prefix_tokens)
    }

    fn meter_for(&self, limit: Limit) -> Meter {
        Meter {
            tokens: self.tokens(),
            limit: limit.tokens,
            limit_source: limit.source,
            total: self.scope.ledger.total(),
        }
    }
}

impl Drop for Agent {
    /// A session in which nothing was said is not worth a row in the user's list.
    fn drop(&mut self) {
        // The extensions must close while the scope is there to hear their last warnings.
        self.toolset = Arc::default();
        self.request = RequestView::default();
        self.inbox.close();
        self.scope.close();
        self.log.extend(self.scope.state.take_recorded_aside());
        let is_empty = self.log.recap().length == 0;
        let notes = self.take_notes();
        if !is_empty && !notes.is_empty() {
            let _ = self.scope.state.append(&notes);
        }
        self.lock = None;
        if is_empty && !self.session.user_set_name {
            let _ = self.scope.state.stored().map(|stored| stored.map(|(store, id)| store.remove(id)));
        }
    }
}
