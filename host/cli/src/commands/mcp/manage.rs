//! `mcp add|list|remove`: the servers in the user's config.

use std::collections::BTreeMap;
use std::path::Path;

use brant_config::secrets::suggests_secret;
use brant_config::settings::{ExtensionConfig, ExtensionKind, Settings, edit};
use brant_context::App;
use brant_sdk::{Error, Result};

use super::entry::Entry;
use super::server_json;
use crate::{Status, out};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an MCP server to every session
    Add(Add),
    /// List the MCP servers that a session in this folder would have
    List,
    /// Remove an MCP server, and the secrets that were stored with it
    Remove { name: String },
}

#[derive(clap::Args)]
pub struct Add {
    /// A name for it, which starts the names of its tools
    name: String,
    /// A variable for it, or an input of its server.json. Without a value, it is a secret of that name
    #[arg(short, long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// A header to send. Its value goes to the secret store
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Its address, the path of its server.json, or its command, after `--` if that has options
    #[arg(required = true, value_name = "SERVER")]
    words: Vec<String>,
}

impl Command {
    pub fn run(self, app: &App) -> Result<Status> {
        let settings = Settings::load(app, ".")?;
        match self {
            Self::Add(add) => add.run(app, &settings)?,
            Self::List => list(app, &settings)?,
            Self::Remove { name } => remove(app, &settings, &name)?,
        }
        Ok(Status::DONE)
    }
}

impl Add {
    fn run(self, app: &App, settings: &Settings) -> Result<()> {
        let command = &app.brand.name;
        let key = ExtensionConfig::key_of(&self.name);
        if key.is_empty() || key != self.name.to_lowercase() {
            return Err(Error::invalid("give the server's name first, of letters, digits, `-` and `_`"));
        }
        if app.plugins.extension(&key).is_some() || settings.extensions().iter().any(|it| it.key() == key) {
            return Err(Error::invalid(format_args!("an extension is named `{key}` already; choose another name")));
        }
        let entry = self.entry()?;
        let config = entry.config();
        // Before any secret is stored.
        app.policy.check_unlocked("extensions")?;
        app.policy.check_extension(&config)?;
        for (name, value) in &entry.secrets {
            let Some(value) = value else { continue };
            let saved = app.secrets.set(name, value)?;
            saved.notice.iter().for_each(out::warning);
            out::note(format_args!("Saved {name} in {}.", saved.place));
        }
        edit::add_extension(app, &config)?;
        out::note(format_args!("Added {key}: {}", describe(app, &config).unwrap_or_default()));
        for name in entry.secrets.keys() {
            if app.secrets.get(name)?.is_none() {
                out::note(format_args!("It needs a secret: run `{command} secret set {name}`."));
            }
        }
        Ok(())
    }

    fn entry(&self) -> Result<Entry> {
        let mut entry = Entry { name: self.name.clone(), ..Entry::default() };
        let mut given = BTreeMap::new();
        for word in &self.env {
            match word.split_once('=') {
                Some((name, value)) => drop(given.insert(name.to_owned(), value.to_owned())),
                None => drop(entry.secrets.insert(word.clone(), None)),
            }
        }
        match self.words.as_slice() {
            [address] if address.starts_with("http://") || address.starts_with("https://") => {
                brant_tools::mcp::from_url(address, &[])?;
                entry.address = Some(address.clone());
            }
            [file] if file.ends_with(".json") => server_json::read(Path::new(file), &mut given, &mut entry)?,
            words => entry.words = words.into(),
        }
        for (name, value) in given {
            let is_secret = suggests_secret(&name) && !value.is_empty() && !value.contains("${");
            let value = if is_secret { entry.keep_secret(&name, Some(value)) } else { value };
            entry.envs.insert(name, value);
        }
        for header in &self.header {
            if entry.address.is_none() {
                return Err(Error::invalid("a header is for a server with an address; a command takes --env"));
            }
            let (name, value) =
                header.split_once(':').ok_or_else(|| Error::invalid("write a header as `NAME: VALUE`"))?;
            let (name, value) = (name.trim(), value.trim().to_owned());
            let value = if value.contains("${") { value } else { entry.keep_secret(name, Some(value)) };
            entry.headers.insert(name.into(), value);
        }
        Ok(entry)
    }
}

fn list(app: &App, settings: &Settings) -> Result<()> {
    for warning in settings.warnings() {
        out::warning(warning);
    }
    let mut rows = Vec::new();
    for config in settings.extensions() {
        let state = if config.enabled { "on" } else { "off" };
        rows.extend(describe(app, config).map(|server| vec![config.key(), state.into(), server]));
    }
    if rows.is_empty() { out::line("There is no MCP server.") } else { out::write(out::columns("", rows)) }
}

fn remove(app: &App, settings: &Settings, name: &str) -> Result<()> {
    let key = ExtensionConfig::key_of(name);
    let is_it = |config: &&ExtensionConfig| config.key() == key && config.kind != ExtensionKind::Builtin;
    let Some(config) = settings.extensions().iter().find(is_it) else {
        let command = &app.brand.name;
        return Err(Error::not_found(format_args!("there is no MCP server `{key}`; see `{command} mcp list`")));
    };
    edit::remove_extension(app, &key)?;
    let left = Settings::load(app, ".")?;
    if left.extensions().iter().any(|config| is_it(&config)) {
        edit::enable_extension(app, &key, false)?;
        out::note(format_args!("Turned {key} off in your config, as it comes from another file."));
        return Ok(());
    }
    let own_prefix = format!("MCP_{key}_").to_uppercase().replace('-', "_");
    for name in secrets_of(config).iter().filter(|name| name.starts_with(&own_prefix)) {
        if left.extensions().iter().all(|other| !secrets_of(other).contains(name)) {
            app.secrets.remove(name)?;
        }
    }
    out::note(format_args!("Removed {key}."));
    Ok(())
}

fn secrets_of(config: &ExtensionConfig) -> &[String] {
    match &config.kind {
        ExtensionKind::Stdio { env_keys, .. } | ExtensionKind::StreamableHttp { env_keys, .. } => env_keys,
        ExtensionKind::Builtin => &[],
    }
}

/// Its command or address, fit to be shown. None if it is no server.
fn describe(app: &App, config: &ExtensionConfig) -> Option<String> {
    let text = match &config.kind {
        ExtensionKind::Stdio { cmd, args, .. } => [std::slice::from_ref(cmd), args].concat().join(" "),
        ExtensionKind::StreamableHttp { uri, .. } => uri.clone(),
        ExtensionKind::Builtin => return None,
    };
    Some(app.secrets.redact_output(&text).replace(char::is_control, "\u{fffd}"))
}
