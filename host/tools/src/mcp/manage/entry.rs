//! A server's entry in the making, with the secrets that must stay out of it.

use std::collections::BTreeMap;

use brant_config::secrets::Saved;
use brant_config::settings::{ExtensionConfig, ExtensionKind, edit};
use brant_context::App;
use brant_sdk::Result;

#[derive(Default)]
pub struct Entry {
    pub name: String,
    /// A command with its arguments, unless there is an address.
    pub words: Vec<String>,
    pub address: Option<String>,
    pub envs: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    /// By name: the value to store, or none where the user is to supply it.
    pub secrets: BTreeMap<String, Option<String>>,
}

impl Entry {
    /// Gives what to write in the secret's place. It is named after this server, so that it can be no other's key.
    pub(super) fn keep_secret(&mut self, label: &str, value: Option<String>) -> String {
        let name = ExtensionConfig::key_of(&format!("MCP_{}_{label}", self.name)).to_uppercase().replace('-', "_");
        let reference = format!("${{{name}}}");
        self.secrets.insert(name, value);
        reference
    }

    /// Stores the secrets, each of which `on_saved` is told of, and then the entry.
    pub fn store(&self, app: &App, on_saved: &mut dyn FnMut(&str, Saved)) -> Result<()> {
        for (name, value) in self.given_secrets() {
            on_saved(name, app.secrets.set(name, value)?);
        }
        edit::add_extension(app, &self.config())
    }

    pub fn config(&self) -> ExtensionConfig {
        self.config_with(self.envs.clone())
    }

    /// With the secrets in it, so that the server can start before any is stored. This must never be written anywhere.
    pub fn config_for_trial(&self, app: &App) -> ExtensionConfig {
        let mut envs = self.envs.clone();
        for (name, value) in self.given_secrets() {
            app.secrets.mask(name, value);
            for text in envs.values_mut() {
                *text = text.replace(&format!("${{{name}}}"), value);
            }
            envs.insert(name.clone(), value.clone());
        }
        self.config_with(envs)
    }

    fn given_secrets(&self) -> impl Iterator<Item = (&String, &String)> {
        self.secrets.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }

    fn config_with(&self, envs: BTreeMap<String, String>) -> ExtensionConfig {
        let env_keys = self.secrets.keys().cloned().collect();
        let kind = match &self.address {
            Some(uri) => ExtensionKind::StreamableHttp {
                uri: uri.clone(),
                headers: self.headers.clone(),
                envs,
                env_keys,
                socket: None,
                client_id: None,
                client_secret_key: None,
                scopes: Vec::new(),
            },
            None => {
                let mut words = self.words.iter().cloned();
                let cmd = words.next().unwrap_or_default();
                ExtensionKind::Stdio { cmd, args: words.collect(), envs, env_keys, cwd: None }
            }
        };
        ExtensionConfig::new(&self.name, kind)
    }
}
