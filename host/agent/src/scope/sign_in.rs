//! The `sign_in` services of one provider.

use std::sync::Arc;

use brant_config::secrets::Owner;
use brant_loader::{CallUnderWay, Plugin, Served, ServiceCall};
use brant_sdk::endpoint::{Definition, variables};
use brant_sdk::manifest::Setting;
use brant_sdk::provider::{ChatRequest, Login};
use brant_sdk::service::Lookup;
use brant_sdk::sign_in::{
    AccessToken, GetCredential, GetToken, LockCredentials, OAuthClient, ShowSignIn, SignInWithOAuth, StoreCredential,
    UnlockCredentials,
};
use brant_sdk::wire::{Empty, Method};
use brant_sdk::{Error, ErrorKind, Result};
use brant_sign_in::{Account, Occasion, Store};
use serde_json::{Value, json};

use crate::Scope;

/// The sign-in of one provider's instance.
pub(super) struct SignIn {
    pub account: Account,
    /// What `oauth` holds in the provider's `config`.
    described_client: Value,
    keys: Vec<Setting>,
}

impl SignIn {
    /// `keys` are the settings and secrets that the provider may read.
    pub fn new(scope: &Scope, plugin: &Plugin, id: &str, config: &Value, keys: &[Setting]) -> Self {
        let keys = [keys, &plugin.manifest.settings].concat();
        let check = plugin.address_check(|name| scope.declared_setting(&keys, name)?.value);
        let owner = Owner { plugin: plugin.data_name().into(), provider: id.into() };
        let store = Store { app: scope.app.clone(), owner };
        let account = Account::new(store, scope.user.clone(), scope.launcher.clone().sandboxed(None), check);
        Self { account, described_client: config["oauth"].clone(), keys }
    }

    pub fn serve(&self, scope: Arc<Scope>, call: &ServiceCall<'_>) -> Result<Served> {
        let account = &self.account;
        let occasion = match call.during.map(|during| during.method) {
            Some(Login::NAME) => Occasion::Login,
            Some(ChatRequest::NAME) => Occasion::Chat,
            _ => Occasion::Other,
        };
        match call.method {
            GetToken::NAME => call.answer(|GetToken { client, refused }| {
                check_holds_no_lock(call)?;
                let client = self.client(&scope, client)?;
                // A long wait for the user must not keep the session alive.
                drop(scope);
                Ok(AccessToken { token: account.token(&client, refused.as_deref(), occasion, call.cancel)? })
            }),
            SignInWithOAuth::NAME => call.answer(|SignInWithOAuth { client }| {
                check_holds_no_lock(call)?;
                let client = self.client(&scope, Some(client))?;
                drop(scope);
                account.login(&client, occasion, call.cancel).map(|()| Empty {})
            }),
            ShowSignIn::NAME => call.answer(|request: ShowSignIn| {
                let during = running_call(call)?;
                during.end_user_wait();
                let (time, shown) = account.show(&request, occasion)?;
                during.begin_user_wait(time, shown);
                Ok(Empty {})
            }),
            GetCredential::NAME => {
                call.answer(|GetCredential { name }| Ok(Lookup { value: account.store.get(&name)? }))
            }
            StoreCredential::NAME => call.answer(|StoreCredential { name, value }| {
                let notice = account.store.set(&name, value.as_deref())?;
                if let Some(during) = call.during.filter(|_| value.is_some()) {
                    // `login` records its own.
                    if during.waits_for_user() && occasion != Occasion::Login {
                        scope.user.trail.sign_in(&account.store.owner.provider);
                    }
                    during.end_user_wait();
                }
                if let Some(notice) = notice {
                    scope.warn(notice);
                }
                Ok(Empty {})
            }),
            LockCredentials::NAME => call.answer(|LockCredentials {}| {
                check_holds_no_lock(call)?;
                running_call(call)?.keep_lock(Some(account.store.lock(call.cancel)?));
                Ok(Empty {})
            }),
            UnlockCredentials::NAME => call.answer(|UnlockCredentials {}| {
                running_call(call)?.keep_lock(None);
                Ok(Empty {})
            }),
            unknown => Err(Error::unsupported(unknown)),
        }
    }

    /// The client that is `given`, or else the one in the provider's `config`, with each `${NAME}` filled in.
    pub fn client(&self, scope: &Scope, given: Option<OAuthClient>) -> Result<OAuthClient> {
        let client = match given {
            Some(client) => Some(client),
            None => Definition::read(&json!({"oauth": self.described_client}))?.oauth,
        };
        let mut client = client.ok_or_else(|| Error::invalid("the provider's `config` has no `oauth`"))?;
        for text in client.texts_mut() {
            for name in variables(&text.clone()) {
                *text = text.replace(&format!("${{{name}}}"), self.value(scope, name)?.trim());
            }
        }
        if client.client_id.is_empty() || (client.issuer.is_empty() && client.token_url.is_empty()) {
            return Err(Error::invalid("`oauth` needs a `client_id`, and an `issuer` or a `token_url`"));
        }
        scope.app.secrets.mask("client_secret", &client.client_secret);
        Ok(client)
    }

    fn value(&self, scope: &Scope, name: &str) -> Result<String> {
        let (value, fix) = match scope.declared_setting(&self.keys, name) {
            Some(setting) => (setting.value, format!("config set {name} VALUE")),
            None if self.keys.iter().any(|key| key.name == name && key.secret) => {
                let tried = scope.settings.tried_secrets().get(name).cloned();
                (tried.map_or_else(|| scope.app.secrets.get(name), Ok)?, format!("secret set {name}"))
            }
            None => return Err(Error::denied(format_args!("`oauth` uses {name}, which the provider's `keys` lack"))),
        };
        value.filter(|value| !value.trim().is_empty()).ok_or_else(|| {
            let command = &scope.app.brand.name;
            Error::new(ErrorKind::Auth, format_args!("signing in needs {name}; export it, or run `{command} {fix}`"))
        })
    }
}

fn running_call<'a>(call: &ServiceCall<'a>) -> Result<&'a CallUnderWay> {
    call.during.ok_or_else(|| Error::invalid(format_args!("`{}` must name the call that it serves", call.method)))
}

/// The call would wait for itself.
fn check_holds_no_lock(call: &ServiceCall<'_>) -> Result<()> {
    if call.during.is_some_and(CallUnderWay::has_lock) {
        return Err(Error::invalid(format_args!("`{}` cannot be used while the credentials are locked", call.method)));
    }
    Ok(())
}
