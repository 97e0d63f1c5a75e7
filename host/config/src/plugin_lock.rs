//! A lock: the plugins and bundles of a team, down to their bytes, and the indexes that have them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use brant_base::artifact::PublicKey;
use brant_base::files;
use brant_sdk::{Error, Result};
use serde::{Deserialize, Deserializer, Serialize};

/// What a bundle has in place of a platform.
pub const ANY_PLATFORM: &str = "any";
/// In the product's folder within a project.
pub const FILE_NAME: &str = "plugins.lock";
const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: u32,
    pub indexes: BTreeMap<String, IndexEntry>,
    pub plugins: Vec<Pin>,
}

/// An index as a lock, a brand, a policy or the user writes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IndexEntry {
    /// A folder, the address of one on a static server, or `oci://HOST/NAME`.
    pub location: String,
    /// The public key that signs its catalogue, as the second line of its `.pub` file.
    #[serde(deserialize_with = "valid_key")]
    pub key: PublicKey,
    /// Optional: the `id` that its catalogue must have, as one key may sign several indexes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub name: String,
    pub version: String,
    pub kind: Kind,
    /// A name among the lock's indexes.
    pub index: String,
    /// Of the version's OCI index.
    pub digest: String,
    /// The SHA-256 of its file for each platform.
    pub hashes: BTreeMap<String, String>,
    #[serde(deserialize_with = "valid_key")]
    pub signer: PublicKey,
    /// All that it is granted.
    pub needs: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Plugin,
    /// A folder of skills, hooks and recipes.
    Bundle,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl Default for Lock {
    fn default() -> Self {
        Self { format: FORMAT, indexes: BTreeMap::new(), plugins: Vec::new() }
    }
}

impl Lock {
    pub fn read(file: &Path) -> Result<Self> {
        let fault = |fault: &dyn fmt::Display| Error::invalid(format_args!("{}: {fault}", file.display()));
        // Opening a pipe would wait for a writer.
        if file.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(fault(&"not a file"));
        }
        let text = files::read_text(file)?;
        let parsed = serde_json::from_str::<Self>(&text);
        let format = match &parsed {
            Ok(lock) => lock.format,
            Err(_) => serde_json::from_str(&text).map_or(FORMAT, |header: Header| header.format),
        };
        if format != FORMAT {
            return Err(fault(&"written by a newer version; upgrade to use it"));
        }
        let lock = parsed.map_err(|error| {
            let has_conflict = text.lines().any(|line| line.starts_with("<<<<<<<"));
            let fix =
                if has_conflict { "resolve the merge conflict" } else { "restore it, or delete it and lock again" };
            Error::invalid(format_args!("{}:{}: {error}; {fix}", file.display(), error.line()))
        })?;
        let mut names = BTreeSet::new();
        for Pin { name, kind, index, .. } in &lock.plugins {
            if !names.insert((name, kind)) {
                return Err(fault(&format_args!("{name:?} is pinned twice; delete one of the two")));
            }
            if !lock.indexes.contains_key(index) {
                return Err(fault(&format_args!("{name:?} is from the index {index:?}, which `indexes` lacks")));
            }
        }
        Ok(lock)
    }

    /// Leaves out the indexes that no pin names. The same pins always give the same text.
    pub fn write(mut self, file: &Path) -> Result<()> {
        self.plugins.sort_by(|a, b| (&a.name, a.kind).cmp(&(&b.name, b.kind)));
        self.indexes.retain(|name, _| self.plugins.iter().any(|pin| pin.index == *name));
        let text = serde_json::to_string_pretty(&self)? + "\n";
        if files::is_absent(file) { files::save(file, text.as_bytes()) } else { files::rewrite_text(file, &text) }
    }

    /// Whether it pins the file with this hash, for whichever platform.
    pub fn pins(&self, name: &str, hash: &str) -> bool {
        self.plugins.iter().any(|pin| pin.name == name && pin.has_hash(hash))
    }
}

impl Pin {
    pub fn has_hash(&self, hash: &str) -> bool {
        self.hashes.values().any(|pinned| pinned == hash)
    }
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Plugin => "plugin",
            Self::Bundle => "bundle",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// Where a project's lock is. `project_dir_name` is the brand's.
pub fn file_in(project: &Path, project_dir_name: &str) -> PathBuf {
    project.join(project_dir_name).join(FILE_NAME)
}

fn valid_key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PublicKey, D::Error> {
    PublicKey::parse(&String::deserialize(deserializer)?)
        .map_err(|_| serde::de::Error::custom("expected a public key itself: the second line of its .pub file"))
}
