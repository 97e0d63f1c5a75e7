//! Every withdrawal that this machine has fetched, from an index itself or from any copy of it.

use std::fs;
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_sdk::Result;

use crate::catalogue::{Catalogue, Release};

/// Those of one index. The list only grows, so no older catalogue can undo one.
pub struct Withdrawals {
    file: PathBuf,
}

impl Withdrawals {
    pub fn new(state_dir: &Path, fingerprint: &str) -> Self {
        Self { file: Self::folder(state_dir).join(format!("{fingerprint}.json")) }
    }

    /// Where those of all indexes are.
    pub(crate) fn folder(state_dir: &Path) -> PathBuf {
        state_dir.join("plugin-withdrawals")
    }

    /// Fails if the file with this hash has been withdrawn.
    pub fn check(&self, name: &str, hash: &str) -> Result<()> {
        let is_it = |release: &Release| release.name == name && release.hashes.values().any(|it| it == hash);
        self.releases().into_iter().find(is_it).map_or(Ok(()), |release| release.check_not_withdrawn())
    }

    /// Marks in `catalogue` those that it lacks.
    pub(crate) fn apply_to(&self, catalogue: &mut Catalogue) {
        for release in self.releases() {
            catalogue.mark_withdrawn(release);
        }
    }

    /// Adds those of a verified catalogue.
    pub(crate) fn keep(&self, catalogue: &Catalogue) -> Result<()> {
        let mut new = Vec::from_iter(catalogue.by_name().flatten().filter(|it| it.withdrawn.is_some()).cloned());
        if new.is_empty() {
            return Ok(());
        }
        let _lock = files::lock(&self.file)?;
        let mut kept = self.releases();
        new.retain(|release| !kept.iter().any(|old| old.digest == release.digest));
        if new.is_empty() {
            return Ok(());
        }
        kept.extend(new);
        files::write_atomic(&self.file, serde_json::to_vec(&kept)?)
    }

    /// A damaged file counts as empty, and the next fetch writes it anew.
    fn releases(&self) -> Vec<Release> {
        fs::read(&self.file).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }
}
