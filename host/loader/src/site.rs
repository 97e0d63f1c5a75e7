//! Where plugins and the decisions about them are kept on this machine.

use std::env::consts::DLL_SUFFIX;
use std::path::PathBuf;

use brant_base::artifact::{PublicKey, Publishers, VersionStore};
use brant_base::files;
use brant_config::paths::Paths;
use brant_config::policy::Policy;
use brant_sdk::Result;
use brant_sdk::manifest::Manifest;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Source;
use crate::cache::Cache;

/// What the index holds about an installed version, so that no library is read in order to list it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Installed<M = Box<RawValue>> {
    /// Whether the user gave `--trust`.
    pub trusted: bool,
    /// Kept as the plugin has it, with the fields that only a later host knows.
    pub manifest: M,
}

pub(super) struct Site {
    /// The product's command, for messages that name a fix.
    pub command: String,
    pub executable: Option<PathBuf>,
    pub paths: Paths,
    pub policy: Policy,
    pub cache: Cache,
    pub store: VersionStore<Installed>,
    pub publishers: Publishers,
}

impl Site {
    pub fn new(command: &str, executable: Option<PathBuf>, paths: &Paths, policy: &Policy) -> Self {
        Self {
            command: command.into(),
            executable,
            paths: paths.clone(),
            policy: policy.clone(),
            cache: Cache { dir: paths.own.state.join("plugin-cache") },
            store: VersionStore::new(paths.own.data.join("plugins"), DLL_SUFFIX),
            publishers: Publishers { dir: paths.own.config.join("publishers"), managed: policy.publishers() },
        }
    }

    /// Fails if the policy forbids a plugin. `signer` is called only if the policy asks who signed it.
    pub fn admit(&self, manifest: &Manifest, source: Source, signer: impl Fn() -> Option<PublicKey>) -> Result<()> {
        self.policy.check_plugin(manifest, source, |file| PublicKey::read(file).is_ok_and(|key| signer() == Some(key)))
    }

    /// In the cache's folder, which exists by the time that a library is loaded.
    pub fn crash_note(&self) -> PathBuf {
        self.cache.dir.join("crashed")
    }

    /// A file with one name to a line.
    pub fn isolated_list(&self) -> PathBuf {
        self.paths.own.config.join("isolated-plugins")
    }

    /// The plugins that the user wants isolated, whoever trusts them.
    pub fn isolated_names(&self) -> Result<Vec<String>> {
        let text = files::optional(files::read_text(&self.isolated_list()))?.unwrap_or_default();
        Ok(text.split_whitespace().map(str::to_lowercase).collect())
    }
}
