//! Changes to the user's config. Each keeps comments and links, and is safe beside other writers.
//!
//! [`Settings`] that are already loaded do not change.

use brant_sdk::{Context, Error, Result};
use serde_json::{Value, json};

use super::rewrite::Values;
pub use super::rewrite::update;
use super::{ExtensionConfig, Settings, check, known, near_miss};
use crate::Config;
use crate::names::Names;

/// Fails if the value is not one that the key takes, or policy forbids it.
pub fn set(config: &Config, key: &str, value: impl Into<Value>) -> Result<()> {
    change_all(config, &[(key, Some(value.into()))])
}

/// Removes `key` in all its spellings, and tells whether it was there.
pub fn unset(config: &Config, key: &str) -> Result<bool> {
    let names = Names::new(&config.brand);
    update(&config.paths.config_file(), |values| {
        values.retain(|written, _| names.canonical(written) != names.canonical(key));
        Ok(())
    })
}

/// Adds an extension, or replaces the one of its name.
pub fn add_extension(config: &Config, extension: &ExtensionConfig) -> Result<()> {
    config.policy.check_extension(extension)?;
    let entry = serde_json::to_value(extension)?;
    change_extension(config, &extension.name, |old| *old = Some(entry)).map(drop)
}

/// Turns an extension on or off, whichever file defines it.
pub fn enable_extension(config: &Config, name: &str, enabled: bool) -> Result<()> {
    let toggle = |entry: &mut Option<Value>| match entry {
        Some(Value::Object(fields)) => drop(fields.insert("enabled".into(), enabled.into())),
        _ => *entry = Some(json!({ "enabled": enabled })),
    };
    change_extension(config, name, toggle).map(drop)
}

/// Removes an extension's entry, and tells whether there was one. Another file's entry can only be turned off.
pub fn remove_extension(config: &Config, name: &str) -> Result<bool> {
    change_extension(config, name, |entry| *entry = None)
}

/// Sets and removes keys in one write.
pub(crate) fn change_all(config: &Config, changes: &[(&str, Option<Value>)]) -> Result<()> {
    let names = Names::new(&config.brand);
    let managed = Settings::managed(config)?;
    let set_one = |values: &mut Values, key: &str, value: &Value| {
        let name = names.canonical(key);
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(Error::invalid(format_args!("`{key}` is no setting: a key has only letters, digits and `_`")));
        }
        if let Some(problem) = near_miss::problem_with(config, key, value) {
            return Err(Error::invalid(problem));
        }
        let value = check(&name, value).context(key)?;
        managed.permit(key, value.clone())?;
        let spelling = spelling(values, &names, key);
        values.retain(|written, _| *written == spelling || names.canonical(written) != name);
        values.insert(spelling, value);
        Ok(())
    };
    let change = |values: &mut Values| {
        for (key, value) in changes {
            match value {
                Some(value) => set_one(values, key, value)?,
                None => values.retain(|written, _| names.canonical(written) != names.canonical(key)),
            }
        }
        Ok(())
    };
    update(&config.paths.config_file(), change).map(drop)
}

/// The spelling that the file has, so that the line and its comment stay; else the usual one.
fn spelling(values: &Values, names: &Names, key: &str) -> String {
    let name = names.canonical(key);
    let is_overruled = |written: &str| name == "MODEL" && Names::rank(written) == 0 && values.contains_key("providers");
    let written = values.keys().find(|written| names.canonical(written) == name && !is_overruled(written));
    written.cloned().unwrap_or_else(|| if known::find(&name).is_some() { name.to_lowercase() } else { key.into() })
}

fn change_extension(config: &Config, name: &str, change: impl FnOnce(&mut Option<Value>)) -> Result<bool> {
    config.policy.check_unlocked("extensions")?;
    update(&config.paths.config_file(), |values| {
        let section = spelling(values, &Names::new(&config.brand), "extensions");
        let mut entries = match values.get(&section).unwrap_or_default() {
            Value::Null => Values::new(),
            written => serde_json::from_value(check("EXTENSIONS", written).context(&section)?)?,
        };
        let wanted = ExtensionConfig::key_of(name);
        let is_it = |(key, entry): &(&String, &Value)| {
            [Some(key.as_str()), entry["name"].as_str()]
                .into_iter()
                .flatten()
                .any(|it| ExtensionConfig::key_of(it) == wanted)
        };
        let key = entries.iter().find(is_it).map_or(&wanted, |(key, _)| key).clone();
        let mut entry = entries.get(&key).cloned();
        change(&mut entry);
        let had_entry = match entry {
            Some(entry) => entries.insert(key, entry).is_some(),
            None => entries.shift_remove(&key).is_some(),
        };
        if !entries.is_empty() {
            values.insert(section, entries.into());
        } else if had_entry {
            values.shift_remove(&section);
        }
        Ok(())
    })
}
