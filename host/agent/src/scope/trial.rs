//! Opening a provider with secrets that are being tried. That one instance gets them, and no other plugin.

use std::sync::Arc;

use brant_base::Cancel;
use brant_config::secrets::Changes;
use brant_context::Opener;
use brant_loader::{Instance, Plugin, Served, ServiceCall, Services};
use brant_os::process::Launcher;
use brant_providers::{Model, ModelSetup, Provider};
use brant_sdk::Result;
use brant_sdk::manifest::Setting;
use brant_sdk::service::{GetSecret, Lookup};
use brant_sdk::wire::Method;
use serde_json::Value;

use super::Scope;

impl Scope {
    pub(super) fn open_tried_provider(self: &Arc<Self>, provider: &Provider, cancel: &Cancel) -> Result<Instance> {
        let secrets = self.settings.tried_secrets().clone();
        self.open_wrapped(provider, |services| Arc::new(WithTriedSecrets { services, secrets }), cancel)
    }

    pub(crate) fn open_tried_model(
        self: &Arc<Self>,
        provider: &Provider,
        name: &str,
        cancel: &Cancel,
    ) -> Result<Model> {
        let Self { app, settings, user, ledger, state, .. } = &**self;
        let opener = &TrialOpener { scope: self, provider };
        Model::open(&ModelSetup { app, settings, user, ledger, state, opener }, provider.clone(), name, cancel)
    }
}

/// A model opens nothing but its provider.
struct TrialOpener<'a> {
    scope: &'a Arc<Scope>,
    provider: &'a Provider,
}

impl Opener for TrialOpener<'_> {
    fn open(&self, _: &Arc<Plugin>, _: (&str, &str), _: Value, _: &[Setting], cancel: &Cancel) -> Result<Instance> {
        self.scope.open_tried_provider(self.provider, cancel)
    }
}

struct WithTriedSecrets {
    services: Box<dyn Services>,
    /// All are among the provider's own keys.
    secrets: Changes,
}

impl Services for WithTriedSecrets {
    fn serve(&self, call: &ServiceCall<'_>) -> Result<Served> {
        if call.method == GetSecret::NAME
            && let Ok(GetSecret { name }) = serde_json::from_str(call.params.get())
            && let Some(value) = self.secrets.get(&name)
        {
            return call.answer(|_: GetSecret| Ok(Lookup { value: value.clone() }));
        }
        self.services.serve(call)
    }

    fn sandbox(&self) -> Option<Launcher> {
        self.services.sandbox()
    }

    fn take_failed_request(&self) -> Option<String> {
        self.services.take_failed_request()
    }
}
