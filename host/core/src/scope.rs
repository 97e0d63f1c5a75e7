//! What the parts of one session share: the loop, the gate, and the services that plugins call.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use brant_sdk::Open;
use brant_sdk::chat::Usage;
use brant_sdk::manifest::Setting;
use serde_json::Value;

use crate::budget::Budget;
use crate::extensions::Extensions;
use crate::gate::Gate;
use crate::plugin::{Instance, Plugin};
use crate::process::Launcher;
use crate::providers::Model;
use crate::services::SessionServices;
use crate::session::Store;
use crate::settings::Settings;
use crate::sync::lock;
use crate::{App, Cancel, Context, Error, Event, Frontend, Result};

/// One session's surroundings. A command that opens a plugin outside any session makes one too.
pub struct Scope {
    pub app: Arc<App>,
    pub settings: Settings,
    pub working_dir: PathBuf,
    pub frontend: Arc<dyn Frontend>,
    pub gate: Gate,
    pub budget: Budget,
    pub extensions: Extensions,
    /// The stored session's id; none when nothing is stored.
    pub session_id: Option<String>,
    pub(crate) launcher: Launcher,
    model: Mutex<Option<Arc<Model>>>,
    total: Mutex<Usage>,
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
        let search_paths: Vec<PathBuf> = settings.get("SEARCH_PATHS")?.unwrap_or_default();
        let hidden = crate::providers::secret_names(app, &settings);
        // The keys of providers that are not in use turn up too, in a shell's start-up file for one.
        hidden.iter().filter_map(|name| std::env::var(name).ok()).for_each(|key| app.secrets.mask(&key));
        Ok(Arc::new(Self {
            launcher: Launcher::new(working_dir.clone(), session_id.clone().unwrap_or_default(), hidden, search_paths),
            gate: Gate::load(app, settings.mode()?)?,
            budget: Budget::new(settings.get("MAX_COST")?),
            app: app.clone(),
            extensions: Extensions::default(),
            model: Mutex::default(),
            total: Mutex::default(),
            unstored_state: Mutex::default(),
            settings,
            working_dir,
            frontend,
            session_id,
        }))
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

    pub fn model(&self) -> Result<Arc<Model>> {
        lock(&self.model).clone().ok_or_else(|| Error::not_found("no model is in use here"))
    }

    pub(crate) fn set_model(&self, model: Model) {
        let _old = lock(&self.model).replace(Arc::new(model));
    }

    /// What all of the session's requests have used.
    pub fn total_usage(&self) -> Usage {
        *lock(&self.total)
    }

    /// Counts usage that the store already knows of, or will with an entry.
    pub(crate) fn count(&self, usage: Usage) {
        *lock(&self.total) += usage;
    }

    /// Counts and stores the usage of a request that leaves no entry.
    pub(crate) fn count_aside(&self, usage: Usage) -> Result<()> {
        self.count(usage);
        if let Some((store, id)) = self.stored()? {
            store.update(id, |session| session.total_usage += usage)?;
        }
        Ok(())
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
        self.extensions.clear();
        self.gate.close();
        let _model = lock(&self.model).take();
    }
}
