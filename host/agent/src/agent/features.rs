//! What the layers above the loop add to every session.

use std::sync::Arc;

use brant_base::Cancel;
use brant_context::{App, Frontend};
use brant_loader::{Served, ServiceCall};
use brant_providers::{Model, Trial};
use brant_sdk::Result;
use brant_store::session::Session;

use super::Options;
use super::options::Source;
use crate::Scope;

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
    /// The names of the provider's models that policy allows.
    pub fn list_models(
        &'static self,
        app: &Arc<App>,
        trial: &Trial,
        frontend: Arc<dyn Frontend>,
        cancel: &Cancel,
    ) -> Result<Vec<String>> {
        // No model is named, as policy may forbid the provider's usual one.
        let listed = self.with_tried_model(app, trial, "", frontend, cancel, |model| model.list(cancel))?;
        let names = listed.into_iter().map(|model| model.name);
        Ok(names.filter(|name| trial.check_model(app, name).is_ok()).collect())
    }

    /// Makes one small request, and says how it went.
    pub fn try_model(
        &'static self,
        app: &Arc<App>,
        trial: &Trial,
        model: &str,
        frontend: Arc<dyn Frontend>,
        cancel: &Cancel,
    ) -> Result<String> {
        self.with_tried_model(app, trial, model, frontend, cancel, |model| model.test_connection(cancel))
    }

    fn with_tried_model<T>(
        &'static self,
        app: &Arc<App>,
        trial: &Trial,
        model: &str,
        frontend: Arc<dyn Frontend>,
        cancel: &Cancel,
        work: impl FnOnce(&Model) -> Result<T>,
    ) -> Result<T> {
        let scope = self.scope_without_retries(app, &trial.settings, frontend)?;
        work(&scope.open_tried_model(&trial.provider, model, cancel)?)
    }
}
