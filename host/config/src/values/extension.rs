//! An entry under `extensions`, in the shape that configs, recipes and stored sessions share.

use std::collections::BTreeMap;

use brant_sdk::{Context, Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::kind::coerce;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct ExtensionConfig {
    /// True unless set. `NAME: false` is short for an entry that has only this.
    pub enabled: bool,
    /// What starts the names of its tools. In a config, the entry's key unless set.
    pub name: String,
    #[serde(flatten)]
    pub kind: ExtensionKind,
    /// One line for menus.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Seconds that a call may go without an answer or progress: 300 unless set, and 0 for no limit. With progress, an
    /// MCP server's call may take 12 times as long in all. Time that the user spends on a question does not count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
    /// The only tools to offer, by their bare names. By default all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub available_tools: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ExtensionKind {
    /// A plugin's extension. `platform` is read as this too.
    Builtin,
    /// An MCP server that runs as a child. `cmd` implies this type.
    Stdio {
        /// The program. A whole line, such as `npx -y server`, is taken apart.
        cmd: String,
        /// Its arguments. `[-y @scope/server]`, without its comma, is taken apart.
        args: Vec<String>,
        /// More variables for it, which are also values for `${NAME}` in the entry.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        envs: BTreeMap<String, String>,
        /// Names of variables or stored secrets to add to `envs`. If one is missing, the server is not started.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        env_keys: Vec<String>,
        /// Its folder.
        #[serde(skip_serializing_if = "Option::is_none")]
        cwd: Option<String>,
    },
    /// An MCP server at an address. `uri` implies this type.
    StreamableHttp {
        /// The address.
        uri: String,
        /// Headers for each request.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        headers: BTreeMap<String, String>,
        /// Values for `${NAME}` in the entry.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        envs: BTreeMap<String, String>,
        /// Names of variables or stored secrets to add to `envs`. If one is missing, the server is not started.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        env_keys: Vec<String>,
        /// A Unix socket to connect through.
        #[serde(skip_serializing_if = "Option::is_none")]
        socket: Option<String>,
        /// An OAuth client that you have registered for signing in.
        #[serde(skip_serializing_if = "Option::is_none")]
        client_id: Option<String>,
        /// The name of the secret that holds that client's secret.
        #[serde(skip_serializing_if = "Option::is_none")]
        client_secret_key: Option<String>,
        /// The OAuth scopes to ask for. By default those that the server names.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        scopes: Vec<String>,
    },
}

impl ExtensionConfig {
    /// An enabled entry with nothing optional set.
    pub fn new(name: impl Into<String>, kind: ExtensionKind) -> Self {
        Self {
            enabled: true,
            name: name.into(),
            kind,
            description: String::new(),
            timeout: None,
            available_tools: vec![],
        }
    }

    pub fn builtin(name: impl Into<String>) -> Self {
        Self::new(name, ExtensionKind::Builtin)
    }

    /// What identifies the extension, and starts the names of its tools.
    pub fn key(&self) -> String {
        Self::key_of(&self.name)
    }

    /// The [`key`](Self::key) of an extension with this name: `My Ext.v2` gives `myext_v2`.
    pub fn key_of(name: &str) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c.to_ascii_lowercase() } else { '_' };
        name.chars().filter(|c| !c.is_whitespace()).map(plain).collect()
    }
}

impl TryFrom<Map<String, Value>> for ExtensionConfig {
    type Error = Error;

    fn try_from(fields: Map<String, Value>) -> Result<Self> {
        let fields = Fields(fields);
        Ok(Self {
            enabled: fields.get("enabled")?.unwrap_or(true),
            name: fields.required("name")?,
            kind: fields.kind()?,
            description: fields.get("description")?.unwrap_or_default(),
            timeout: fields.get("timeout")?,
            available_tools: fields.list("available_tools")?,
        })
    }
}

/// Fields as people write them: null for absent, numbers with or without quotes.
struct Fields(Map<String, Value>);

impl Fields {
    fn kind(&self) -> Result<ExtensionKind> {
        let implied = match (self.0.contains_key("cmd"), self.0.contains_key("uri")) {
            (true, _) => "stdio",
            (_, true) => "streamable_http",
            _ => "builtin",
        };
        let kind = self.get::<String>("type")?.unwrap_or_else(|| implied.into());
        let envs = || Ok::<_, Error>(self.map("env")?.into_iter().chain(self.map("envs")?).collect());
        match kind.trim().to_lowercase().replace('-', "_").as_str() {
            "builtin" | "platform" => Ok(ExtensionKind::Builtin),
            "stdio" => Ok(ExtensionKind::Stdio {
                cmd: self.required("cmd")?,
                args: self.list("args")?,
                envs: envs()?,
                env_keys: self.list("env_keys")?,
                cwd: self.get("cwd")?,
            }),
            "streamable_http" => Ok(ExtensionKind::StreamableHttp {
                uri: self.required("uri")?,
                headers: self.map("headers")?,
                envs: envs()?,
                env_keys: self.list("env_keys")?,
                socket: self.get("socket")?,
                client_id: self.get("client_id")?,
                client_secret_key: self.get("client_secret_key")?,
                scopes: self.list("scopes")?,
            }),
            _ => Err(Error::invalid(format_args!(
                "type `{kind}` is not supported; use builtin, stdio or streamable_http"
            ))),
        }
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.0.get(name).filter(|value| !value.is_null()).map(coerce).transpose().context(name)
    }

    fn required(&self, name: &str) -> Result<String> {
        let text = self.get::<String>(name)?.filter(|text| !text.trim().is_empty());
        text.ok_or_else(|| Error::invalid(format_args!("`{name}` is missing")))
    }

    fn list(&self, name: &str) -> Result<Vec<String>> {
        self.get::<Vec<Value>>(name)?.unwrap_or_default().iter().map(coerce).collect::<Result<_>>().context(name)
    }

    fn map(&self, name: &str) -> Result<BTreeMap<String, String>> {
        let entries = self.get::<Map<String, Value>>(name)?.unwrap_or_default();
        let text = |value: &Value| if value.is_null() { Ok(String::new()) } else { coerce(value) };
        entries.into_iter().map(|(key, value)| Ok((key, text(&value)?))).collect::<Result<_>>().context(name)
    }
}
