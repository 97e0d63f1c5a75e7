//! A model besides the session's, kept open for the plugin that asked for it.

use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_providers::Model;
use brant_sdk::Result;
use brant_sdk::service::AskOtherModel;

use crate::Scope;

#[derive(Default)]
pub struct OtherModel(Mutex<Option<Arc<Model>>>);

impl OtherModel {
    pub fn open(&self, scope: &Arc<Scope>, request: &AskOtherModel, cancel: &Cancel) -> Result<Arc<Model>> {
        let own = scope.model().ok();
        let provider = request.provider.as_deref();
        let name = request.model.as_deref();
        let (provider, name) =
            brant_providers::choose(&scope.app, &scope.settings, provider, name, own.as_ref().map(|it| &it.id))?;
        let kept = lock(&self.0).clone();
        let model =
            match own.into_iter().chain(kept).find(|it| it.id.provider == provider.info.id && it.id.model == name) {
                Some(model) => model,
                None => {
                    let model = Arc::new(scope.open_model(provider, &name, cancel)?);
                    let _old = lock(&self.0).replace(model.clone());
                    model
                }
            };
        Ok(model)
    }
}
