//! What an index holds. OCI has no search, and a tag proves nothing, so this signed list is what counts.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use brant_base::artifact::{self, PublicKey};
use brant_config::plugin_lock::{ANY_PLATFORM, Kind, Pin};
use brant_loader::manifest::is_name;
use brant_sdk::{Context, Error, Result};
use jiff::Timestamp;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::oci::{self, Descriptor, Digest};
use crate::signed::Signed;
use crate::wanted::Wanted;

pub const TAG: &str = "catalogue";
pub const SIGNED: Signed = Signed { name: "catalogue" };
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Catalogue {
    /// The version of this format.
    format: u32,
    /// Tells apart the indexes that one key signs. It never changes, and a copy has the original's.
    pub id: String,
    /// Grows with every change, so that an older catalogue cannot pass for the newest.
    pub serial: u64,
    /// After this time it is refused. That bounds how long a server can hide a newer one.
    pub expires: Timestamp,
    /// In a registry, the tags of the changes that it has taken in.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) journal: BTreeSet<String>,
    /// Every version that the index has, by name and then by version.
    releases: Vec<Release>,
}

/// One version of a plugin or a bundle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    /// The name of the plugin or bundle.
    pub name: String,
    /// Its version.
    pub version: Version,
    /// `plugin` or `bundle`.
    pub kind: Kind,
    /// One line, for searches.
    pub description: String,
    /// The digest of its OCI index.
    pub(crate) digest: Digest,
    /// The size of that index in bytes.
    pub(crate) size: u64,
    /// The SHA-256 of its file for each platform.
    pub hashes: BTreeMap<String, String>,
    /// The public key that has signed its files.
    pub signer: PublicKey,
    /// All that it asks for.
    pub needs: BTreeSet<String>,
    /// Only if it has been withdrawn: the reason, which may be empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<String>,
}

/// What one command does to a catalogue. Changes give the same releases in whatever order they are applied.
#[derive(Serialize, Deserialize)]
pub struct Change {
    /// New ones, and those that are now withdrawn.
    pub releases: Vec<Release>,
    pub expires: Timestamp,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl Catalogue {
    pub(crate) fn empty(id: String) -> Self {
        Self {
            format: FORMAT,
            id,
            serial: 0,
            expires: Timestamp::UNIX_EPOCH,
            journal: BTreeSet::new(),
            releases: Vec::new(),
        }
    }

    pub(crate) fn parse(json: &[u8]) -> Result<Self> {
        let parsed = serde_json::from_slice::<Self>(json);
        let format = match &parsed {
            Ok(catalogue) => catalogue.format,
            Err(_) => serde_json::from_slice(json).map_or(FORMAT, |header: Header| header.format),
        };
        if format != FORMAT {
            return Err(Error::invalid("the catalogue was written by a newer version; upgrade to read it"));
        }
        let mut catalogue = parsed.context("the catalogue is broken")?;
        if let Some(Release { name, .. }) = catalogue.releases.iter().find(|release| !is_name(&release.name)) {
            return Err(Error::invalid(format_args!("the catalogue is broken: {name:?} cannot be a plugin's name")));
        }
        catalogue.releases.sort_by(|a, b| a.order().cmp(&b.order()));
        Ok(catalogue)
    }

    pub(crate) fn apply(&mut self, change: Change) {
        self.serial += 1;
        self.expires = change.expires;
        for release in change.releases {
            match self.releases.binary_search_by(|other| other.order().cmp(&release.order())) {
                Ok(at) if release.withdrawn.is_some() => self.releases[at].withdrawn = release.withdrawn,
                Ok(_) => {}
                Err(at) => self.releases.insert(at, release),
            }
        }
    }

    /// Takes over the withdrawal of a release, if it lists the same files.
    pub(crate) fn mark_withdrawn(&mut self, withdrawn: Release) {
        let Ok(at) = self.releases.binary_search_by(|other| other.order().cmp(&withdrawn.order())) else { return };
        let release = &mut self.releases[at];
        if release.hashes == withdrawn.hashes && release.withdrawn.is_none() {
            release.withdrawn = withdrawn.withdrawn;
        }
    }

    /// Whether it is `other` at a later time. A copy that someone has published to has gone its own way.
    pub(crate) fn supersedes(&self, other: &Self) -> bool {
        let keeps = |old: &Release| {
            let new = self.releases_of(&old.name).iter().find(|new| new.digest == old.digest);
            new.is_some_and(|new| new.withdrawn.is_some() || old.withdrawn.is_none())
        };
        self.id == other.id && self.serial > other.serial && other.releases.iter().all(keeps)
    }

    /// The releases of each name, the oldest first.
    pub(crate) fn by_name(&self) -> impl Iterator<Item = &[Release]> {
        self.releases.chunk_by(|a, b| a.name == b.name)
    }

    /// The oldest first.
    pub fn releases_of(&self, name: &str) -> &[Release] {
        let start = self.releases.partition_point(|release| release.name.as_str() < name);
        let end = self.releases.partition_point(|release| release.name.as_str() <= name);
        &self.releases[start..end]
    }

    pub fn release(&self, name: &str, version: &str) -> Option<&Release> {
        self.releases_of(name).iter().find(|release| release.version.to_string() == version)
    }

    /// The newest release that fits, is not withdrawn, runs on `platform` and is `allowed`. If there is none, the error
    /// says what is wrong with the one that came nearest. A pre-release has to be asked for, unless there is no other.
    pub fn choose(
        &self,
        wanted: &Wanted,
        platform: &str,
        allowed: impl Fn(&Release) -> Result<()>,
    ) -> Result<&Release> {
        let all = self.releases_of(&wanted.name);
        let skips_previews = wanted.version.is_none() && all.iter().any(|release| release.version.pre.is_empty());
        let mut first_refusal = None;
        for release in all.iter().rev().filter(|release| wanted.accepts(&release.version)) {
            if skips_previews && !release.version.pre.is_empty() {
                continue;
            }
            match release.check_usable(platform).and_then(|()| allowed(release)) {
                Ok(()) => return Ok(release),
                Err(refusal) => first_refusal = first_refusal.or(Some(refusal)),
            }
        }
        Err(first_refusal.unwrap_or_else(|| {
            let newest = all.iter().rev().filter(|release| release.withdrawn.is_none()).take(10);
            let versions = Vec::from_iter(newest.map(|release| release.version.to_string())).join(", ");
            let others = if versions.is_empty() { String::new() } else { format!("; it has {versions}") };
            Error::not_found(format_args!("the index has no {wanted}{others}"))
        }))
    }

    /// The release that a lock pins, if it is still what the lock says.
    pub fn pinned(&self, pin: &Pin) -> Result<&Release> {
        let Pin { name, version, .. } = pin;
        let release = self.release(name, version);
        let release =
            release.ok_or_else(|| Error::not_found(one_line(&format!("the index has no {name} {version}"))))?;
        release.check_not_withdrawn()?;
        let wider = brant_loader::needs::beyond(&release.needs, &pin.needs);
        let fault = if release.signer != pin.signer {
            format!("has another signer than the lock's: the key {}, and not {}", release.signer.id(), pin.signer.id())
        } else if !wider.is_empty() {
            format!("needs more than the lock grants: {}", one_line(&wider.join(", ")))
        } else if release.digest() != pin.digest || release.hashes != pin.hashes || release.kind != pin.kind {
            "has other bytes than the lock pins".into()
        } else {
            return Ok(release);
        };
        Err(Error::denied(format_args!("{release} {fault}")))
    }
}

impl Release {
    fn order(&self) -> (&str, &Version) {
        (&self.name, &self.version)
    }

    pub fn digest(&self) -> String {
        self.digest.to_string()
    }

    /// Builds of one version are equal, and so is text that is no version.
    pub fn compared_to(&self, version: &str) -> Ordering {
        Version::parse(version).map_or(Ordering::Equal, |other| self.version.cmp_precedence(&other))
    }

    pub(crate) fn root(&self) -> Descriptor {
        Descriptor::new(oci::IMAGE_INDEX, self.digest.clone(), self.size)
    }

    pub(crate) fn tag(&self) -> String {
        tag(&self.name, &self.version)
    }

    /// `index` is the name that the lock has for the index.
    pub fn pin(&self, index: &str) -> Pin {
        Pin {
            name: self.name.clone(),
            version: self.version.to_string(),
            kind: self.kind,
            index: index.into(),
            digest: self.digest(),
            hashes: self.hashes.clone(),
            signer: self.signer.clone(),
            needs: self.needs.clone(),
        }
    }

    pub fn hash_for(&self, platform: &str) -> Result<&str> {
        let hash = self.hashes.get(if self.kind == Kind::Bundle { ANY_PLATFORM } else { platform });
        hash.map(String::as_str).ok_or_else(|| {
            let built = one_line(&Vec::from_iter(self.hashes.keys().map(String::as_str)).join(", "));
            Error::invalid(format_args!("{self} is not built for the platform {platform}, only for {built}"))
        })
    }

    pub fn check_not_withdrawn(&self) -> Result<()> {
        match self.withdrawn.as_deref() {
            None => Ok(()),
            Some("") => Err(Error::denied(format_args!("{self} has been withdrawn"))),
            Some(reason) => Err(Error::denied(format_args!("{self} has been withdrawn ({})", one_line(reason)))),
        }
    }

    pub fn check_usable(&self, platform: &str) -> Result<()> {
        self.check_not_withdrawn()?;
        self.hash_for(platform).map(drop)
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.name, self.version)
    }
}

/// Names an index wherever it is copied to. Anyone can copy an id, so the key is a part of it.
pub fn fingerprint(id: &str, key: &PublicKey) -> String {
    artifact::hash(format!("{id}\n{key}").as_bytes())[..32].into()
}

/// A mirror holds the catalogues of all the indexes in a lock, each under a tag of its own.
pub fn tag_in_mirrors(id: &str, key: &PublicKey) -> String {
    format!("{TAG}.{}", fingerprint(id, key))
}

/// A tag cannot hold a `+`, and a version no `_`.
pub fn tag(name: &str, version: &Version) -> String {
    format!("{name}-{version}").replace('+', "_")
}

/// A publisher's text cannot add a line to ours.
pub fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

pub fn check_unexpired(expires: Timestamp) -> Result<()> {
    if Timestamp::now() < expires {
        return Ok(());
    }
    Err(Error::denied(format_args!(
        "the catalogue expired at {expires:.0}, so it may hide a withdrawal; \
         have it renewed, make a mirror again, or check this machine's clock"
    )))
}
