//! What every session of one process shares.

use std::path::PathBuf;
use std::sync::{Arc, Once};

use brant_base::http::Http;
use brant_config::Config;
use brant_config::brand::{Brand, serves_engine};
use brant_config::paths::Paths;
use brant_config::policy::Policy;
use brant_config::secrets::Secrets;
use brant_config::settings::Settings;
use brant_loader::{Catalogue, Plugin, Setup, Source};
use brant_sdk::{Error, Result};
use brant_store::session::{LazyStore, Store};

/// The product as installed on this machine.
pub struct App {
    config: Config,
    pub secrets: Arc<Secrets>,
    sessions: LazyStore,
    pub plugins: Arc<Catalogue>,
    pub http: Http,
    setup: Setup,
    warmed: Once,
}

impl std::ops::Deref for App {
    type Target = Config;

    fn deref(&self) -> &Config {
        &self.config
    }
}

impl App {
    /// Finds the brand and its folders. Whatever costs time is put off until it is used.
    pub fn load(setup: Setup) -> Result<Arc<Self>> {
        let brand = Brand::load()?;
        let paths = Paths::find(&brand)?;
        let policy = Policy::load(&brand, &paths)?;
        let plugins = Arc::new(Catalogue::new(setup.clone(), &brand, &paths, &policy));
        let catalogue = plugins.clone();
        let plugin_settings = Box::new(move || catalogue.setting_names());
        let secrets = Arc::new(Secrets::new(&brand, &paths, &policy));
        let known_secrets = secrets.clone();
        let mask = Arc::new(move |text: &str| known_secrets.redact(text).into_owned());
        Ok(Arc::new(Self {
            http: Http::new(format!("{}/{}", brand.name, brand.version), mask),
            config: Config { brand, paths, policy, plugin_settings },
            secrets,
            plugins,
            setup,
            sessions: LazyStore::default(),
            warmed: Once::new(),
        }))
    }

    /// The same product, with its policy, secrets and plugins read anew.
    pub fn reload(&self) -> Result<Arc<Self>> {
        Self::load(self.setup.clone())
    }

    /// The same product for signing in to the brand or out of it. The live policy goes by who has signed in, so it must
    /// not stand in the way of that.
    pub fn for_sign_in(&self) -> Arc<Self> {
        let catalogue = self.plugins.clone();
        let config = Config {
            brand: self.brand.clone(),
            paths: self.paths.clone(),
            policy: self.policy.with_only_audit_of_live(&self.brand),
            plugin_settings: Box::new(move || catalogue.setting_names()),
        };
        Arc::new(Self {
            config,
            secrets: self.secrets.clone(),
            sessions: LazyStore::default(),
            plugins: self.plugins.clone(),
            http: self.http.clone(),
            setup: self.setup.clone(),
            warmed: Once::new(),
        })
    }

    /// Notes in the log file why a session did not start, or a turn failed.
    pub fn log_failure(&self, error: &brant_sdk::Error) {
        tracing::error!(message = ?self.secrets.redact(&error.message));
    }

    /// Takes up a change to the policies. It fails for as long as one cannot be read, or the live one allows no work.
    ///
    /// Only then does it wait for the live policy's server; otherwise that is asked in the background.
    pub fn refresh_policy(&self) -> Result<()> {
        self.reread_policy()?;
        let Some(live) = self.policy.live() else { return Ok(()) };
        if live.check().is_err() {
            let fetched = live.fetch(&self.http);
            self.reread_policy()?;
            live.check().map_err(|refusal| match fetched {
                Ok(()) => refusal,
                Err(cause) => {
                    Error::denied(format_args!("{refusal}: {cause}; check your network, or ask {}", live.contact))
                }
            })?;
        }
        live.keep_fresh(&self.http);
        Ok(())
    }

    /// The plugin that serves the brand's gateway. It gets the user's token, so it must be one that the brand vouches for.
    pub fn gateway_plugin(&self) -> Result<Arc<Plugin>> {
        let missing = || Error::not_found(format_args!("{} has no gateway", self.brand.name));
        let (gateway, _) = self.brand.gateway_definition().ok_or_else(missing)??;
        // Where the brand lists publishers, the catalogue holds no plugin of anyone else's.
        let has_publishers = self.brand.policy.publishers.is_some();
        let is_vouched_for = |plugin: &Plugin| has_publishers || plugin.source <= Source::Distribution;
        let mut serving =
            self.plugins.all().into_iter().filter(|plugin| serves_engine(&plugin.manifest, &gateway.engine));
        serving.find(|plugin| self.brand.sign_in.is_none() || is_vouched_for(plugin)).ok_or_else(|| {
            let name = &self.brand.name;
            Error::not_found(format_args!(
                "the plugin of {name}'s own that serves its gateway is replaced or turned off; see `{name} plugin list`"
            ))
        })
    }

    fn reread_policy(&self) -> Result<()> {
        if self.policy.refresh(&self.brand)? {
            self.plugins.reload();
        }
        Ok(())
    }

    /// Has another thread open what the first session will soon need. It creates no file, and leaves any failure for
    /// that session to meet.
    pub fn warm_up(self: &Arc<Self>, with_store: bool) {
        self.warmed.call_once(|| {
            let app = self.clone();
            let _ = std::thread::Builder::new().spawn(move || {
                if with_store && app.sessions_folder().join(brant_store::database::SESSIONS_FILE).exists() {
                    let _ = app.sessions();
                }
                brant_base::cancel::runtime();
                let _ = app.http.client();
            });
        });
    }

    /// Starts the log, if `settings` ask for one.
    pub fn start_log(&self, settings: &Settings) -> Result<()> {
        match settings.text("LOG_FILE") {
            Some(path) => brant_base::log::write_to(&brant_sdk::path::expand_home(path)),
            None => Ok(()),
        }
    }

    /// The stored sessions. The database is opened on first use.
    pub fn sessions(&self) -> Result<&Store> {
        self.sessions.get(&self.sessions_folder())
    }

    fn sessions_folder(&self) -> PathBuf {
        self.paths.own.data.join("sessions")
    }
}
