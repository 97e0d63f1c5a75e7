//! Signing in to a provider and out of it, because the user asks for that.

use std::sync::Arc;

use brant_base::Cancel;
use brant_loader::optional;
use brant_providers::Provider;
use brant_sdk::provider::{Login, Logout};
use brant_sdk::sign_in::Flow;
use brant_sdk::{Error, Result};
use brant_sign_in::Occasion;

use super::Scope;
use super::sign_in::SignIn;

impl Scope {
    /// Signs the user in anew, by `flow` if they have chosen one.
    pub fn login(self: &Arc<Self>, provider: &Provider, flow: Option<Flow>, cancel: &Cancel) -> Result<()> {
        provider.check_policy(&self.app, &self.settings, "")?;
        if !provider.signs_in() {
            return Err(self.has_no_sign_in(provider));
        }
        if provider.info.signs_in {
            self.open_tried_provider(provider, cancel)?.call(&Login { flow }, cancel)?;
            self.user.trail.sign_in(&provider.info.id);
            return Ok(());
        }
        let sign_in = self.sign_in(provider);
        let mut client = sign_in.client(self, None)?;
        client.flow = flow.or(client.flow);
        sign_in.account.login(&client, Occasion::Login, cancel)
    }

    /// Removes the provider's credentials, even if its server cannot be told. False if there were none.
    pub fn logout(self: &Arc<Self>, provider: &Provider, cancel: &Cancel) -> Result<bool> {
        let sign_in = self.sign_in(provider);
        if self.app.secrets.credentials_of(&sign_in.account.store.owner)?.is_empty() {
            return Ok(false);
        }
        self.user.trail.sign_out(&provider.info.id);
        if provider.info.signs_in {
            let told = self.open_tried_provider(provider, cancel).and_then(|it| optional(it.call(&Logout {}, cancel)));
            if let Err(error) = told {
                self.warn(format_args!("the server of {} may not know of this: {error}", provider.info.id));
            }
        }
        // If the server needs a secret that is no longer set, the revocation says so.
        let client_secret = sign_in.client(self, None).map(|client| client.client_secret).unwrap_or_default();
        sign_in.account.logout(client_secret, cancel).map(|()| true)
    }

    fn sign_in(&self, Provider { plugin, info, .. }: &Provider) -> SignIn {
        SignIn::new(self, plugin, &info.id, &info.config, &info.keys)
    }

    fn has_no_sign_in(&self, provider: &Provider) -> Error {
        let command = &self.app.brand.name;
        let key = provider.info.keys.iter().find(|key| key.secret);
        let fix = key.map(|key| format!("; store its key with `{command} secret set {}`", key.name));
        Error::invalid(format_args!("`{}` has no sign-in{}", provider.info.id, fix.unwrap_or_default()))
    }
}
