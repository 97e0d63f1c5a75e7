//! The tables that `info` prints.

use std::collections::BTreeMap;

use brant_config::policy::Part;
use brant_config::secrets::MASK;
use brant_config::settings::{ExtensionConfig, ExtensionKind, Settings, known, show};
use brant_context::App;
use brant_sdk::{Error, ErrorKind, Result};

use super::masking;
use crate::commands::config::plugin_keys;

pub type Rows = Vec<Vec<String>>;

pub fn folders(app: &App) -> Rows {
    let own = &app.paths.own;
    let folders = [("config", &app.paths.config_file()), ("data", &own.data), ("state", &own.state)];
    let brand = app.brand.dir.iter().map(|dir| ("brand", dir));
    folders.into_iter().chain(brand).map(|(name, path)| vec![name.into(), path.display().to_string()]).collect()
}

pub fn links(app: &App) -> Rows {
    let contact = app.brand.contact.iter().map(|contact| vec!["contact".into(), contact.clone()]);
    app.brand.links.iter().map(|(label, address)| vec![label.clone(), address.clone()]).chain(contact).collect()
}

/// No rows for a policy that has no rules.
pub fn policy(part: &Part) -> Rows {
    let rules = serde_json::to_value(&part.rules).unwrap_or_default();
    let given = rules.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let rows: Rows = given.map(|(rule, value)| vec![rule.clone(), show(value)]).collect();
    if rows.iter().all(|row| row[0] == "contact") { Vec::new() } else { rows }
}

pub fn main_settings(app: &App, settings: &Settings) -> Rows {
    ["provider", "model", "mode"].into_iter().filter_map(|key| setting(app, settings, key)).collect()
}

/// Every setting that has a value: the product's own, the plugins', and any other that a file names.
pub fn settings(app: &App, settings: &Settings) -> Rows {
    let own = known::KNOWN.iter().map(|known| known.name.to_lowercase());
    let mut others: BTreeMap<_, _> = settings.keys_in_files().into_iter().map(|key| (key.into(), key.into())).collect();
    others
        .extend(plugin_keys(app).into_iter().filter(|it| !it.secret).map(|it| (settings.canonical(&it.name), it.name)));
    others.retain(|name: &String, _| known::find(name).is_none() && name != "EXTENSIONS" && name != "PROVIDERS");
    own.chain(others.into_values()).filter_map(|key| setting(app, settings, &key)).collect()
}

fn setting(app: &App, settings: &Settings, key: &str) -> Option<Vec<String>> {
    let (value, source) = settings.lookup(key)?;
    let value = if known::find(&settings.canonical(key)).is_some() { value } else { masking::value(key, value) };
    let lock = if app.policy.check_unlocked(key).is_err() { ", locked" } else { "" };
    Some(vec![format!("{key}: {}", show(&value)), format!("({source}{lock})")])
}

pub fn secrets(app: &App) -> Result<Rows> {
    let mut places: BTreeMap<_, _> = app.secrets.list()?.into_iter().map(|(name, it)| (name, it.to_string())).collect();
    let wanted = plugin_keys(app).into_iter().filter(|key| key.secret).map(|key| key.name);
    for name in wanted.chain(places.keys().cloned()).collect::<Vec<_>>() {
        if let Some(value) = std::env::var(&name).ok().filter(|value| !value.is_empty()) {
            app.secrets.mask(&name, &value);
            places.insert(name, "environment".into());
        }
    }
    Ok(places.into_iter().map(|(name, place)| vec![format!("{name}: {MASK}"), format!("({place})")]).collect())
}

/// The configured extensions, then the installed ones that no file mentions.
pub fn all_extensions(app: &App, settings: &Settings) -> Vec<ExtensionConfig> {
    let mut all = settings.extensions().to_vec();
    for offer in app.plugins.all().iter().flat_map(|plugin| &plugin.manifest.extensions) {
        let extension = ExtensionConfig::builtin(&offer.id);
        if all.iter().all(|other| other.key() != offer.id) {
            let enabled = offer.default_enabled && app.policy.check_extension(&extension).is_ok();
            all.push(ExtensionConfig { enabled, ..extension });
        }
    }
    all
}

/// Why an extension could not start.
pub fn extension_problem(app: &App, extension: &ExtensionConfig) -> Option<Error> {
    // goose turns `tom` on by itself, and the loop does its work.
    let needs_plugin = extension.kind == ExtensionKind::Builtin && extension.key() != "tom";
    let is_missing = needs_plugin && app.plugins.extension(&extension.key()).is_none();
    let missing = || Error::not_found(format_args!("the extension `{}` is not installed", extension.name));
    app.policy.check_extension(extension).err().or_else(|| is_missing.then(missing))
}

pub fn extensions(app: &App, settings: &Settings) -> Rows {
    let row = |extension: ExtensionConfig| {
        let state = match extension_problem(app, &extension).map(|problem| problem.kind) {
            Some(ErrorKind::Denied) => "not allowed",
            Some(_) => "not installed",
            None if extension.enabled => "on",
            None => "off",
        };
        let target = match &extension.kind {
            ExtensionKind::Builtin => "builtin".into(),
            ExtensionKind::Stdio { cmd, args, .. } => masking::command(cmd, args),
            ExtensionKind::StreamableHttp { uri, .. } => masking::address(uri),
        };
        vec![extension.name, state.into(), target]
    };
    all_extensions(app, settings).into_iter().map(row).collect()
}

pub fn plugins(app: &App) -> Rows {
    let plugins = app.plugins.all().into_iter();
    plugins.map(|it| vec![it.manifest.name.clone(), it.manifest.version.clone(), it.source.to_string()]).collect()
}
