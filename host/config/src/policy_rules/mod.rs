//! A policy as it is written: under `policy` in a brand, or as a file of its own.

mod audit;
mod lock_family;
mod pattern;
mod plugin_version;

use std::collections::BTreeMap;
use std::path::PathBuf;

use brant_base::files::present;
use serde::{Deserialize, Serialize};

pub use self::audit::{Audit, Endpoint as AuditEndpoint};
pub use self::lock_family::also_locks;
pub use self::pattern::{ExtensionPattern, wildcard};
pub use self::plugin_version::PluginVersion;
use self::plugin_version::{PluginBan, PluginName};
use crate::plugin_lock::IndexEntry;
use crate::values::Mode;

/// A list that is left out allows everything, and an empty one nothing.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// Whom to ask about a refusal.
    pub contact: Option<String>,
    #[serde(deserialize_with = "present")]
    pub providers: Option<Vec<String>>,
    #[serde(deserialize_with = "present")]
    pub models: Option<Vec<String>>,
    #[serde(deserialize_with = "present")]
    pub extensions: Option<Vec<ExtensionPattern>>,
    /// Files of minisign public keys, relative to the policy's own.
    #[serde(deserialize_with = "present")]
    pub publishers: Option<Vec<PathBuf>>,
    #[serde(deserialize_with = "present")]
    pub sources: Option<Vec<PluginSource>>,
    /// The one version that a plugin may have.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub plugin_pins: BTreeMap<PluginName, PluginVersion>,
    /// The lowest version that a plugin may have.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub plugin_minimums: BTreeMap<PluginName, PluginVersion>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plugin_bans: Vec<PluginBan>,
    /// A lock's file, relative to the policy's own. Only what it pins may be installed.
    #[serde(deserialize_with = "present")]
    pub plugin_lock: Option<PathBuf>,
    /// The indexes that every user has, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub indexes: BTreeMap<String, IndexEntry>,
    /// The places of the other indexes that may be used.
    #[serde(deserialize_with = "present")]
    pub allowed_indexes: Option<Vec<String>>,
    /// Names of the plugins that may see the conversation, besides those that come with the program.
    #[serde(deserialize_with = "present")]
    pub conversation: Option<Vec<String>>,
    /// Settings that only the brand's defaults and the system's config can set.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub locked: Vec<String>,
    #[serde(deserialize_with = "present")]
    pub modes: Option<Vec<Mode>>,
    /// Tool calls that never run, as in `permission.yaml`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
    /// The loosest sandbox allowed.
    #[serde(deserialize_with = "present")]
    pub sandbox: Option<Sandbox>,
    /// Whether a sandbox is refused where the system can enforce only a part of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub full_sandbox: bool,
    /// The audit trail that must be kept.
    #[serde(deserialize_with = "present")]
    pub audit: Option<Audit>,
}

impl Rules {
    pub(crate) fn limits_plugin_versions(&self) -> bool {
        !self.plugin_pins.is_empty() || !self.plugin_minimums.is_empty() || !self.plugin_bans.is_empty()
    }
}

/// From loosest to strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sandbox {
    #[default]
    Off,
    Workspace,
    #[serde(alias = "read_only")]
    ReadOnly,
}

impl Sandbox {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Workspace => "workspace",
            Self::ReadOnly => "read-only",
        }
    }
}

impl std::fmt::Display for Sandbox {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// Where a plugin came from. Of two with one name, the later source wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PluginSource {
    Bundled,
    Distribution,
    Installed,
    Path,
}

impl std::fmt::Display for PluginSource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
