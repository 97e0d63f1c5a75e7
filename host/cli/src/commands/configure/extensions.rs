//! Adding, switching and removing extensions.

use std::collections::BTreeMap;
use std::sync::Arc;

use brant_config::settings::{ExtensionConfig, edit};
use brant_context::App;
use brant_sdk::{Error, Result};
use serde_json::{Value, json};

use super::menus::{self, Asked, ROWS, label};

pub fn add(app: &Arc<App>) -> Result<()> {
    let kind = cliclack::select("What kind?")
        .item("builtin", "Installed", "a plugin that is already here")
        .item("stdio", "Command", "an MCP server to run on this machine")
        .item("streamable_http", "Address", "an MCP server over HTTP")
        .interact()
        .answer()?;
    let config = if kind == "builtin" { installed(app)? } else { server(app, kind)? };
    edit::add_extension(app, &config)?;
    menus::done(format_args!("Added {}", config.name))
}

pub fn toggle(app: &Arc<App>) -> Result<()> {
    let settings = super::load(app)?;
    let on: Vec<_> = brant_tools::configured(app, settings.extensions()).iter().map(ExtensionConfig::key).collect();
    let mut all: BTreeMap<_, _> = settings.extensions().iter().map(|it| (it.key(), it.description.clone())).collect();
    all.extend(offers(app));
    let items: Vec<_> = all.iter().map(|(key, about)| (key.clone(), label(key), label(about))).collect();
    let menu =
        cliclack::multiselect("Which are on? Space switches, Enter saves").items(any(&items, "there is no extension")?);
    let wanted = menu.initial_values(on.clone()).required(false).max_rows(ROWS).interact().answer()?;
    for key in all.keys().filter(|key| wanted.contains(key) != on.contains(key)) {
        brant_tools::set_default(app, &settings, key, wanted.contains(key))?;
    }
    menus::done("Saved")
}

pub fn remove(app: &Arc<App>) -> Result<()> {
    let settings = super::load(app)?;
    let items: Vec<_> =
        settings.extensions().iter().map(|it| (it.key(), label(&it.name), label(&it.description))).collect();
    let menu = cliclack::select("Remove which?").items(any(&items, "no extension has been added")?);
    let key = menu.max_rows(ROWS).interact().answer()?;
    edit::remove_extension(app, &key)?;
    let left = brant_tools::configured(app, super::load(app)?.extensions());
    if left.iter().all(|config| config.key() != key) {
        return menus::done(format_args!("Removed {key}"));
    }
    edit::enable_extension(app, &key, false)?;
    menus::done(format_args!("Turned {key} off, as it comes from a plugin or from another file"))
}

/// A menu must have something in it.
fn any<'a, T>(items: &'a [T], otherwise: &str) -> Result<&'a [T]> {
    if items.is_empty() { Err(Error::not_found(otherwise)) } else { Ok(items) }
}

/// The id and description of each extension that a plugin offers.
fn offers(app: &App) -> Vec<(String, String)> {
    let plugins = app.plugins.all();
    let offers = plugins.iter().flat_map(|plugin| &plugin.manifest.extensions);
    offers.map(|offer| (offer.id.clone(), offer.description.clone())).collect()
}

fn installed(app: &App) -> Result<ExtensionConfig> {
    let on = brant_tools::configured(app, super::load(app)?.extensions());
    let off = offers(app).into_iter().filter(|(id, _)| on.iter().all(|config| config.key() != *id));
    let items: Vec<_> = off.map(|(id, about)| (id.clone(), label(id), label(about))).collect();
    let menu = cliclack::select("Which one?").items(any(&items, "every installed extension is on already")?);
    menu.max_rows(ROWS).interact().answer().map(ExtensionConfig::builtin)
}

fn server(app: &App, kind: &str) -> Result<ExtensionConfig> {
    let configured = super::load(app)?.extensions().iter().map(ExtensionConfig::key).collect::<Vec<_>>();
    let taken: Vec<_> = configured.into_iter().chain(offers(app).into_iter().map(|(id, _)| id)).collect();
    let name = checked("A name for it", move |name| match ExtensionConfig::key_of(name) {
        key if key.is_empty() => Err("Enter a name"),
        key if taken.contains(&key) => Err("An extension has this name already"),
        _ => Ok(()),
    })?;
    let mut entry = if kind == "stdio" { command(app)? } else { address(app, &name)? };
    entry["type"] = kind.into();
    entry["name"] = name.into();
    Ok(serde_json::from_value(entry)?)
}

fn checked(title: &str, check: impl Fn(&str) -> Result<(), &'static str> + 'static) -> Result<String> {
    let mut prompt = cliclack::input(title).required(false).validate(move |text: &String| check(text.trim()));
    Ok(prompt.interact::<String>().answer()?.trim().into())
}

/// Names of variables or headers, until an empty one.
fn next_name(title: &str) -> Result<Option<String>> {
    let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    let name = checked(title, move |name| if is_plain(name) { Ok(()) } else { Err("Enter the name alone") })?;
    Ok(Some(name).filter(|name| !name.is_empty()))
}

fn command(app: &App) -> Result<Value> {
    let words = |line: &str| shlex::split(line).filter(|words| !words.is_empty());
    let line = checked("The command that starts it", move |line| {
        words(line).map(drop).ok_or("Enter a command, with its quotes closed")
    })?;
    let mut args = words(&line).unwrap_or_default().into_iter();
    let mut secrets = Vec::new();
    while let Some(name) = next_name("A variable that it needs, or Enter for no more")? {
        if app.secrets.get(&name)?.is_none()
            || !cliclack::confirm("Use the value that is set?").initial_value(true).interact().answer()?
        {
            menus::secret(app, &name, format_args!("The value of {name}"), true)?;
        }
        secrets.push(name);
    }
    Ok(json!({"cmd": args.next(), "args": args.collect::<Vec<_>>(), "env_keys": secrets}))
}

/// Headers often hold tokens, so their values go to the secret store, and the config only names them.
fn address(app: &App, extension: &str) -> Result<Value> {
    let is_http = |uri: &str| ["http://", "https://"].iter().any(|start| uri.to_lowercase().starts_with(start));
    let uri =
        checked("Its address", move |uri| if is_http(uri) { Ok(()) } else { Err("Start with https:// or http://") })?;
    let mut headers = BTreeMap::new();
    let mut secrets = Vec::new();
    while let Some(header) = next_name("A header to send, or Enter for no more")? {
        let secret = format!("MCP_{}_{header}", ExtensionConfig::key_of(extension)).to_uppercase().replace('-', "_");
        menus::secret(app, &secret, format_args!("The value of {header}"), true)?;
        headers.insert(header, format!("${{{secret}}}"));
        secrets.push(secret);
    }
    Ok(json!({"uri": uri, "headers": headers, "env_keys": secrets}))
}
