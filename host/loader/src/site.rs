//! Where plugins and the decisions about them are kept on this machine.

use std::env::consts::DLL_SUFFIX;
use std::path::{Path, PathBuf};

use brant_base::artifact::{self, Artifact, PublicKey, Publishers, VersionStore};
use brant_base::files;
use brant_config::brand::Brand;
use brant_config::paths::{PLUGIN_CACHE, PLUGIN_DATA, Paths};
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
    /// Whether the user gave `--trust`, or the maker of the shipped plugin that it replaces has signed it.
    pub trusted: bool,
    /// Kept as the plugin has it, with the fields that only a later host knows.
    pub manifest: M,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<IndexOrigin>,
    /// What its folder, sign-ins and approvals go by. Without one, that is the plugin's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_name: Option<String>,
    /// The newer version of a shipped plugin that the user agreed to hide with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hides: Option<String>,
}

/// The plugin index that a version came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexOrigin {
    pub name: String,
    /// The version's digest in that index.
    pub digest: String,
    /// What the index's withdrawals are kept under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

impl Installed {
    pub(super) fn manifest(&self) -> Result<Manifest> {
        Ok(serde_json::from_str(self.manifest.get())?)
    }
}

pub(super) struct Site {
    /// The product's command, for messages that name a fix.
    pub command: String,
    pub brand_dir: Option<PathBuf>,
    pub executable: Option<PathBuf>,
    pub paths: Paths,
    pub policy: Policy,
    pub cache: Cache,
    pub store: VersionStore<Installed>,
    pub publishers: Publishers,
}

impl Site {
    pub fn new(brand: &Brand, executable: Option<PathBuf>, paths: &Paths, policy: &Policy) -> Self {
        Self {
            command: brand.name.clone(),
            brand_dir: brand.dir.clone(),
            executable,
            paths: paths.clone(),
            policy: policy.clone(),
            cache: Cache { dir: paths.own.state.join(PLUGIN_CACHE) },
            store: VersionStore::new(paths.own.data.join("plugins"), DLL_SUFFIX),
            publishers: Publishers { dir: paths.own.config.join("publishers"), managed: policy.publishers() },
        }
    }

    /// Fails if the policy forbids a plugin. `signer` is called only if the policy asks who signed it.
    /// Only an installed plugin has a `hash`: any other file may change before it is loaded.
    pub fn admit(
        &self,
        manifest: &Manifest,
        source: Source,
        hash: Option<&str>,
        signer: impl Fn() -> Option<PublicKey>,
    ) -> Result<()> {
        if matches!(source, Source::Installed | Source::Path) {
            self.policy.check_in_lock(&manifest.name, hash)?;
        }
        self.policy.check_plugin(manifest, source, |file| PublicKey::read(file).is_ok_and(|key| signer() == Some(key)))
    }

    /// Who signed the file at `path`; none too if that cannot be told.
    pub fn signer_of(&self, path: &Path) -> Option<PublicKey> {
        let signature = artifact::signature_path(path);
        signature.exists().then(|| Artifact::read(path).ok()?.signer(&self.publishers.keys()).ok()?)?
    }

    pub fn data_dir(&self, data_name: &str) -> PathBuf {
        self.paths.own.data.join(PLUGIN_DATA).join(data_name)
    }

    pub fn owners_file(&self) -> PathBuf {
        self.store.index_path().with_file_name("owners.json")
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
