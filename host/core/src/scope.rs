//! What the parts of one session share: the loop, the gate, and the services that plugins call.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::{Mode, Settings};
use brant_loader::{Instance, Plugin};
use brant_os::process::Launcher;
use brant_os::sandbox::{Sandbox, SandboxLauncher};
use brant_sdk::chat::Usage;
use brant_sdk::manifest::Setting;
use brant_sdk::{Context, Error, Open, Result};
use brant_store::entry::Entry;
use brant_store::rewind::Checkpoints;
use brant_store::session::Store;
use serde_json::Value;

use crate::agent::SeenFiles;
use crate::budget::Budget;
use crate::extensions::Extensions;
use crate::gate::{Gate, RunningCalls};
use crate::jobs::{Pool, Source};
use crate::providers::Model;
use crate::services::SessionServices;
use crate::{App, Event, Frontend};

/// One session's surroundings. A command that opens a plugin outside any session makes one too.
pub struct Scope {
    pub app: Arc<App>,
    pub settings: Settings,
    pub working_dir: PathBuf,
    pub frontend: Arc<dyn Frontend>,
    /// One for a session and all of its jobs.
    pub gate: Arc<Gate>,
    pub budget: Budget,
    pub extensions: Extensions,
    /// The stored session's id; none when nothing is stored.
    pub session_id: Option<String>,
    /// The session whose job this is.
    pub parent: Option<Arc<Scope>>,
    pub jobs: Arc<Pool>,
    /// One for a session and all of its jobs.
    pub(crate) checkpoints: Arc<Checkpoints>,
    pub(crate) seen_files: SeenFiles,
    pub(crate) launcher: Launcher,
    pub(crate) recipe: crate::recipe::InUse,
    pub(crate) running_calls: RunningCalls,
    sources: Mutex<Vec<Arc<dyn Source>>>,
    model: Mutex<Option<Arc<Model>>>,
    /// What the provider of a fallback or a subagent asks for, where that is stricter than the session's mode.
    stricter_mode: Mutex<Option<Mode>>,
    /// How often the policy had changed when the session began.
    policy_changes: usize,
    /// Entries that were stored from outside the loop, until the loop takes them into its log.
    stored_aside: Mutex<Vec<Entry>>,
    total: Mutex<Usage>,
    /// Why the turn must end, after a refusal that went to a plugin or a job rather than to the loop.
    halt: Mutex<Option<Error>>,
    /// Extensions' state, when there is no stored session to hold it.
    unstored_state: Mutex<HashMap<String, Value>>,
}

impl Scope {
    pub fn new(
        app: &Arc<App>,
        settings: Settings,
        working_dir: PathBuf,
        session_id: Option<String>,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Arc<Self>> {
        Self::under(app, None, settings, working_dir, session_id, frontend)
    }

    pub(crate) fn under(
        app: &Arc<App>,
        parent: Option<&Arc<Self>>,
        settings: Settings,
        working_dir: PathBuf,
        session_id: Option<String>,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Arc<Self>> {
        let search_paths: Vec<PathBuf> = settings.get("SEARCH_PATHS")?.unwrap_or_default();
        let hidden = crate::providers::secret_names(app, &settings);
        // The keys of providers that are not in use turn up too, in a shell's start-up file for one.
        for name in &hidden {
            app.secrets.mask_variable(name);
        }
        app.secrets.learn_from_folder(&working_dir);
        let sandbox = match parent {
            Some(parent) => parent.sandbox().cloned(),
            None => Sandbox::load(app, &settings, &working_dir, || app.plugins.places())?,
        };
        let launcher = Launcher::new(working_dir.clone(), session_id.clone().unwrap_or_default(), hidden, search_paths);
        Ok(Arc::new(Self {
            launcher: launcher.sandboxed(sandbox.map(SandboxLauncher::new)),
            gate: match parent {
                Some(parent) => parent.gate.clone(),
                None => Arc::new(Gate::load(app, settings.mode()?)?),
            },
            budget: parent.map_or(Budget::new(settings.get("MAX_COST")?), |parent| parent.budget.clone()),
            checkpoints: match parent {
                Some(parent) => parent.checkpoints.clone(),
                None => Arc::new(Checkpoints::new(&app.paths, &settings, &working_dir, session_id.is_some())?),
            },
            seen_files: SeenFiles::default(),
            stricter_mode: Mutex::default(),
            policy_changes: parent.map_or_else(|| app.policy.changes(), |parent| parent.policy_changes),
            stored_aside: Mutex::default(),
            parent: parent.cloned(),
            jobs: Arc::new(Pool::new(settings.get("MAX_BACKGROUND_TASKS")?.unwrap_or(1))),
            sources: Mutex::default(),
            halt: Mutex::default(),
            app: app.clone(),
            extensions: Extensions::default(),
            recipe: Default::default(),
            running_calls: RunningCalls::default(),
            model: Mutex::default(),
            total: Mutex::default(),
            unstored_state: Mutex::default(),
            settings,
            working_dir,
            frontend,
            session_id,
        }))
    }

    /// This scope, then its parent, and so on up.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.parent.as_deref())
    }

    /// The session that the user started. Rules and the sandbox go by its folder, wherever a job works.
    pub fn root(&self) -> &Self {
        self.lineage().last().unwrap_or(self)
    }

    /// The tasks that the model can delegate by name.
    pub fn sources(&self) -> Vec<Arc<dyn Source>> {
        lock(&self.sources).clone()
    }

    /// Adds `sources`, each in place of any that has its name.
    pub(crate) fn offer(&self, sources: Vec<Arc<dyn Source>>) {
        let mut all = lock(&self.sources);
        for source in sources {
            let name = source.about().name;
            all.retain(|old| old.about().name != name);
            all.push(source);
        }
    }

    /// Ends the turn with `error`, once the calls under way have their outputs.
    pub(crate) fn halt(&self, error: Error) {
        *lock(&self.halt) = Some(error);
    }

    pub(crate) fn check_halt(&self) -> Result<()> {
        lock(&self.halt).take().map_or(Ok(()), Err)
    }

    /// What the session's tools run in, if anything.
    pub fn sandbox(&self) -> Option<&Arc<Sandbox>> {
        self.launcher.sandbox_launcher().map(|sandbox_launcher| &sandbox_launcher.sandbox)
    }

    pub fn emit(&self, event: Event<'_>) {
        self.frontend.event(event);
    }

    pub fn warn(&self, message: impl std::fmt::Display) {
        self.emit(Event::Warning(&self.app.secrets.redact(&message.to_string())));
    }

    /// Opens one of a plugin's offers with this session's services, and records which build served it.
    /// `keys` are the settings and secrets that it may read besides those of its manifest.
    pub fn open(
        self: &Arc<Self>,
        plugin: &Arc<Plugin>,
        (interface, id): (&str, &str),
        config: Value,
        keys: &[Setting],
        cancel: &Cancel,
    ) -> Result<Instance> {
        let open = Open {
            interface: interface.into(),
            id: id.into(),
            session_id: self.session_id.clone().unwrap_or_default(),
            working_dir: self.working_dir.clone(),
            config,
        };
        let services = SessionServices::new(self, plugin.clone(), (interface, id), keys)?;
        let instance = plugin.open(&open, Arc::new(services), cancel).context(format_args!("cannot start `{id}`"))?;
        if let Some((store, session)) = self.stored()? {
            store.record_plugin(session, &plugin.manifest.name, &plugin.manifest.version, plugin.hash()?)?;
        }
        Ok(instance)
    }

    /// The mode in which calls are judged.
    pub fn mode(&self) -> Mode {
        let stricter = self.lineage().filter_map(|scope| *lock(&scope.stricter_mode));
        stricter.fold(self.gate.mode(), |mode, other| if other.is_stricter_than(mode) { other } else { mode })
    }

    /// Takes the mode that the provider in use asks for, if that is the stricter, and gives it. It is not stored.
    pub(crate) fn heed_provider_mode(&self) -> Result<Option<Mode>> {
        let stricter = self.model()?.provider.stricter_mode(&self.settings, self.mode());
        if stricter.is_some() {
            *lock(&self.stricter_mode) = stricter;
        }
        Ok(stricter)
    }

    /// Fails if the policy has changed, and no longer allows the session as it is.
    pub(crate) fn check_changed_policy(&self) -> Result<()> {
        let policy = &self.app.policy;
        if policy.changes() == self.policy_changes {
            return Ok(());
        }
        policy.check_mode(self.gate.mode())?;
        policy.check_sandbox(self.sandbox().map(|sandbox| sandbox.level).unwrap_or_default())?;
        if let Ok(model) = self.model() {
            model.provider.check_policy(&self.app, &self.settings, &model.id.model)?;
        }
        for extension in self.extensions.running() {
            policy.check_extension(&extension.config)?;
        }
        policy.check_start_alike(self.policy_changes)
    }

    /// Changes the mode, also in the midst of a turn.
    pub fn set_mode(&self, mode: Mode) -> Result<()> {
        // Whatever would refuse this mode as a setting refuses it here.
        self.settings.clone().set_flag("MODE", mode.as_str())?;
        self.gate.set_mode(mode);
        *lock(&self.stricter_mode) = None;
        if let Some((store, id)) = self.stored()? {
            store.update(id, |session| session.mode = Some(mode.to_string()))?;
        }
        Ok(())
    }

    pub fn model(&self) -> Result<Arc<Model>> {
        lock(&self.model).clone().ok_or_else(|| Error::not_found("no model is in use here"))
    }

    pub(crate) fn set_model(&self, model: Model) {
        let _old = lock(&self.model).replace(Arc::new(model));
    }

    /// What all of the session's requests have used, its jobs' too.
    pub fn total_usage(&self) -> Usage {
        *lock(&self.total)
    }

    /// Counts usage that the store already knows of, or will with an entry.
    pub(crate) fn count(&self, usage: Usage) {
        *lock(&self.total) += usage;
        if let Some(parent) = self.parent.as_ref().filter(|_| usage != Usage::default()) {
            parent.count_aside(usage).unwrap_or_else(|error| self.warn(error));
        }
    }

    /// Counts and stores the usage of a request that leaves no entry.
    pub(crate) fn count_aside(&self, usage: Usage) -> Result<()> {
        self.count(usage);
        if let Some((store, id)) = self.stored()? {
            store.update(id, |session| session.total_usage += usage)?;
        }
        Ok(())
    }

    /// Stores an entry that the model never sees, from any thread.
    pub(crate) fn record_aside(&self, entry: Entry) -> Result<()> {
        let mut aside = lock(&self.stored_aside);
        if let Some((store, id)) = self.stored()? {
            store.append(id, std::slice::from_ref(&entry))?;
        }
        aside.push(entry);
        Ok(())
    }

    pub(crate) fn take_stored_aside(&self) -> Vec<Entry> {
        std::mem::take(&mut lock(&self.stored_aside))
    }

    pub(crate) fn state(&self, key: &str) -> Result<Value> {
        Ok(match self.stored()? {
            Some((store, id)) => store.state(id, key)?.unwrap_or_default(),
            None => lock(&self.unstored_state).get(key).cloned().unwrap_or_default(),
        })
    }

    pub(crate) fn set_state(&self, key: &str, value: Value) -> Result<()> {
        match self.stored()? {
            Some((store, id)) => store.set_state(id, key, &value)?,
            None => drop(lock(&self.unstored_state).insert(key.into(), value)),
        }
        Ok(())
    }

    /// The store and the session's id in it, if the session is stored.
    pub(crate) fn stored(&self) -> Result<Option<(&Store, &str)>> {
        self.session_id.as_deref().map(|id| Ok((self.app.sessions()?, id))).transpose()
    }

    /// Closes every instance while the services that their last words may need still answer.
    pub fn close(&self) {
        for job in self.jobs.close() {
            self.warn(format_args!("the session has ended, so its background task `{}` was stopped", job.name));
        }
        self.extensions.clear();
        if self.parent.is_none() {
            self.gate.close();
        }
        let model = lock(&self.model).take();
        drop(model);
        if let (None, Some(sandbox)) = (&self.parent, self.sandbox()) {
            sandbox.close();
        }
    }
}

impl brant_store::rewind::Listener for Scope {
    fn warn(&self, message: &str) {
        Self::warn(self, message);
    }

    fn progress(&self, progress: &brant_sdk::service::Progress) {
        self.emit(Event::Progress { call_id: None, progress });
    }
}
