//! Signing in to a provider and out of it.

use std::sync::Arc;

use brant_agent::Scope;
use brant_automation::FEATURES;
use brant_base::sync::lock;
use brant_providers::{Entries, Provider, Trial};
use brant_sdk::Result;
use serde_json::{Value, json};

use super::consent::check_moves_no_secret;
use crate::Server;
use crate::custom_methods::caller::{Caller, WhileConnected};
use crate::custom_methods::settings::in_folder;
use crate::request::Request;

/// Takes a trial. Gives nothing, once the user has signed in. Meanwhile it sends `_agent/sign_in` and its end.
pub fn login(server: &Server, request: &Request) -> Result<Value> {
    let WhileConnected(cancel) = &WhileConnected::of(server, request);
    std::mem::replace(&mut *lock(&server.login), cancel.clone()).cancel();
    with_scope(server, request, |scope, provider| scope.login(provider, None, cancel)).map(|()| Value::Null)
}

/// Calls off the `login` under way, as another `login` does. Gives nothing.
pub fn cancel_login(server: &Server, _: &Request) -> Result<Value> {
    lock(&server.login).cancel();
    Ok(Value::Null)
}

/// Takes `provider`. Gives `wasSignedIn`.
pub fn logout(server: &Server, request: &Request) -> Result<Value> {
    let was_signed_in = with_scope(server, request, |scope, provider| scope.logout(provider, &server.cancel))?;
    Ok(json!({"wasSignedIn": was_signed_in}))
}

fn with_scope<T>(
    server: &Server,
    request: &Request,
    work: impl FnOnce(&Arc<Scope>, &Provider) -> Result<T>,
) -> Result<T> {
    let id = request.text("provider")?;
    let app = brant_providers::app_for_sign_in(&server.app, id);
    let settings = in_folder(&app, request)?;
    let provider = brant_providers::find(&app, &settings, id)?;
    let trial = Trial::new(&app, settings, provider, request.get::<Option<Entries>>("values")?.unwrap_or_default())?;
    check_moves_no_secret(server, request, &trial)?;
    let scope = FEATURES.scope(&app, trial.settings, std::env::current_dir()?, Caller::of(server, request))?;
    let outcome = work(&scope, &trial.provider);
    scope.close();
    outcome
}
