//! What every session of one process shares.

use std::sync::Arc;

use crate::Result;
use crate::brand::Brand;
use crate::http::Http;
use crate::paths::Paths;
use crate::plugin::{self, Catalogue};
use crate::policy::Policy;
use crate::secrets::Secrets;
use crate::session::LazyStore;
use crate::session::Store;

/// The product as installed on this machine.
pub struct App {
    pub brand: Brand,
    pub paths: Paths,
    pub policy: Policy,
    pub secrets: Secrets,
    sessions: LazyStore,
    pub plugins: Catalogue,
    pub http: Http,
    setup: plugin::Setup,
}

impl App {
    /// Finds the brand and its folders. Whatever costs time is put off until it is used.
    pub fn load(setup: plugin::Setup) -> Result<Arc<Self>> {
        let brand = Brand::load()?;
        let paths = Paths::find(&brand)?;
        let policy = Policy::load(&brand, &paths)?;
        let plugins = Catalogue::new(setup.clone(), &brand, &paths, &policy);
        let secrets = Secrets::new(&brand, &paths, &policy);
        Ok(Arc::new(Self {
            http: Http::new(&brand),
            brand,
            paths,
            policy,
            secrets,
            plugins,
            setup,
            sessions: LazyStore::default(),
        }))
    }

    /// The same product, with its policy, secrets and plugins read anew.
    pub(crate) fn reload(&self) -> Result<Arc<Self>> {
        Self::load(self.setup.clone())
    }

    /// The stored sessions. The database is opened on first use.
    pub fn sessions(&self) -> Result<&Store> {
        self.sessions.get(&self.paths.own.data.join("sessions"))
    }
}
