//! Versions side by side in a folder, with one index that says which is current.
//!
//! A file is written before the index names it and deleted after the index forgets it, so a change that is
//! interrupted leaves the old version in use.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::marker::PhantomData;
use std::path::PathBuf;

use brant_sdk::{Context, Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Artifact, PublicKey, hash, signature_path};
use crate::files;

const FORMAT: u32 = 1;
/// Limit: versions that are kept of a plugin, or of the program. Past it: the oldest goes.
const KEPT_VERSIONS: usize = 5;

/// `T` is what its owner keeps about each version.
#[derive(Debug)]
pub struct VersionStore<T> {
    dir: PathBuf,
    /// Ends the name of each file, such as `.so`.
    suffix: &'static str,
    details: PhantomData<fn() -> T>,
}

#[derive(Serialize, Deserialize)]
struct Index<Items> {
    format: u32,
    items: Items,
}

/// The versions of one name, the one used longest ago first.
#[derive(Debug, Serialize, Deserialize)]
pub struct Item<T> {
    /// An index into `versions`; none after a rollback past the first.
    pub current: Option<usize>,
    pub versions: Vec<Version<T>>,
    /// Whether it is kept out of use, whichever version is current.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disabled: bool,
}

impl<T> Default for Item<T> {
    fn default() -> Self {
        Self { current: None, versions: Vec::new(), disabled: false }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Version<T> {
    pub version: String,
    pub hash: String,
    pub origin: String,
    /// The key whose signature was checked when it was added.
    pub signer: Option<PublicKey>,
    pub details: T,
}

impl<T> Version<T> {
    pub fn new(artifact: &Artifact, version: &str, signer: Option<PublicKey>, details: T) -> Self {
        Self { version: version.into(), hash: hash(&artifact.bytes), origin: artifact.origin.clone(), signer, details }
    }

    /// Enough of the hash to tell two builds of one version apart.
    pub fn short_hash(&self) -> &str {
        self.hash.get(..12).unwrap_or(&self.hash)
    }
}

impl<T> Item<T> {
    pub fn current(&self) -> Option<&Version<T>> {
        self.versions.get(self.current?)
    }

    pub fn into_current(self) -> Option<Version<T>> {
        self.versions.into_iter().nth(self.current?)
    }

    /// Makes `version` the current one, and forgets the oldest if there are too many.
    pub fn push(&mut self, version: Version<T>) {
        // A rollback goes back to the version that was in use, which need not be the last one added.
        if let Some(current) = self.current.filter(|&current| current < self.versions.len()) {
            self.versions[current..].rotate_left(1);
        }
        self.versions.retain(|old| old.hash != version.hash);
        self.versions.push(version);
        self.versions.drain(..self.versions.len().saturating_sub(KEPT_VERSIONS));
        self.current = Some(self.versions.len() - 1);
    }

    /// The index of the latest version with this number, or with a hash that starts so.
    pub fn position(&self, wanted: &str) -> Result<usize> {
        let fits = |it: &Version<T>| it.version == wanted || (wanted.len() >= 4 && it.hash.starts_with(wanted));
        self.versions.iter().rposition(fits).ok_or_else(|| {
            let kept: Vec<_> = self.versions.iter().map(|it| it.version.as_str()).collect();
            Error::not_found(format_args!("version {wanted} is not kept; there is {}", kept.join(", ")))
        })
    }
}

impl<T: Serialize + DeserializeOwned> VersionStore<T> {
    pub fn new(dir: PathBuf, suffix: &'static str) -> Self {
        Self { dir, suffix, details: PhantomData }
    }

    /// Everything in the store, from one read.
    pub fn items(&self) -> Result<BTreeMap<String, Item<T>>> {
        self.items_as()
    }

    /// As [`items`](Self::items), with the details read as another type.
    pub fn items_as<D: DeserializeOwned>(&self) -> Result<BTreeMap<String, Item<D>>> {
        let path = self.index_path();
        let read = fs::read_to_string(&path).context(path.display());
        let Some(text) = files::optional(read)? else { return Ok(BTreeMap::new()) };
        let fault = match serde_json::from_str(&text) {
            Ok(Index { format: FORMAT, items }) => return Ok(items),
            Err(error) if !is_of_another_format(&text) => {
                format!("{error}; restore it, or delete it and install again")
            }
            _ => "written by a newer version; upgrade to use it".into(),
        };
        Err(Error::invalid(fault)).context(path.display())
    }

    pub fn path<D>(&self, name: &str, version: &Version<D>) -> PathBuf {
        self.dir.join(name).join(format!("{}-{}{}", version.version, version.short_hash(), self.suffix))
    }

    /// Writes a version's files, which the index is yet to name. `name` and the version's number must be safe in a
    /// file's name.
    pub fn write(&self, name: &str, version: &Version<T>, artifact: &Artifact) -> Result<()> {
        let path = self.path(name, version);
        files::write_atomic(&path, &artifact.bytes)?;
        match &artifact.signature {
            Some(text) => files::write_atomic(&signature_path(&path), text),
            None => Ok(()),
        }
    }

    /// Deletes the files or folders of versions that the index does not name.
    pub fn discard<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) {
        for path in paths {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
            let _ = fs::remove_file(signature_path(path));
            let _only_if_empty = path.parent().map(fs::remove_dir);
        }
    }

    /// Edits one name's entry, as [`change_all`](Self::change_all) does.
    pub fn change(&self, name: &str, edit: impl FnOnce(&mut Item<T>) -> Result<()>) -> Result<()> {
        self.change_all(|items| edit(items.entry(name.into()).or_default()))
    }

    /// Edits the index under a lock and in one write, and discards the versions that it no longer has.
    pub fn change_all(&self, edit: impl FnOnce(&mut BTreeMap<String, Item<T>>) -> Result<()>) -> Result<()> {
        let _lock = files::lock(&self.index_path())?;
        let mut items = self.items()?;
        let before = self.paths(&items);
        edit(&mut items)?;
        let after = self.paths(&items);
        items.retain(|_, item| !item.versions.is_empty());
        let saved = files::write_atomic(&self.index_path(), serde_json::to_vec(&Index { format: FORMAT, items })?);
        saved.inspect_err(|_| self.discard(after.difference(&before)))?;
        self.discard(before.difference(&after));
        Ok(())
    }

    fn paths(&self, items: &BTreeMap<String, Item<T>>) -> BTreeSet<PathBuf> {
        items.iter().flat_map(|(name, item)| item.versions.iter().map(|version| self.path(name, version))).collect()
    }

    pub fn index_path(&self) -> PathBuf {
        self.dir.join("index.json")
    }
}

fn is_of_another_format(index: &str) -> bool {
    serde_json::from_str::<Index<serde::de::IgnoredAny>>(index).is_ok_and(|index| index.format != FORMAT)
}
