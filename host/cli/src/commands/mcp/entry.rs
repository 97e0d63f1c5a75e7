//! A server's entry in the making, with the secrets that must stay out of it.

use std::collections::BTreeMap;

use brant_config::settings::{ExtensionConfig, ExtensionKind};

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
    pub fn keep_secret(&mut self, label: &str, value: Option<String>) -> String {
        let name = ExtensionConfig::key_of(&format!("MCP_{}_{label}", self.name)).to_uppercase().replace('-', "_");
        let reference = format!("${{{name}}}");
        self.secrets.insert(name, value);
        reference
    }

    pub fn config(&self) -> ExtensionConfig {
        let envs = self.envs.clone();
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
