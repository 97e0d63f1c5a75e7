//! What is installed, plugins and bundles alike.

use std::collections::BTreeSet;
use std::path::PathBuf;

use brant_base::artifact::{self, PublicKey};
use brant_config::bundles::{self, Receipt};
use brant_config::plugin_lock::Kind;
use brant_config::policy::Policy;
use brant_loader::{Change, Sheet, needs};
use brant_sdk::Result;

use super::Manager;
use crate::bundle;
use crate::catalogue::{Catalogue, Release};
use crate::index::Index;

pub struct Held {
    pub name: String,
    pub version: String,
    pub kind: Kind,
    pub hash: String,
    pub signer: Option<PublicKey>,
    pub needs: BTreeSet<String>,
    /// What its index was called; none if it came from a file.
    pub index: Option<String>,
    /// What that index's withdrawals are kept under.
    pub index_fingerprint: Option<String>,
    /// The place of that index, or the file.
    pub origin: String,
    /// Whether this very file is trusted.
    pub trusted: bool,
    path: PathBuf,
}

impl Manager<'_> {
    pub fn held(&self) -> Result<Vec<Held>> {
        let mut all = Vec::new();
        for plugin in self.plugins.installed()? {
            all.push(Held {
                name: plugin.name,
                version: plugin.version,
                kind: Kind::Plugin,
                hash: plugin.hash,
                signer: plugin.signer,
                needs: plugin.needs,
                index: plugin.index.as_ref().map(|index| index.name.clone()),
                index_fingerprint: plugin.index.and_then(|index| index.fingerprint),
                origin: plugin.origin,
                trusted: plugin.trusted,
                path: plugin.path,
            });
        }
        for path in bundles::of_user(&self.config.paths) {
            let Some(receipt) = Receipt::read(&path) else { continue };
            all.push(Held {
                name: path.file_name().unwrap_or_default().to_string_lossy().into(),
                version: receipt.version,
                kind: Kind::Bundle,
                hash: receipt.hash,
                signer: Some(receipt.signer),
                needs: receipt.needs,
                index: Some(receipt.index),
                index_fingerprint: receipt.index_fingerprint,
                origin: receipt.origin,
                trusted: false,
                path,
            });
        }
        Ok(all)
    }
}

impl Held {
    /// For a bundle: who signed it, and what it holds.
    pub fn bundle_sheet(&self) -> Sheet {
        let mut sheet = Sheet::default();
        sheet.add("From", &self.origin);
        if let Some(signer) = &self.signer {
            sheet.add_bundle(signer, &self.needs);
        }
        sheet
    }

    /// The index that it came from: by its place, or by its name if it has moved.
    pub fn index_among<'a>(&self, indexes: &'a [Index]) -> Option<&'a Index> {
        let name = self.index.as_ref()?;
        let by_place = indexes.iter().find(|index| index.location.to_string() == self.origin);
        by_place.or_else(|| indexes.iter().find(|index| index.name == *name))
    }

    /// The release that has these very bytes.
    pub fn release_in<'a>(&self, catalogue: &'a Catalogue) -> Option<&'a Release> {
        catalogue
            .release(&self.name, &self.version)
            .filter(|release| release.hashes.values().any(|it| *it == self.hash))
    }

    /// Fails if the policy rules out this version.
    pub fn check_policy(&self, policy: &Policy) -> Result<()> {
        check_policy(policy, self.kind, &self.name, &self.version, &self.hash, self.signer.as_ref())
    }

    /// Whether its files are still those that were installed.
    pub fn is_intact(&self) -> bool {
        match self.kind {
            Kind::Plugin => artifact::read_file(&self.path).is_ok_and(|bytes| artifact::hash(&bytes) == self.hash),
            Kind::Bundle => Receipt::read(&self.path).is_some_and(|receipt| bundle::is_intact(&self.path, &receipt)),
        }
    }

    /// What the user would have to agree to, going by the catalogue.
    pub fn changes_to(&self, release: &Release) -> Vec<Change> {
        let mut changes = Vec::new();
        if self.signer.as_ref() != Some(&release.signer) {
            changes.push(Change::Signer { old: self.signer.clone(), new: Some(release.signer.clone()) });
        }
        let wider = needs::beyond(&release.needs, &self.needs);
        if !wider.is_empty() {
            changes.push(Change::Needs(wider));
        }
        if release.compared_to(&self.version).is_lt() {
            let to = release.version.to_string();
            changes.push(Change::Downgrade { from: self.version.clone(), to, from_shipped: false });
        }
        changes
    }
}

/// Fails if the policy rules out a version, whether it is installed or only on offer.
pub fn check_policy(
    policy: &Policy,
    kind: Kind,
    name: &str,
    version: &str,
    hash: &str,
    signer: Option<&PublicKey>,
) -> Result<()> {
    if let (Kind::Bundle, Some(signer)) = (kind, signer) {
        return policy.check_bundle(name, version, hash, signer);
    }
    policy.check_plugin_version(name, version)?;
    policy.check_in_lock(name, Some(hash))
}
