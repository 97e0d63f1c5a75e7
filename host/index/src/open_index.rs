//! An index whose catalogue has been fetched and verified.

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

pub struct OpenIndex {
    pub index: Index,
    pub catalogue: Catalogue,
    /// The index itself, or a mirror of it.
    pub(crate) repository: Repository,
    /// The signed catalogue in that repository.
    pub(crate) root: Descriptor,
}

impl OpenIndex {
    pub(crate) fn fetch(index: &Index, cache: &Cache, http: &Http) -> Result<Self> {
        let began = Timestamp::now();
        let seen = cache.seen();
        let open = Self::read(index, &index.location, http)?;
        cache.check_not_older(&open.catalogue, seen)?;
        catalogue::check_unexpired(open.catalogue.expires)?;
        cache.keep(&open.catalogue, began)?;
        Ok(open)
    }

    /// A mirror lags behind by its nature. Where this machine has seen a newer catalogue, that one decides.
    pub(crate) fn fetch_from_mirror(index: &Index, mirror: &Location, cache: &Cache, http: &Http) -> Result<Self> {
        let mut open = Self::read(index, mirror, http)?;
        match cache.catalogue().filter(|kept| kept.serial > open.catalogue.serial) {
            Some(kept) => open.catalogue = kept,
            // Dated so that no search takes it for fresh.
            None => cache.keep(&open.catalogue, Timestamp::UNIX_EPOCH)?,
        }
        catalogue::check_unexpired(open.catalogue.expires)?;
        Ok(open)
    }

    fn read(index: &Index, location: &Location, http: &Http) -> Result<Self> {
        let repository = Repository::to_read(location, http);
        let mut root = None;
        if *location != index.location {
            root = repository.resolve(&index.tag_in_mirrors())?;
        }
        if root.is_none() {
            root = repository.resolve(catalogue::TAG)?;
        }
        let root = root.ok_or_else(|| Error::not_found("there is no catalogue; check the place, or publish to it"))?;
        let catalogue = Catalogue::parse(&catalogue::SIGNED.read(&repository, &root, &index.key)?)?;
        Ok(Self { index: index.clone(), catalogue, repository, root })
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
