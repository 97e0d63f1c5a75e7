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
    /// Whom a refusal says to ask. By default the brand's `contact`.
    pub contact: Option<String>,
    /// Provider ids. A user's provider file cannot then take over a plugin's id.
    #[serde(deserialize_with = "present")]
    pub providers: Option<Vec<String>>,
    /// Model names, alone or as `provider/model`.
    #[serde(deserialize_with = "present")]
    pub models: Option<Vec<String>>,
    /// The ids of plugins' extensions, and the commands and addresses of MCP servers.
    #[serde(deserialize_with = "present")]
    pub extensions: Option<Vec<ExtensionPattern>>,
    /// Files of minisign public keys, relative to the policy. A plugin that does not come with the program needs a
    /// signature by one, as does a bundle from an index.
    #[serde(deserialize_with = "present")]
    pub publishers: Option<Vec<PathBuf>>,
    /// Where plugins may come from: `bundled`, `distribution`, `installed`, `path`. A bundle from an index counts as
    /// `installed`.
    #[serde(deserialize_with = "present")]
    pub sources: Option<Vec<PluginSource>>,
    /// The one version that a plugin may have, as in `{gateway: 1.4.2}`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub plugin_pins: BTreeMap<PluginName, PluginVersion>,
    /// The lowest version that a plugin may have, as in `{nova: 0.2.0}`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub plugin_minimums: BTreeMap<PluginName, PluginVersion>,
    /// Forbidden plugins: `NAME` for every version, or `NAME@VERSION` for one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plugin_bans: Vec<PluginBan>,
    /// A lock's file, relative to the policy. Besides those that come with the program, only the plugins that it pins
    /// are installed or loaded, and none from the plugin path. `plugin sync` uses it where the project has none.
    #[serde(deserialize_with = "present")]
    pub plugin_lock: Option<PathBuf>,
    /// The plugin indexes that every user has, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub indexes: BTreeMap<String, IndexEntry>,
    /// The only other places that plugins may be fetched from by name or by a lock, mirrors included, such as
    /// `oci://registry.example.com/*`. A `*` stays within the host or within the path, and a pattern with no `://`
    /// matches only folders. A brand's own policy also allows the brand's indexes.
    #[serde(deserialize_with = "present")]
    pub allowed_indexes: Option<Vec<String>>,
    /// Names of the plugins that may see the conversation: as middleware, as a guard, or through the `sessions`
    /// service. Those that come with the program always may.
    #[serde(deserialize_with = "present")]
    pub conversation: Option<Vec<String>>,
    /// Settings that users cannot change. Only the brand's `defaults` and the system's config can set them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub locked: Vec<String>,
    /// The modes allowed. If `auto` is not, the first that every policy allows is the default.
    #[serde(deserialize_with = "present")]
    pub modes: Option<Vec<Mode>>,
    /// Tool calls that never run, written as rules are in `permission.yaml`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
    /// The loosest sandbox allowed, which becomes the default. Any but `off` also locks `sandbox_writable`,
    /// `sandbox_network` and `sandbox_hosts`, and no command can be run outside it.
    #[serde(deserialize_with = "present")]
    pub sandbox: Option<Sandbox>,
    /// `true` refuses a sandbox of which the system leaves a part open, and says how to close it.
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
