//! Changing a catalogue in a registry, which has no lock and cannot swap a tag on a condition.
//!
//! Each change is first stored under a tag of its own, which nobody else writes. The catalogue is then made from all
//! such entries, again and again until none has appeared meanwhile. So whoever writes it last has seen every change,
//! and what a killed publisher leaves undone, the next one does.

use std::collections::BTreeSet;

use brant_base::artifact::{self, PublicKey, SigningKey};
use brant_sdk::{Context, Error, ErrorKind, Result};
use jiff::Timestamp;

use crate::catalogue::{Catalogue, Change, Release};
use crate::repository::Repository;
use crate::signed::Signed;

const ENTRY: Signed = Signed { name: "change" };
/// No version's tag starts with a word and a dot.
const ENTRY_PREFIX: &str = "change.";
const CLAIM_PREFIX: &str = "claim.";

/// Fails if someone else is publishing other files under one of these versions. Of two who try at once, at least the
/// later sees the other's claim, so they cannot both go on.
pub fn claim(repository: &Repository, releases: &[Release]) -> Result<()> {
    let prefix = |release: &Release| format!("{CLAIM_PREFIX}{}.", &artifact::hash(release.tag().as_bytes())[..16]);
    let own = |release: &Release| format!("{}{}", prefix(release), release.digest.short());
    repository.set_tags(&Vec::from_iter(releases.iter().map(|release| (own(release), release.root()))))?;
    let claims = tags(repository, CLAIM_PREFIX)?;
    for release in releases {
        let prefix = prefix(release);
        if claims.iter().any(|claim| claim.starts_with(&prefix) && *claim != own(release)) {
            return Err(taken(release));
        }
    }
    Ok(())
}

pub fn taken(release: &Release) -> Error {
    Error::denied(format_args!(
        "other files have been uploaded as {release}, and a version never changes; give yours a new number"
    ))
}

pub fn append(repository: &Repository, change: &Change, key: &SigningKey) -> Result<()> {
    let entry = ENTRY.write(repository, &serde_json::to_vec(change)?, key)?;
    let tag = format!("{ENTRY_PREFIX}{}.{}", Timestamp::now().as_millisecond(), entry.digest.short());
    repository.set_tags(&[(tag, entry)])
}

/// The tags of all entries, the oldest first. A folder has none.
pub fn entries(repository: &Repository) -> Result<BTreeSet<String>> {
    tags(repository, ENTRY_PREFIX)
}

/// Applies those of `entries` that the catalogue lacks.
pub fn replay(
    repository: &Repository,
    entries: &BTreeSet<String>,
    catalogue: &mut Catalogue,
    key: &PublicKey,
) -> Result<()> {
    for tag in entries {
        if catalogue.journal.contains(tag) {
            continue;
        }
        let Some(entry) = repository.resolve(tag)? else { continue };
        let json = match ENTRY.read(repository, &entry, key) {
            // The right to push is not the right to publish.
            Err(error) if error.kind == ErrorKind::Denied => continue,
            read => read.context(tag)?,
        };
        catalogue.apply(serde_json::from_slice(&json).context(tag)?);
        catalogue.journal.insert(tag.clone());
    }
    Ok(())
}

fn tags(repository: &Repository, prefix: &str) -> Result<BTreeSet<String>> {
    let Repository::Registry(registry) = repository else { return Ok(BTreeSet::new()) };
    Ok(registry.tags()?.into_iter().filter(|tag| tag.starts_with(prefix)).collect())
}
