//! An index whose catalogue has been fetched and verified.

use std::path::Path;

use brant_base::http::Http;
use brant_sdk::{Context, Error, Result};
use jiff::Timestamp;

use crate::cache::Cache;
use crate::catalogue::{self, Catalogue, Release};
use crate::index::Index;
use crate::location::Location;
use crate::oci::Descriptor;
use crate::package::{self, Download};
use crate::repository::{Progress, Repository};
use crate::withdrawals::Withdrawals;

pub struct OpenIndex {
    pub index: Index,
    /// With every withdrawal that this machine knows of, as a copy may lag behind.
    pub catalogue: Catalogue,
    /// The index itself, or a mirror of it.
    pub(crate) repository: Repository,
    /// The signed catalogue in that repository.
    pub(crate) root: Descriptor,
}

impl OpenIndex {
    pub(crate) fn fetch(index: &Index, state_dir: &Path, http: &Http) -> Result<Self> {
        let began = Timestamp::now();
        let cache = Cache::new(state_dir, &index.location, &index.key);
        let seen = cache.seen();
        let mut open = Self::read(index, &index.location, index.id.as_deref(), http)?;
        cache.check_follows(&open.catalogue, seen)?;
        open.merge_withdrawals(state_dir)?;
        catalogue::check_unexpired(open.catalogue.expires)?;
        cache.keep(&open.catalogue, began)?;
        Ok(open)
    }

    /// A mirror lags behind by its nature, so an older catalogue is no fault here.
    pub(crate) fn fetch_from_mirror(index: &Index, mirror: &Location, state_dir: &Path, http: &Http) -> Result<Self> {
        let seen = Cache::new(state_dir, &index.location, &index.key).seen();
        let id = index.id.clone().or(seen.map(|seen| seen.id));
        let mut open = Self::read(index, mirror, id.as_deref(), http)?;
        open.merge_withdrawals(state_dir)?;
        catalogue::check_unexpired(open.catalogue.expires)?;
        Ok(open)
    }

    /// `id` is what the catalogue must have, if that is known.
    fn read(index: &Index, location: &Location, id: Option<&str>, http: &Http) -> Result<Self> {
        let repository = Repository::to_read(location, http);
        let mut root = None;
        if let Some(id) = id
            && *location != index.location
        {
            root = repository.resolve(&catalogue::tag_in_mirrors(id, &index.key))?;
        }
        if root.is_none() {
            root = repository.resolve(catalogue::TAG)?;
        }
        let root = root.ok_or_else(|| Error::not_found("there is no catalogue; check the place, or publish to it"))?;
        let catalogue = Catalogue::parse(&catalogue::SIGNED.read(&repository, &root, &index.key)?)?;
        if id.is_some_and(|id| id != catalogue.id) {
            return Err(Error::denied(
                "the catalogue is of another index with the same key; check the place, \
                 or if the index was started anew, delete its `id` in the lock and lock again",
            ));
        }
        Ok(Self { index: index.clone(), catalogue, repository, root })
    }

    fn merge_withdrawals(&mut self, state_dir: &Path) -> Result<()> {
        let withdrawals = Withdrawals::new(state_dir, &self.fingerprint());
        withdrawals.keep(&self.catalogue)?;
        withdrawals.apply_to(&mut self.catalogue);
        Ok(())
    }

    /// The same for the index and all its copies, and for no other index.
    pub fn fingerprint(&self) -> String {
        catalogue::fingerprint(&self.catalogue.id, &self.index.key)
    }

    /// Fetches a release's file for `platform`, and checks it against all that the catalogue says. None of it is run.
    pub fn download(&self, release: &Release, platform: &str, progress: Progress<'_>) -> Result<Download> {
        release.check_usable(platform)?;
        let mut download = package::download(&self.repository, release, platform, progress).context(release)?;
        if let Download::Library(artifact) = &mut download {
            artifact.origin = self.index.location.to_string();
        }
        Ok(download)
    }
}
