//! Setting a provider up. A *trial* is `provider`, `values?` by key, `cwd?` and `moveSecrets?`. Only `set` stores it,
//! though `login` stores its sign-in at once. A null value removes the stored one, and so does empty text unless the
//! key is a secret. A trial that would send a stored secret to a new address fails without `moveSecrets: true`.

mod consent;
mod listing;
mod sign_in;

use brant_automation::FEATURES;
use brant_base::sync::lock;
use brant_providers::{Entries, Trial};
use brant_sdk::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use self::consent::check_moves_no_secret;
use super::caller::{Caller, WhileConnected};
use super::settings::in_folder;
use super::{Method, Request, Server, Topic};

pub const METHODS: &[Method] = &[
    ("_agent/providers", listing::list, &[]),
    ("_agent/providers/needed", listing::needed, &[]),
    ("_agent/providers/review", review, &[]),
    ("_agent/providers/models", models, &[]),
    ("_agent/providers/test", test, &[]),
    ("_agent/providers/set", set, &[Topic::Settings]),
    ("_agent/providers/forget", forget, &[Topic::Settings]),
    ("_agent/providers/login", sign_in::login, &[Topic::Settings]),
    ("_agent/providers/login/cancel", sign_in::cancel_login, &[]),
    ("_agent/providers/logout", sign_in::logout, &[Topic::Settings]),
];

/// Says what the user should know before values are tried, and contacts no provider. Takes a trial, `model?`. Gives
/// `movedSecrets`, which would go to a new address, and `overridden`: `name`, `by`.
fn review(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    let trial = trial(server, request, request.get::<Option<Entries>>("values")?.unwrap_or_default())?;
    let model: Option<String> = request.get("model")?;
    let model = model.as_deref().map(str::trim);
    if let Some(model) = model {
        trial.check_model(app, model)?;
    }
    Ok(json!({"movedSecrets": trial.moved_secrets(app)?, "overridden": overridden(server, &trial, model)}))
}

/// Takes a trial. Gives the names of the `models` that policy allows.
fn models(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    let trial = confirmed_trial(server, request)?;
    let WhileConnected(cancel) = &WhileConnected::of(server, request);
    let listed = FEATURES.list_models(app, &trial, Caller::of(server, request), cancel);
    let names = match listed {
        Err(error) if error.kind == ErrorKind::Unsupported => Vec::new(),
        listed => listed?,
    };
    Ok(json!({"models": names}))
}

/// Takes a trial, `model`. Gives nothing, once the model has answered.
fn test(server: &Server, request: &Request) -> Result<Value> {
    let trial = confirmed_trial(server, request)?;
    let model = request.text("model")?.trim();
    trial.check_model(&server.app, model)?;
    try_model(server, request, &trial, model).map(|()| Value::Null)
}

/// Tries the model unless forced, then saves all or nothing as the default. Takes a trial, `model`, `force?`. Gives
/// `overridden`, `notice?`.
fn set(server: &Server, request: &Request) -> Result<Value> {
    let trial = confirmed_trial(server, request)?;
    let model = request.text("model")?.trim();
    trial.check_model(&server.app, model)?;
    if request.params["force"] != true {
        try_model(server, request, &trial, model)?;
    }
    store(server, &trial, Some(model))
}

/// Removes stored values. Takes `provider`, `keys`, `moveSecrets?`. Gives `overridden`, `notice?`.
fn forget(server: &Server, request: &Request) -> Result<Value> {
    let removals = request.get::<Vec<String>>("keys")?.into_iter().map(|name| (name, None));
    let trial = trial(server, request, removals.collect())?;
    check_moves_no_secret(server, request, &trial)?;
    store(server, &trial, None)
}

fn try_model(server: &Server, request: &Request, trial: &Trial, model: &str) -> Result<()> {
    let WhileConnected(cancel) = &WhileConnected::of(server, request);
    FEATURES.try_model(&server.app, trial, model, Caller::of(server, request), cancel)?;
    if request.client.is_gone() { Err(Error::cancelled()) } else { Ok(()) }
}

fn store(server: &Server, trial: &Trial, model: Option<&str>) -> Result<Value> {
    let notice = trial.store(&server.app, model)?.and_then(|saved| saved.notice);
    if let Some(notice) = &notice {
        server.warn(notice);
    }
    lock(&server.models).remove(&trial.provider.info.id);
    Ok(json!({"notice": notice, "overridden": overridden(server, trial, model)}))
}

fn overridden(server: &Server, trial: &Trial, model: Option<&str>) -> Value {
    let all = trial.overridden(&server.app, model).into_iter();
    all.map(|(name, source)| json!({"name": name, "by": source.to_string()})).collect()
}

fn trial(server: &Server, request: &Request, entries: Entries) -> Result<Trial> {
    server.app.refresh_policy()?;
    server.app.secrets.refresh();
    crate::plugins::refresh(server);
    let settings = in_folder(&server.app, request)?;
    let provider = brant_providers::find(&server.app, &settings, request.text("provider")?)?;
    Trial::new(&server.app, settings, provider, entries)
}

/// The request's values, of which the provider may be told.
fn confirmed_trial(server: &Server, request: &Request) -> Result<Trial> {
    let trial = trial(server, request, request.get::<Option<Entries>>("values")?.unwrap_or_default())?;
    check_moves_no_secret(server, request, &trial).map(|()| trial)
}
