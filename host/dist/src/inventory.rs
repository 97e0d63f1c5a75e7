//! `share/NAME/inventory.json`: what a distribution is and holds. A signature on the archive vouches for it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use brant_base::artifact::{self, PublicKey};
use brant_base::files;
use brant_loader::manifest::is_name;
use brant_sdk::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use crate::tree::{Entry, Tree, check_path};

pub(super) const FORMAT: u32 = 1;
pub(super) const FILE_NAME: &str = "inventory.json";
pub(super) const HOST_LICENSE: &str = env!("CARGO_PKG_LICENSE");

#[derive(Serialize, Deserialize)]
pub struct Inventory {
    pub(super) format: u32,
    pub name: String,
    pub version: String,
    pub platform: String,
    pub(super) host_version: String,
    /// Who may sign the next version.
    pub update_keys: Vec<PublicKey>,
    pub(super) plugins: Vec<PluginRow>,
    pub(super) third_party: Vec<Package>,
    /// The SHA-256 of every other file.
    pub(super) files: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PluginRow {
    pub name: String,
    pub version: String,
    pub license: String,
    pub file: String,
    pub sha256: String,
    /// The standard texts of its licence, relative to the inventory.
    #[serde(default)]
    pub notices: Vec<String>,
}

/// Someone else's code that the host or a plugin is built from.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Package {
    pub name: String,
    pub version: String,
    pub license: String,
    pub authors: String,
    /// Its package URL.
    pub purl: String,
    /// By CycloneDX's names for the algorithms.
    pub hashes: BTreeMap<String, String>,
    /// `host`, and the names of plugins.
    pub used_by: BTreeSet<String>,
    /// Those of them that name it themselves.
    pub used_directly_by: BTreeSet<String>,
    /// Package URLs.
    pub depends_on: BTreeSet<String>,
    /// Its licence files, relative to the inventory. Packages with the same text share a file.
    pub notices: Vec<String>,
}

impl Inventory {
    /// That of the distribution whose `share/NAME` is `dir`.
    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE_NAME);
        Self::parse(files::read_text(&path)?.as_bytes()).context(path.display())
    }

    /// The version of the plugin that it ships under this name.
    pub fn plugin_version(&self, name: &str) -> Option<&str> {
        self.plugins.iter().find(|row| row.name == name).map(|row| row.version.as_str())
    }

    pub(super) fn of(tree: &Tree) -> Result<Self> {
        let is_it = |path: &str| matches!(path.split('/').collect::<Vec<_>>()[..], ["share", _, FILE_NAME]);
        let (path, entry) = tree.files.iter().find(|(path, _)| is_it(path)).ok_or_else(no_release)?;
        Self::parse(&entry.bytes).context(path)
    }

    /// That of the distribution in the folder `root`.
    pub(super) fn find(root: &Path) -> Result<Self> {
        let shared = files::entries(&root.join("share")).map(|entry| entry.path());
        let dir = shared.filter(|dir| dir.join(FILE_NAME).is_file()).min();
        Self::read(&dir.ok_or_else(no_release)?)
    }

    pub(super) fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    pub(super) fn path(&self) -> String {
        format!("share/{}/{FILE_NAME}", self.name)
    }

    /// Itself and the files that it lists.
    pub(super) fn paths(&self) -> impl Iterator<Item = String> {
        self.files.keys().cloned().chain([self.path()])
    }

    /// Its files, from the folder `root`, which may hold others too.
    pub(super) fn load(&self, root: &Path) -> Result<Tree> {
        let mut tree = Tree::default();
        for path in self.paths() {
            let entry = Entry::read(&root.join(&path))?;
            tree.insert(path, entry)?;
        }
        Ok(tree)
    }

    pub(super) fn verify(&self, tree: &Tree) -> Result<()> {
        let is_intact = |path, hash: &str| tree.files.get(path).is_some_and(|it| artifact::hash(&it.bytes) == hash);
        match self.files.iter().find(|(path, hash)| !is_intact(*path, hash)) {
            Some((path, _)) => Err(Error::denied(format_args!("{path} is not the file that the inventory lists"))),
            None => Ok(()),
        }
    }

    /// The name, the version and the paths all become parts of paths.
    fn parse(json: &[u8]) -> Result<Self> {
        let it: Self = serde_json::from_slice(json)?;
        if it.format != FORMAT {
            return Err(Error::invalid("written by a newer version; install that version with its install script"));
        }
        if !is_name(&it.name) || !is_name(&it.platform) || semver::Version::parse(&it.version).is_err() {
            return Err(Error::invalid("its name, platform or version is not valid"));
        }
        for path in it.files.keys() {
            check_path(path)?;
        }
        Ok(it)
    }
}

/// The SPDX expression that asks for each of `licences`.
pub(super) fn all_of<'a>(licences: impl IntoIterator<Item = &'a str>) -> String {
    let licences: BTreeSet<_> = licences.into_iter().filter(|it| !it.is_empty()).collect();
    let term = |it: &&str| if licences.len() > 1 && it.contains(" OR ") { format!("({it})") } else { it.to_string() };
    licences.iter().map(term).collect::<Vec<_>>().join(" AND ")
}

fn no_release() -> Error {
    Error::invalid(format_args!("not a release, as it has no share/NAME/{FILE_NAME}"))
}
