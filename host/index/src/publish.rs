//! Changing an index: new versions, withdrawals, and a later expiry.

use std::fs::File;
use std::path::Path;

use brant_base::artifact::{self, PublicKey, SigningKey};
use brant_base::http::Http;
use brant_sdk::{Context, Error, Result};
use jiff::{SignedDuration, Timestamp};
use semver::Version;

use crate::cache::Cache;
use crate::catalogue::{self, Catalogue, Change, Release};
use crate::journal;
use crate::location::Location;
use crate::oci::Descriptor;
use crate::package::Package;
use crate::repository::Repository;
use crate::withdrawals::Withdrawals;

const USUAL_VALIDITY: SignedDuration = SignedDuration::from_hours(90 * 24);
const MAX_ROUNDS: usize = 50;

/// One change to an index. Readers see none of it before [`commit`](Self::commit).
pub struct Publication<'a> {
    repository: Repository,
    _lock: Option<File>,
    key: &'a SigningKey,
    public: PublicKey,
    cache: Cache,
    withdrawals: Withdrawals,
    catalogue: Catalogue,
    releases: Vec<Release>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    New,
    /// These very files were published before.
    Unchanged,
    /// Other files have its version.
    Taken,
}

impl<'a> Publication<'a> {
    pub fn begin(location: &Location, key: &'a SigningKey, state_dir: &Path, http: &Http) -> Result<Self> {
        let public = key.public()?;
        let cache = Cache::new(state_dir, location, &public);
        let seen = cache.seen();
        let (repository, lock) = Repository::to_write(location, http)?;
        let catalogue = current(&repository, location, &public)?;
        if catalogue.serial == 0 {
            cache.forget()?;
        } else {
            // To sign an old catalogue anew would undo the withdrawals since.
            cache.check_follows(&catalogue, seen)?;
        }
        let withdrawals = Withdrawals::new(state_dir, &catalogue::fingerprint(&catalogue.id, &public));
        Ok(Self { repository, _lock: lock, key, public, cache, withdrawals, catalogue, releases: Vec::new() })
    }

    pub fn is_of_a_new_index(&self) -> bool {
        self.catalogue.serial == 0
    }

    /// What [`add`](Self::add) would meet.
    pub fn outcome(&self, package: &Package) -> Outcome {
        match self.catalogue.release(&package.name, &package.version.to_string()) {
            None => Outcome::New,
            Some(old) if package.is_published_as(old) && old.withdrawn.is_none() => Outcome::Unchanged,
            Some(_) => Outcome::Taken,
        }
    }

    /// Fails unless the package's version is new or unchanged.
    pub fn check(&self, package: &Package) -> Result<()> {
        if self.outcome(package) == Outcome::Taken {
            return Err(Error::denied(format_args!(
                "{package} has been published before, and a version never changes or comes back; \
                 give it a new number, with the files of all platforms at once"
            )));
        }
        match self.catalogue.releases_of(&package.name).iter().find(|old| old.kind != package.kind) {
            Some(old) => Err(Error::denied(format_args!("{old} is a {}; choose another name", old.kind))),
            None => Ok(()),
        }
    }

    pub fn add(&mut self, package: &Package) -> Result<()> {
        self.check(package)?;
        // Writing an unchanged one again mends a damaged file or a moved tag.
        let release = package.write(&self.repository)?;
        // A mirror has versions that its catalogue does not list.
        let is_taken = |old: Descriptor| old.digest != release.digest;
        if self.outcome(package) == Outcome::New && self.repository.resolve(&release.tag())?.is_some_and(is_taken) {
            return Err(journal::taken(&release));
        }
        self.releases.push(release);
        Ok(())
    }

    pub fn withdraw(&mut self, name: &str, version: &Version, reason: &str) -> Result<()> {
        let release = self.catalogue.release(name, &version.to_string());
        let release = release.ok_or_else(|| Error::not_found(format_args!("the index has no {name} {version}")))?;
        self.releases.push(Release { withdrawn: Some(reason.into()), ..release.clone() });
        Ok(())
    }

    /// Signs the new catalogue, and gives it. With no `expires`, its life is never shortened.
    pub fn commit(mut self, expires: Option<Timestamp>) -> Result<Catalogue> {
        let now = Timestamp::from_second(Timestamp::now().as_second()).context("the clock")?;
        let expires = expires.unwrap_or(self.catalogue.expires.max(now + USUAL_VALIDITY));
        let change = Change { releases: std::mem::take(&mut self.releases), expires };
        let added = change.releases.iter().filter(|release| release.withdrawn.is_none());
        let mut tags = Vec::from_iter(added.clone().map(|release| (release.tag(), release.root())));
        if let Repository::Layout(_) = self.repository {
            self.catalogue.apply(change);
            tags.push(self.write_catalogue()?);
            self.repository.set_tags(&tags)?;
        } else {
            let is_new =
                |release: &&Release| self.catalogue.release(&release.name, &release.version.to_string()).is_none();
            journal::claim(&self.repository, &Vec::from_iter(added.filter(is_new).cloned()))?;
            self.repository.set_tags(&tags)?;
            journal::append(&self.repository, &change, self.key)?;
            self.settle()?;
        }
        self.withdrawals.keep(&self.catalogue)?;
        self.cache.keep(&self.catalogue, Timestamp::now())?;
        Ok(self.catalogue)
    }

    /// Writes the catalogue until it holds every entry of the journal.
    fn settle(&mut self) -> Result<()> {
        let mut entries = journal::entries(&self.repository)?;
        for _ in 0..MAX_ROUNDS {
            journal::replay(&self.repository, &entries, &mut self.catalogue, &self.public)?;
            self.repository.set_tags(&[self.write_catalogue()?])?;
            let latest = journal::entries(&self.repository)?;
            if latest == entries {
                return Ok(());
            }
            entries = latest;
        }
        Err(Error::transient(
            "others keep changing the index; your change is stored, and the last of them will list it",
        ))
    }

    fn write_catalogue(&self) -> Result<(String, Descriptor)> {
        let root = catalogue::SIGNED.write(&self.repository, &serde_json::to_vec(&self.catalogue)?, self.key)?;
        Ok((catalogue::TAG.into(), root))
    }
}

/// The catalogue with every change that is stored, expired or not.
fn current(repository: &Repository, location: &Location, key: &PublicKey) -> Result<Catalogue> {
    let entries = journal::entries(repository)?;
    let mut catalogue = match repository.resolve(catalogue::TAG)? {
        Some(root) => Catalogue::parse(&catalogue::SIGNED.read(repository, &root, key)?)?,
        None => Catalogue::empty(new_id(location)),
    };
    journal::replay(repository, &entries, &mut catalogue, key)?;
    Ok(catalogue)
}

fn new_id(location: &Location) -> String {
    let seed = match location {
        // With no lock, two who start the index at once must come to the same id.
        Location::Registry { .. } => location.to_string(),
        // One folder may serve to build several indexes, each of which is then uploaded.
        _ => format!("{location}\n{}", Timestamp::now().as_nanosecond()),
    };
    artifact::hash(seed.as_bytes())[..32].into()
}
