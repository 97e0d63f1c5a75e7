//! The extensions of one session: starting, listing and stopping them.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::{ExtensionConfig, ExtensionKind, Settings, edit};
use brant_context::App;
use brant_sdk::{Error, Result};

use crate::{Extension, Profile, ToolSetup, Toolset, container, mcp, plugin};

pub struct Extensions {
    setup: ToolSetup,
    running: Mutex<Vec<Arc<Extension>>>,
    /// What the session has asked for, whether or not it could start this time.
    chosen: Mutex<Vec<ExtensionConfig>>,
    asked_for: Mutex<Vec<String>>,
    /// Offered beside the others for one task, and never stored.
    for_task: Mutex<Option<Arc<Extension>>>,
}

impl Extensions {
    pub fn new(setup: ToolSetup) -> Self {
        Self {
            setup,
            running: Mutex::default(),
            chosen: Mutex::default(),
            asked_for: Mutex::default(),
            for_task: Mutex::default(),
        }
    }

    pub fn running(&self) -> Vec<Arc<Extension>> {
        lock(&self.running).clone()
    }

    /// Asks each extension for its tools. One that fails costs only its own.
    pub fn toolset(&self, profile: Profile, cancel: &Cancel) -> Result<Toolset> {
        let mut extensions = self.running();
        extensions.extend(lock(&self.for_task).clone());
        let asked_for = lock(&self.asked_for).clone();
        Toolset::gather(&self.setup, extensions, profile, &asked_for, cancel)
    }

    /// Notes that the user or a recipe wants this extension in particular.
    pub fn note_asked_for(&self, config: &ExtensionConfig) {
        lock(&self.asked_for).push(config.key());
    }

    pub fn offer_for_task(&self, extension: Option<Extension>) {
        *lock(&self.for_task) = extension.map(Arc::new);
        self.tools_changed();
    }

    pub fn chosen(&self) -> Vec<ExtensionConfig> {
        lock(&self.chosen).clone()
    }

    /// The Docker container in which builtins and stdio servers run, if there is one.
    pub fn container(&self) -> Option<&str> {
        self.setup.container.as_deref()
    }

    /// Notes the session's choice, so that a resumed session tries the same again.
    pub fn choose(&self, config: &ExtensionConfig) {
        let mut chosen = lock(&self.chosen);
        match chosen.iter_mut().find(|old| old.key() == config.key()) {
            Some(old) => old.clone_from(config),
            None => chosen.push(config.clone()),
        }
    }

    /// Starts `configs`, each in place of any running one with its key, and gives the errors of those that failed.
    pub fn start(&self, configs: &[ExtensionConfig], cancel: &Cancel) -> Vec<(String, Error)> {
        // A session can do without a server that it has only because the user's config lists it.
        let is_in_config = |config: &ExtensionConfig| {
            config.kind != ExtensionKind::Builtin && self.setup.settings.extensions().contains(config)
        };
        let optional: Vec<_> = self.chosen().into_iter().filter(is_in_config).collect();
        let failures = self.launch(configs, &optional, cancel);
        let has_started = |config: &&ExtensionConfig| failures.iter().all(|(key, _)| *key != config.key());
        for config in configs.iter().filter(has_started) {
            self.choose(config);
        }
        failures
    }

    /// As [`start`](Self::start), for this run of the session only.
    pub fn start_unstored(&self, configs: &[ExtensionConfig], cancel: &Cancel) -> Vec<(String, Error)> {
        self.launch(configs, configs, cancel)
    }

    /// Starts an MCP server, waits for any sign-in, and stops it again. It gives the names of its tools.
    pub fn try_server(&self, config: &ExtensionConfig, cancel: &Cancel) -> Result<Vec<String>> {
        mcp::trial::run(&self.setup, &admit(&self.setup, config)?, cancel)
    }

    /// Waits only briefly for those that are `optional`.
    fn launch(
        &self,
        configs: &[ExtensionConfig],
        optional: &[ExtensionConfig],
        cancel: &Cancel,
    ) -> Vec<(String, Error)> {
        let mut failures = Vec::new();
        // Servers start side by side, as none is waited for until all are under way.
        let opened: Vec<_> = configs.iter().map(|config| open(&self.setup, config, cancel)).collect();
        for (config, extension) in configs.iter().zip(opened) {
            let started = extension.and_then(|extension| {
                if !optional.contains(config) {
                    extension.backend.insist(extension.timeout(&self.setup.settings)?, cancel)?;
                }
                extension.backend.ready(cancel).map(|()| extension)
            });
            match started {
                Ok(extension) => self.insert(extension),
                Err(error) => failures.push((config.key(), error)),
            }
        }
        failures
    }

    /// Stops an extension once the calls under way have ended. False if none has this key.
    pub fn remove(&self, key: &str) -> bool {
        let removed: Vec<_> = lock(&self.running).extract_if(.., |extension| extension.config.key() == key).collect();
        lock(&self.chosen).retain(|config| config.key() != key);
        self.tools_changed();
        !removed.is_empty()
    }

    pub fn clear(&self) {
        let _running = std::mem::take(&mut *lock(&self.running));
    }

    /// Has the tools listed again before the next request.
    pub fn tools_changed(&self) {
        self.setup.changed.store(true, Ordering::Release);
    }

    pub fn take_changed(&self) -> bool {
        self.setup.changed.swap(false, Ordering::Acquire)
    }

    pub fn insert(&self, extension: Extension) {
        let extension = Arc::new(extension);
        let mut running = lock(&self.running);
        let old = match running.iter_mut().find(|old| old.config.key() == extension.config.key()) {
            Some(slot) => Some(std::mem::replace(slot, extension)),
            None => {
                running.push(extension);
                None
            }
        };
        // Closing the old one calls its plugin, which may call back.
        drop((running, old));
        self.tools_changed();
    }
}

/// The config as it would run, if the policy allows that.
fn admit(setup: &ToolSetup, config: &ExtensionConfig) -> Result<ExtensionConfig> {
    let app = &setup.app;
    let policy = &setup.app.policy;
    // The policy judges the words that would run.
    let mended = mcp::mend(config, &setup.working_dir)?;
    policy.check_extension(&mended)?;
    policy.check_unlocked("extensions").or_else(|refusal| {
        configured(app, setup.settings.extensions()).contains(config).then_some(()).ok_or(refusal)
    })?;
    Ok(mended)
}

fn open(setup: &ToolSetup, config: &ExtensionConfig, cancel: &Cancel) -> Result<Extension> {
    let mended = admit(setup, config)?;
    for removed in setup.app.plugins.removed_tools().iter().filter(|removed| removed.extension == config.key()) {
        if config.available_tools.iter().any(|name| removed.is_called(name)) {
            setup.user.warn(format_args!("extension `{}`: available_tools: {removed}", config.key()));
        }
    }
    match config.kind {
        ExtensionKind::Builtin if setup.container.is_some() => container::open_builtin(setup, config, cancel),
        ExtensionKind::Builtin => plugin::open(setup, config, cancel),
        _ => mcp::open(setup, &mended),
    }
}

/// The extensions that a new session gets: the configured ones that are enabled,
/// after those that are on by default and that the configuration does not mention.
pub fn configured(app: &App, configs: &[ExtensionConfig]) -> Vec<ExtensionConfig> {
    let plugins = app.plugins.in_play();
    let offers = plugins.iter().flat_map(|plugin| &plugin.manifest.extensions);
    let unmentioned = offers.filter(|offer| offer.default_enabled && !configs.iter().any(|c| c.key() == offer.id));
    let enabled = configs.iter().filter(|config| config.enabled).cloned();
    let unmentioned = unmentioned.map(|offer| ExtensionConfig::builtin(&offer.id));
    unmentioned.filter(|config| app.policy.check_extension(config).is_ok()).chain(enabled).collect()
}

/// Says in the user's config whether new sessions get an extension: one that `settings` have, or else a plugin's.
pub fn set_default(app: &App, settings: &Settings, key: &str, enabled: bool) -> Result<()> {
    if settings.extensions().iter().any(|config| config.key() == key) {
        edit::enable_extension(app, key, enabled)
    } else {
        edit::add_extension(app, &ExtensionConfig { enabled, ..ExtensionConfig::builtin(key) })
    }
}
