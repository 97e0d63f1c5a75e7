//! Opening the plugins of one session.

use std::sync::{Arc, Weak};

use brant_base::{Cancel, files};
use brant_config::bundles::Bundles;
use brant_config::settings::Kind;
use brant_context::Opener;
use brant_loader::{Instance, Plugin, Services};
use brant_middleware::Offer;
use brant_providers::Provider;
use brant_sdk::manifest::{Setting, Switches};
use brant_sdk::middleware::Placement;
use brant_sdk::{Context, Error, Open, Result, guard, provider};
use serde_json::Value;

use super::Scope;
use super::services::SessionServices;

/// Weak, as the scope owns the parts that hold this.
pub(super) struct ScopeOpener(pub Weak<Scope>);

impl Opener for ScopeOpener {
    /// It also records which build has served the session.
    fn open(
        &self,
        plugin: &Arc<Plugin>,
        (interface, id): (&str, &str),
        config: Value,
        keys: &[Setting],
        cancel: &Cancel,
    ) -> Result<Instance> {
        let scope = self.0.upgrade().ok_or_else(Error::cancelled)?;
        // The trail records its own plugin's load. Its subcommand must work when nothing more can be recorded.
        if !plugin.keeps_audit() {
            scope.user.trail.plugin_load(plugin, (interface, id))?;
        }
        let open = Open {
            interface: interface.into(),
            id: id.into(),
            session_id: scope.state.session_id.clone().unwrap_or_default(),
            working_dir: scope.working_dir.clone(),
            config,
        };
        let services = SessionServices::new(&scope, plugin.clone(), &open, keys)?;
        let instance = plugin.open(&open, Arc::new(services), cancel).context(format_args!("cannot start `{id}`"))?;
        if let Some((store, session)) = scope.state.stored()? {
            store.record_plugin(session, &plugin.manifest.name, &plugin.manifest.version, plugin.hash()?)?;
        }
        Ok(instance)
    }
}

impl Scope {
    /// Opens one of a plugin's offers, an interface and an id, with this session's services.
    pub fn open(&self, plugin: &Arc<Plugin>, offer: (&str, &str), cancel: &Cancel) -> Result<Instance> {
        let audit_setup = if plugin.keeps_audit() { self.app.policy.audit_setup(&self.settings)? } else { None };
        self.opener.open(plugin, offer, serde_json::to_value(audit_setup)?, &[], cancel)
    }

    /// Opens a provider by itself, with no retries, and with what `wrap` makes of its services.
    pub fn open_wrapped(
        self: &Arc<Self>,
        provider: &Provider,
        wrap: impl FnOnce(Box<dyn Services>) -> Arc<dyn Services>,
        cancel: &Cancel,
    ) -> Result<Instance> {
        self.user.trail.plugin_load(&provider.plugin, (provider::INTERFACE, &provider.info.id))?;
        let open = Open {
            interface: provider::INTERFACE.into(),
            id: provider.info.id.clone(),
            session_id: self.state.session_id.clone().unwrap_or_default(),
            working_dir: self.working_dir.clone(),
            config: provider.info.config.clone(),
        };
        let services = SessionServices::new(self, provider.plugin.clone(), &open, &provider.info.keys)?;
        provider
            .plugin
            .open(&open, wrap(Box::new(services)), cancel)
            .context(format_args!("cannot start `{}`", open.id))
    }

    /// Opens the guards and the middleware that are switched on, and says which middleware is new or gone.
    /// A guard that cannot start stops the session, as it would go unheard. A job has its parent's guards.
    pub(crate) fn open_guards_and_middleware(&self, cancel: &Cancel) -> Result<Vec<String>> {
        let bundles = self.bundles()?;
        if let Some(lapse) = bundles.lapse {
            return Err(lapse);
        }
        // First, as a guard may ask a model as soon as it is open.
        let changed = self.open_middleware(&bundles, cancel)?;
        if self.parent.is_none() {
            self.open_guards(&bundles, cancel)?;
        }
        self.middleware.start(cancel)?;
        Ok(changed)
    }

    pub(super) fn open_middleware(&self, bundles: &Bundles, cancel: &Cancel) -> Result<Vec<String>> {
        let root = self.root();
        let placement = Placement {
            is_subagent: self.parent.is_some(),
            root_session_id: root.state.session_id.clone().unwrap_or_default(),
            root_dir: root.working_dir.clone(),
        };
        self.middleware.set(self.middleware_offers(bundles)?, &placement, cancel)
    }

    /// Those of the session that the user started, wherever a job works.
    pub(super) fn bundles(&self) -> Result<Bundles> {
        Bundles::find(&self.app, &self.settings, &self.root().working_dir)
    }

    fn open_guards(&self, bundles: &Bundles, cancel: &Cancel) -> Result<()> {
        for warning in &bundles.warnings {
            self.warn(warning);
        }
        let mut guards = Vec::new();
        for plugin in self.app.plugins.in_play() {
            let judges = plugin.manifest.guards.iter().filter(|offer| !offer.keeps_audit);
            for offer in judges.filter(|offer| self.is_on(&offer.when, bundles)) {
                guards.push((offer.id.clone(), self.open(&plugin, (guard::INTERFACE, &offer.id), cancel)?));
            }
        }
        self.gate.set_guards(guards, cancel);
        Ok(())
    }

    fn middleware_offers(&self, bundles: &Bundles) -> Result<Vec<Offer>> {
        let mut offers = Vec::new();
        for plugin in self.app.plugins.in_play() {
            for info in plugin.manifest.middleware.iter().filter(|info| self.is_on(&info.when, bundles)) {
                offers.push(Offer { plugin: plugin.clone(), info: info.clone() });
            }
        }
        for id in self.settings.gathered("REQUIRED_MIDDLEWARE") {
            let Some(offer) = offers.iter_mut().find(|offer| offer.info.id == id) else {
                return Err(Error::denied(format_args!(
                    "the middleware `{id}` is in required_middleware, but is not installed or not switched on; see `{} plugin list`",
                    self.app.brand.name
                )));
            };
            offer.info.required = true;
        }
        let disabled = self.settings.gathered("DISABLED_MIDDLEWARE");
        offers.retain(|offer| offer.info.required || !disabled.contains(&offer.info.id));
        Ok(offers)
    }

    fn is_on(&self, when: &Switches, bundles: &Bundles) -> bool {
        // A mistyped value counts as on: the plugin then names the mistake.
        let is_set = |value: String| Kind::Switch.check(&value.into()).is_ok_and(|switch| switch == true);
        let in_config =
            |file: &String| self.app.paths.all_folders().any(|folders| !files::is_absent(&folders.config.join(file)));
        *when == Switches::default()
            || when.settings.iter().any(|name| self.settings.text(name).is_some_and(is_set))
            || when.config_files.iter().any(in_config)
            || (when.hooks && bundles.enabled.iter().any(|bundle| bundle.hooks.is_some()))
    }
}
