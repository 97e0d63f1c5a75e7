//! Which providers there are.

mod file;
mod keys;
mod trial;

use std::sync::Arc;

use brant_config::settings::{Mode, Settings, Source};
use brant_context::App;
use brant_loader::Plugin;
use brant_sdk::endpoint::Definition;
use brant_sdk::manifest::ProviderInfo;
use brant_sdk::{Error, Result};
use brant_store::entry::ModelId;

pub use self::keys::{app_for_sign_in, awaits_first_sign_in};
pub use self::trial::{Entries, Trial};

/// A provider, and the plugin that serves it.
#[derive(Clone)]
pub struct Provider {
    pub plugin: Arc<Plugin>,
    pub info: ProviderInfo,
    /// The user's provider file or the brand's gateway, if it comes from one.
    pub definition: Option<Arc<Definition>>,
}

impl Provider {
    /// What a list calls it.
    pub fn name(&self) -> &str {
        if self.info.display_name.is_empty() { &self.info.id } else { &self.info.display_name }
    }

    /// One that asks the gate is an agent.
    pub fn has_own_tools(&self) -> bool {
        self.plugin.manifest.needs.services.iter().any(|name| name == "gate")
    }

    /// Whether a user can sign in to it: by its own scheme, or with the OAuth client in its `config`.
    pub fn signs_in(&self) -> bool {
        let client = &self.info.config["oauth"];
        self.info.signs_in || (client.is_object() && client["flow"] != "client_credentials")
    }

    /// The mode that it asks for, if that is stricter than `current`, the user has set none, and policy allows it.
    pub fn stricter_mode(&self, settings: &Settings, current: Mode) -> Option<Mode> {
        let mode: Mode = self.info.default_mode.parse().ok()?;
        let is_unset = matches!(settings.lookup("MODE"), Some((_, Source::Default)));
        (is_unset && mode.is_stricter_than(current) && settings.permit("MODE", mode.as_str()).is_ok()).then_some(mode)
    }

    /// Fails if policy forbids this provider or, unless it is empty, this `model` of it.
    pub fn check_policy(&self, app: &App, settings: &Settings, model: &str) -> Result<()> {
        let id = self.info.id.as_str();
        settings.permit("provider", id)?;
        if self.definition.is_some() && app.brand.gateway_id().as_deref() != Some(id) {
            let replaced = app.plugins.provider(id);
            app.policy.check_provider_file(id, &self.plugin.manifest, replaced.as_ref().map(|it| &it.manifest))?;
        }
        if !model.is_empty() {
            settings.permit("model", model)?;
            app.policy.check_model(id, model)?;
        }
        Ok(())
    }
}

/// Every provider on offer that policy allows. A user's file replaces a plugin's provider of the same id.
pub fn all(app: &App, settings: &Settings) -> Vec<Provider> {
    let offers = |plugin: Arc<Plugin>| {
        let infos = plugin.manifest.providers.clone();
        infos.into_iter().map(move |info| Provider { plugin: plugin.clone(), info, definition: None })
    };
    let own: Vec<_> = file::all(app).into_iter().filter_map(|file| file.provider(app).ok()).collect();
    let mut all: Vec<_> = app.plugins.all().into_iter().flat_map(offers).collect();
    all.retain(|provider| own.iter().all(|own| own.info.id != provider.info.id));
    all.into_iter().chain(own).filter(|provider| provider.check_policy(app, settings, "").is_ok()).collect()
}

/// What is wrong with the user's provider files.
pub fn problems(app: &App) -> Vec<String> {
    file::all(app).into_iter().filter_map(|file| Some(file.provider(app).err()?.message)).collect()
}

pub fn find(app: &App, settings: &Settings, id: &str) -> Result<Provider> {
    let id = id.to_lowercase();
    settings.permit("provider", id.as_str())?;
    if let Some(file) = file::all(app).into_iter().find(|file| file.id == id) {
        return file.provider(app);
    }
    let found = app.plugins.provider(&id).and_then(|plugin| {
        let info = plugin.manifest.providers.iter().find(|info| info.id == id)?.clone();
        Some(Provider { plugin, info, definition: None })
    });
    found.ok_or_else(|| {
        if let Some(fix) = app.plugins.disabled_offer("provider", &id) {
            return Error::not_found(fix);
        }
        // A file that cannot be read may be the one that defines it.
        let broken: String = problems(app).iter().map(|problem| format!(" ({problem})")).collect();
        missing(app, settings, &id, format_args!("there is no provider `{id}`{broken}"))
    })
}

/// The provider and model to use: those asked for, else those `in_use`, else the configured ones.
pub fn choose(
    app: &App,
    settings: &Settings,
    provider: Option<&str>,
    model: Option<&str>,
    in_use: Option<&ModelId>,
) -> Result<(Provider, String)> {
    let id = provider.map(String::from).or_else(|| Some(in_use?.provider.clone())).or_else(|| settings.provider());
    let provider = find(app, settings, &id.ok_or_else(|| missing(app, settings, "", "no provider is set up"))?)?;
    let ProviderInfo { id, default_model, .. } = &provider.info;
    if in_use.is_some_and(|in_use| in_use.provider != *id) {
        provider.check_policy(app, settings, "")?;
        provider.check_ready(app, settings)?;
    }
    let in_use = in_use.filter(|in_use| in_use.provider == *id).map(|in_use| in_use.model.clone());
    let model = model.map(String::from).or(in_use).or_else(|| settings.model(id));
    match model.unwrap_or_else(|| default_model.clone()) {
        model if model.trim().is_empty() => Err(Error::not_found(format_args!(
            "no model is set for `{id}`. Run `{} configure`, or pass --model",
            app.brand.name
        ))),
        model => Ok((provider, model)),
    }
}

/// The error for a provider that is not there or not chosen, with what to do about it.
fn missing(app: &App, settings: &Settings, wanted: &str, problem: impl std::fmt::Display) -> Error {
    let name = &app.brand.name;
    let all = all(app, settings);
    let ids: Vec<_> = all.iter().map(|provider| provider.info.id.as_str()).collect();
    let near: Vec<_> = ids.iter().copied().filter(|id| resembles(id, wanted)).collect();
    let keyless = all.iter().map(|it| &it.info).filter(|it| wanted.is_empty() && !it.first_run.is_empty());
    let keyless: String = keyless.map(|it| format!(", pass `--provider {}` ({})", it.id, it.first_run)).collect();
    Error::not_found(match ids.as_slice() {
        [] => format!(
            "{problem}: no plugin offers a provider. Put plugin files in the `plugins` folder beside the program, \
             or add one with `{name} plugin install FILE`"
        ),
        _ if !near.is_empty() => {
            format!("{problem}; did you mean `{}`? `{name} configure` shows all", near.join("` or `"))
        }
        _ => format!("{problem}. Run `{name} configure`{keyless}, or pass --provider with one of: {}", ids.join(", ")),
    })
}

/// Whether `wanted` is a slip for `id` or shares a maker's name with it, as `claude-code` does with `claude-acp`.
fn resembles(id: &str, wanted: &str) -> bool {
    let is_shared = |word: &str| word.len() > 3 && word != "custom" && id.split(['-', '_']).any(|own| own == word);
    wanted.split(['-', '_']).any(is_shared) || strsim::damerau_levenshtein(id, wanted) * 4 <= wanted.len()
}

/// The variables that hold providers' keys, plugins' secret settings and our servers' secrets, which no child process gets.
pub fn secret_names(app: &App) -> Vec<String> {
    let files = file::all(app).into_iter().filter_map(|file| file.contents.ok());
    let own = files.flat_map(|(definition, _)| definition.keys()).filter(|key| key.secret).map(|key| key.name);
    let of_servers = ["SERVER__SECRET_KEY", "MCP_TOKEN"].map(|name| app.brand.variable(name));
    let of_servers = of_servers.into_iter().chain([brant_config::goose::SERVER_SECRET_VARIABLE.into()]);
    app.plugins.secret_names().into_iter().chain(own).chain(of_servers).collect()
}
