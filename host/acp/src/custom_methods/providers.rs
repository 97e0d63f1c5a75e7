//! Setting a provider up.

use brant_automation::FEATURES;
use brant_automation::recipe::Values;
use brant_base::sync::lock;
use brant_config::settings::{Settings, edit};
use brant_providers::Provider;
use brant_sdk::manifest::Setting;
use brant_sdk::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use super::caller::Caller;
use super::{Method, Request, Server, Topic};

pub const METHODS: &[Method] = &[
    ("_agent/providers", list, &[]),
    ("_agent/providers/models", models, &[]),
    ("_agent/providers/set", set, &[Topic::Settings]),
    ("_agent/providers/login", login, &[Topic::Settings]),
    ("_agent/providers/login/cancel", cancel_login, &[]),
    ("_agent/providers/logout", logout, &[Topic::Settings]),
];

fn list(server: &Server, _: &Request) -> Result<Value> {
    let app = &server.app;
    let settings = super::settings(server)?;
    let key = |key: &Setting| {
        let value = if key.secret { None } else { settings.text(&key.name) };
        let is_set = value.is_some() || (key.secret && matches!(app.secrets.get(&key.name), Ok(Some(_))));
        json!({"name": key.name, "description": key.description, "secret": key.secret, "required": key.required,
            "default": key.default, "isSet": is_set, "value": value})
    };
    let providers = brant_providers::all(app, &settings).into_iter().map(|provider| {
        let info = &provider.info;
        let name = provider.name();
        json!({"id": info.id, "name": name, "description": info.description, "defaultModel": info.default_model,
            "firstRun": info.first_run, "signsIn": provider.signs_in(), "keys": Value::from_iter(info.keys.iter().map(key))})
    });
    Ok(json!({"providers": Value::from_iter(providers)}))
}

fn models(server: &Server, request: &Request) -> Result<Value> {
    let Trial { provider, settings, .. } = Trial::of(server, request)?;
    let cancel = &server.cancel;
    let usual = (&provider, provider.info.default_model.as_str());
    let listed = match FEATURES
        .with_model(&server.app, &settings, usual, Caller::of(server, request), cancel, |it| it.list(cancel))
    {
        Err(error) if error.kind == ErrorKind::Unsupported => Vec::new(),
        listed => listed?,
    };
    let allowed = listed.into_iter().filter(|model| provider.check_policy(&server.app, &settings, &model.name).is_ok());
    Ok(json!({"models": Value::from_iter(allowed.map(|model| model.name))}))
}

fn set(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    let cancel = &server.cancel;
    let model = request.text("model")?;
    let Trial { provider, settings, changes } = Trial::of(server, request)?;
    provider.check_policy(app, &settings, model)?;
    if request.params["force"] != true {
        let try_it = |model: &brant_providers::Model| model.test_connection(cancel);
        FEATURES.with_model(app, &settings, (&provider, model), Caller::of(server, request), cancel, try_it)?;
    }
    for (key, value) in &changes {
        edit::set(app, key, value.as_str())?;
    }
    edit::set_model(app, &provider.info.id, model)?;
    lock(&server.models).remove(&provider.info.id);
    Ok(Value::Null)
}

/// It answers once the user has signed in. One waits at a time, so a page that was closed holds nothing up.
fn login(server: &Server, request: &Request) -> Result<Value> {
    let Trial { provider, settings, .. } = Trial::of(server, request)?;
    let cancel = server.cancel.child();
    std::mem::replace(&mut *lock(&server.login), cancel.clone()).cancel();
    let scope = FEATURES.scope(&server.app, settings, std::env::current_dir()?, Caller::of(server, request))?;
    scope.login(&provider, None, &cancel).map(|()| Value::Null)
}

fn cancel_login(server: &Server, _: &Request) -> Result<Value> {
    lock(&server.login).cancel();
    Ok(Value::Null)
}

fn logout(server: &Server, request: &Request) -> Result<Value> {
    let Trial { provider, settings, .. } = Trial::of(server, request)?;
    let scope = FEATURES.scope(&server.app, settings, std::env::current_dir()?, Caller::of(server, request))?;
    Ok(json!({"wasSignedIn": scope.logout(&provider, &server.cancel)?}))
}

/// A provider with the values that the user has given: secrets stored, and the others in force but not yet saved.
struct Trial {
    provider: Provider,
    settings: Settings,
    changes: Values,
}

impl Trial {
    fn of(server: &Server, request: &Request) -> Result<Self> {
        let mut settings = super::settings(server)?;
        let mut changes = Values::new();
        let provider = brant_providers::find(&server.app, &settings, request.text("provider")?)?;
        for (name, value) in request.get::<Option<Values>>("values")?.unwrap_or_default() {
            let key = provider.info.keys.iter().find(|key| key.name == name);
            let key = key.ok_or_else(|| Error::invalid(format_args!("`{}` has no key {name}", provider.info.id)))?;
            let value = value.trim();
            if key.secret && !value.is_empty() {
                if let Some(notice) = server.app.secrets.set(&name, value)?.notice {
                    server.warn(notice);
                }
            } else if !key.secret && value != settings.text(&name).or(key.default.clone()).unwrap_or_default() {
                settings.set_flag(&name, value)?;
                changes.insert(name, value.into());
            }
        }
        Ok(Self { provider, settings, changes })
    }
}
