//! `config get|set|unset`.

use brant_config::settings::{Settings, Source, as_text, edit, known};
use brant_context::App;
use brant_sdk::manifest::Setting;
use brant_sdk::{Context, Error, Result};
use serde_json::Value;

use crate::{Status, out};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the value in force, wherever it is set
    Get { key: String },
    /// Save a setting in your config file
    Set {
        key: String,
        /// Text, a number, true or false, or a list such as '[a, b]'
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Remove a setting from your config file
    Unset { key: String },
}

impl Command {
    pub fn run(self, app: &App) -> Result<Status> {
        match self {
            Self::Get { key } => {
                refuse_secret(app, &key)?;
                let value = settings(app)?.text(&key);
                out::line(out::inert(&value.ok_or_else(|| Error::not_found(format_args!("{key} is not set")))?))?;
            }
            Self::Set { key, value } => set(app, &key, &value)?,
            Self::Unset { key } => {
                if !edit::unset(app, &key)? {
                    out::warning(format_args!("{key} is not in {}", app.paths.config_file().display()));
                }
                if let Some(source) = settings(app).ok().and_then(|settings| other_source(app, &settings, &key)) {
                    out::warning(format_args!("{key} is still set by {source}"));
                }
            }
        }
        Ok(Status::DONE)
    }
}

/// The settings of the current folder.
pub fn settings(app: &App) -> Result<Settings> {
    Settings::load(app, std::env::current_dir().context("the current folder")?)
}

/// Every setting and secret that an installed plugin reads.
pub fn plugin_keys(app: &App) -> Vec<Setting> {
    let manifests = app.plugins.all().into_iter().map(|plugin| plugin.manifest.clone());
    manifests.flat_map(|it| it.providers.into_iter().flat_map(|provider| provider.keys).chain(it.settings)).collect()
}

fn set(app: &App, key: &str, text: &str) -> Result<()> {
    refuse_secret(app, key)?;
    let is_structured = |value: &Value| text.starts_with(['[', '{']) && (value.is_array() || value.is_object());
    edit::set(app, key, serde_yaml::from_str(text).ok().filter(is_structured).unwrap_or_else(|| text.into()))?;
    // The value is saved, even if another one is still wrong.
    let Ok(settings) = settings(app).inspect_err(|error| out::warning(error)) else { return Ok(()) };
    let name = settings.canonical(key);
    if known::find(&name).is_none() && !plugin_keys(app).iter().any(|it| settings.canonical(&it.name) == name) {
        out::warning(format_args!("saved, but no installed plugin lists {key}; check its spelling"));
    }
    let is_overridden = settings.lookup(key).is_some_and(|(value, _)| as_text(&value) != text);
    if let Some(source) = other_source(app, &settings, key)
        && is_overridden
    {
        out::warning(format_args!("saved, but {source} overrides it"));
    }
    Ok(())
}

/// What sets `key`, if it is not the user's config.
fn other_source(app: &App, settings: &Settings, key: &str) -> Option<Source> {
    let (_, source) = settings.lookup(key)?;
    (source != Source::Default && source != Source::File(app.paths.config_file())).then_some(source)
}

fn refuse_secret(app: &App, key: &str) -> Result<()> {
    let name = key.to_uppercase();
    if name.ends_with("_API_KEY") || plugin_keys(app).iter().any(|it| it.secret && it.name == name) {
        let command = &app.brand.name;
        return Err(Error::invalid(format_args!("{name} is a secret; store it with `{command} secret set {name}`")));
    }
    Ok(())
}
