//! What the layers above the loop add to every session.

use std::path::PathBuf;
use std::sync::Arc;

use brant_config::settings::Settings;
use brant_context::{App, Frontend};
use brant_loader::{Served, ServiceCall};
use brant_sdk::Result;
use brant_store::session::Session;

use super::Options;
use super::jobs::{Source, Subagents};
use crate::Scope;
use crate::scope::{ScopeSetup, ServiceGroup};

/// Answers a request of a plugin, which is trusted or not.
type Serve = fn(&Scope, bool, &ServiceCall<'_>) -> Result<Served>;
/// Adds to the options of a resumed session what it was given before, and gives a warning for what cannot be had.
type Recall = fn(&Arc<App>, &Session, &mut Options) -> Result<Vec<String>>;

pub struct Features {
    /// Further groups of services, by name.
    pub services: &'static [(&'static str, Serve)],
    /// The tasks that the model can delegate in a session that has none of its own.
    pub library: fn(&Scope) -> Vec<Arc<dyn Source>>,
    pub recall: Recall,
}

impl Features {
    /// A scope for opening plugins outside any session.
    pub fn scope(
        &'static self,
        app: &Arc<App>,
        settings: Settings,
        working_dir: PathBuf,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Arc<Scope>> {
        let more_services = self.service_groups(Arc::new(Subagents::new(self)));
        Scope::new(ScopeSetup {
            app,
            parent: None,
            settings,
            working_dir,
            session_id: None,
            container: None,
            frontend,
            more_services,
        })
    }

    pub(super) fn service_groups(&self, subagents: Arc<Subagents>) -> Vec<ServiceGroup> {
        let mut groups = vec![ServiceGroup {
            name: "agent",
            serve: Box::new(move |scope, is_trusted, call| subagents.serve(scope, is_trusted, call)),
        }];
        for &(name, serve) in self.services {
            groups.push(ServiceGroup {
                name,
                serve: Box::new(move |scope, is_trusted, call| serve(scope, is_trusted, call)),
            });
        }
        groups
    }
}
