//! A server as the user gives it.

use std::collections::BTreeMap;
use std::path::Path;

use brant_config::secrets::suggests_secret;
use brant_config::settings::{ExtensionConfig, Settings};
use brant_context::App;
use brant_os::process::split_command;
use brant_sdk::{Error, Result};

use super::entry::Entry;
use super::server_json;
use crate::mcp::shorthand::{from_url, take_variables};
use crate::mcp::target::parse_url;

#[derive(Default)]
pub struct NewServer {
    pub name: String,
    /// Its address, the path of its server.json, or its command.
    pub words: Vec<String>,
    /// One without a value is a secret of that name.
    pub variables: Vec<(String, Option<String>)>,
    pub headers: Vec<(String, String)>,
}

impl NewServer {
    /// From `VARIABLE=value command arguments`, which no shell has read.
    pub fn of_command_line(name: &str, line: &str) -> Result<Self> {
        let mut words = split_command(line)?;
        let variables = take_variables(&mut words).into_iter().map(|(name, value)| (name, Some(value))).collect();
        if words.is_empty() {
            return Err(Error::invalid("give the command that starts the server"));
        }
        let expand = |word: String| {
            if word.starts_with("~/") { brant_sdk::path::expand_home(&word).display().to_string() } else { word }
        };
        Ok(Self { name: name.into(), words: words.into_iter().map(expand).collect(), variables, headers: Vec::new() })
    }

    pub fn of_address(name: &str, address: &str) -> Result<Self> {
        parse_url(address)?;
        let address = address.trim();
        let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
        let address = format!("{}://{rest}", scheme.to_lowercase());
        parse_url(&address)?;
        Ok(Self { name: name.into(), words: vec![address], ..Self::default() })
    }

    /// Its entry, if the name is free and the policy allows it. Nothing is stored yet.
    pub fn check(&self, app: &App, settings: &Settings) -> Result<Entry> {
        let key = ExtensionConfig::key_of(&self.name);
        if key.is_empty() || key != self.name.to_lowercase() {
            let name = &self.name;
            return Err(Error::invalid(format_args!(
                "`{name}` cannot be a server's name; give one of letters, digits, `-` and `_`, with no spaces"
            )));
        }
        if app.plugins.extension(&key).is_some() || settings.extensions().iter().any(|it| it.key() == key) {
            return Err(Error::invalid(format_args!("an extension is named `{key}` already; choose another name")));
        }
        let entry = self.entry()?;
        app.policy.check_unlocked("extensions")?;
        app.policy.check_extension(&entry.config())?;
        Ok(entry)
    }

    fn entry(&self) -> Result<Entry> {
        let mut entry = Entry { name: self.name.clone(), ..Entry::default() };
        let mut given = BTreeMap::new();
        for (name, value) in self.variables.iter().cloned() {
            match value {
                Some(value) => drop(given.insert(name, value)),
                None => drop(entry.secrets.insert(name, None)),
            }
        }
        match self.words.as_slice() {
            [address] if address.starts_with("http://") || address.starts_with("https://") => {
                from_url(address, &[])?;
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
        for (name, value) in self.headers.iter().cloned() {
            if entry.address.is_none() {
                return Err(Error::invalid("a header is for a server with an address; a command takes --env"));
            }
            let value = if value.contains("${") { value } else { entry.keep_secret(&name, Some(value)) };
            entry.headers.insert(name, value);
        }
        Ok(entry)
    }
}
