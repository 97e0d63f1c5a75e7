//! The providers, and how each stands. No secret's value is among it.

use brant_config::settings::Settings;
use brant_context::App;
use brant_providers::Provider;
use brant_sdk::Result;
use brant_sdk::manifest::Setting;
use serde_json::{Value, json};

use crate::Server;
use crate::custom_methods::settings::{in_folder, lock_on, take_up_policy};
use crate::request::Request;

/// Takes `cwd?`. Gives `modelLock?` and `providers`: `id`, `name`, `description`, `defaultModel`, `usualModel?` (one
/// that policy allows), `firstRun`, `signsIn`, `isSignedIn`, `isSetUp`, `lacksSecret`, `keys`. A key has `name`,
/// `description`, `secret`, `required`, `default?`, `isSet`, `isMissing`, `storedIn?`, `overriddenBy?`, `lock?` and,
/// unless it is secret, `value?` and `inherited?`.
pub fn list(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    take_up_policy(app);
    app.secrets.refresh();
    crate::plugins::refresh(server);
    let listing =
        Listing { app, settings: &in_folder(app, request)?, secret_names: brant_providers::secret_names(app) };
    let providers = brant_providers::all(app, listing.settings);
    let providers = Value::from_iter(providers.iter().map(|provider| listing.provider(provider)));
    Ok(json!({"providers": providers, "modelLock": lock_on(app, "model")}))
}

/// Takes `cwd?`. Gives the `step?` that must come before the first chat: `provider`, `keys` or `sign_in`.
pub fn needed(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    let settings = in_folder(app, request)?;
    let Some(id) = settings.provider() else { return Ok(json!({"step": "provider"})) };
    if brant_providers::awaits_first_sign_in(app, &settings)? {
        return Ok(json!({"step": "sign_in"}));
    }
    // A chat says what is wrong with one that cannot be found.
    let Ok(provider) = brant_providers::find(app, &settings, &id) else { return Ok(Value::Null) };
    // Whether the server that a brand has chosen takes a key, only the user can tell.
    let may_want_key = settings.is_preset("PROVIDER")
        && provider.leading_secret().is_some_and(|key| lock_on(app, &key.name).is_none())
        && !provider.has_secret(app);
    let lacks_key =
        !provider.missing_keys(app, &settings).is_empty() || provider.missing_secret(app, &settings).is_some();
    Ok(json!({"step": (may_want_key || lacks_key).then_some("keys")}))
}

struct Listing<'a> {
    app: &'a App,
    settings: &'a Settings,
    /// A provider's file may call another's secret a setting.
    secret_names: Vec<String>,
}

impl Listing<'_> {
    fn provider(&self, provider: &Provider) -> Value {
        let Self { app, settings, .. } = *self;
        let info = &provider.info;
        let missing = provider.missing_keys(app, settings);
        let is_allowed = |model: &String| !model.is_empty() && provider.check_policy(app, settings, model).is_ok();
        let usual_model = settings.model(&info.id).into_iter().chain([info.default_model.clone()]).find(is_allowed);
        let keys = info.keys.iter().map(|key| self.key(provider, key, missing.contains(&key)));
        json!({
            "id": info.id, "name": provider.name(), "description": info.description, "defaultModel": info.default_model,
            "usualModel": usual_model, "firstRun": info.first_run, "signsIn": provider.signs_in(),
            "isSignedIn": provider.is_signed_in(app), "isSetUp": provider.is_set_up(app, settings),
            "lacksSecret": provider.missing_secret(app, settings).is_some(), "keys": Value::from_iter(keys),
        })
    }

    fn key(&self, provider: &Provider, key: &Setting, is_missing: bool) -> Value {
        let Self { app, settings, .. } = *self;
        let name = &key.name;
        let mut listed = json!({
            "name": name, "description": key.description, "secret": key.secret, "required": key.required,
            "default": key.default, "isMissing": is_missing, "lock": lock_on(app, name),
            "overriddenBy": provider.overrider(app, settings, key).map(|source| source.to_string()),
        });
        if key.secret || self.secret_names.contains(name) {
            listed["isSet"] = matches!(app.secrets.get(name), Ok(Some(_))).into();
            listed["storedIn"] = app.secrets.own_place(name).ok().flatten().map(|place| place.to_string()).into();
        } else {
            let value = settings.text(name);
            listed["isSet"] = value.is_some().into();
            listed["value"] = value.into();
            listed["inherited"] = settings.inherited(name).map(|(value, _)| value).into();
            listed["storedIn"] = settings.own(name).map(|_| app.paths.config_file().display().to_string()).into();
        }
        listed
    }
}
