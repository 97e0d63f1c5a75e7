//! The plugin that keeps the audit trail of a session and its jobs, opened as the policy in force demands.

use std::sync::{Arc, Mutex, OnceLock};

use brant_base::Cancel;
use brant_base::http::Roots;
use brant_base::sync::lock;
use brant_config::settings::Settings;
use brant_loader::{Instance, Plugin};
use brant_sdk::audit::Setup;
use brant_sdk::guard::{self, Observation};
use brant_sdk::{Error, Result};

use crate::{App, Opener};

pub struct Keeper {
    app: Arc<App>,
    settings: Settings,
    pub opener: OnceLock<Arc<dyn Opener>>,
    current: Mutex<Current>,
}

#[derive(Default)]
struct Current {
    /// How often the policy had changed when it was last looked at.
    policy_changes: Option<usize>,
    open: Option<Arc<OpenKeeper>>,
}

pub struct OpenKeeper {
    pub instance: Instance,
    pub plugin: Arc<Plugin>,
    setup: Setup,
    roots: Roots,
}

impl Keeper {
    pub fn new(app: &Arc<App>, settings: &Settings) -> Self {
        Self { app: app.clone(), settings: settings.clone(), opener: OnceLock::new(), current: Mutex::default() }
    }

    /// None if no trail is kept. `greet` is given an instance that has just been opened.
    pub fn get(&self, greet: impl FnOnce(&OpenKeeper) -> Result<()>) -> Result<Option<Arc<OpenKeeper>>> {
        let mut current = lock(&self.current);
        let policy_changes = Some(self.app.policy.changes());
        if current.policy_changes == policy_changes {
            return Ok(current.open.clone());
        }
        let roots = self.app.policy.audit_roots();
        match self.app.policy.audit_setup(&self.settings)? {
            None => current.open = None,
            Some(setup) if current.open.as_ref().is_some_and(|open| open.setup == setup && open.roots == roots) => {}
            Some(setup) => {
                // The old one sends what it can first, so that a new collector gets only the rest.
                current.open = None;
                let open = self.open(setup, roots)?;
                greet(&open)?;
                current.open = Some(Arc::new(open));
            }
        }
        current.policy_changes = policy_changes;
        Ok(current.open.clone())
    }

    pub fn close(&self) {
        let _dropped_unlocked = std::mem::take(&mut *lock(&self.current));
    }

    fn open(&self, setup: Setup, roots: Roots) -> Result<OpenKeeper> {
        let plugin = self.app.plugins.audit_keeper().ok_or_else(|| self.missing())?;
        let offer = plugin.manifest.guards.iter().find(|offer| offer.keeps_audit).ok_or_else(|| self.missing())?;
        for (name, value) in setup.collectors.iter().flat_map(|collector| &collector.headers) {
            self.app.secrets.mask_if_secret(name, value);
        }
        let opener = self.opener.get().ok_or_else(Error::cancelled)?;
        let config = serde_json::to_value(&setup)?;
        let instance = opener.open(&plugin, (guard::INTERFACE, &offer.id), config, &[], &Cancel::new())?;
        Ok(OpenKeeper { instance, plugin, setup, roots })
    }

    fn missing(&self) -> Error {
        match self.app.policy.audit_demander() {
            Some(part) => part.refusal("audit", "working without the plugin `audit`, which this program lacks,"),
            None => Error::denied("this program lacks the plugin `audit`; unset audit_endpoint"),
        }
    }
}

impl OpenKeeper {
    pub fn wants_contents(&self) -> bool {
        self.setup.collectors.iter().any(|collector| collector.contents)
    }
}

impl Drop for OpenKeeper {
    fn drop(&mut self) {
        // What it cannot send now stays on disk.
        let _ = self.instance.call(&Observation::of("session_end"), &Cancel::new());
    }
}
