//! Installing, removing and rolling back. None of it runs a plugin's code.

use brant_base::artifact::{Artifact, Item, PublicKey, Publisher, Publishers, Version};
use brant_base::files;
use brant_sdk::manifest::Manifest;
use brant_sdk::{Context, Error, Result};
use serde_json::value::to_raw_value;

use crate::site::Installed;
use crate::{Catalogue, Plugin, Source, grants, manifest};

/// A plugin file whose signature and manifest have been checked.
pub struct Candidate {
    pub artifact: Artifact,
    pub manifest: Manifest,
    pub signer: Option<PublicKey>,
    /// The signer, if the user trusts it.
    pub publisher: Option<Publisher>,
}

impl Catalogue {
    pub fn publishers(&self) -> &Publishers {
        &self.site.publishers
    }

    /// Checks a file. With `key`, that key must have signed it.
    pub fn examine(&self, artifact: Artifact, key: Option<&PublicKey>) -> Result<Candidate> {
        let known: Vec<_> = key.cloned().into_iter().chain(self.publishers().keys()).collect();
        let signer = artifact.signer(&known)?;
        if let Some(key) = key.filter(|key| signer.as_ref() != Some(key)) {
            let origin = &artifact.origin;
            let id = key.id();
            return Err(Error::denied(format_args!("{origin}: no signature by the key {id} lies beside it")));
        }
        let manifest = manifest::read(&*artifact.bytes).context(&artifact.origin)?;
        let publisher = signer.as_ref().and_then(|key| self.publishers().find(key));
        Ok(Candidate { artifact, manifest, signer, publisher })
    }

    /// Fails if the candidate could not be used once installed. `trust` is the user's word for this one file.
    pub fn check_install(&self, candidate: &Candidate, trust: bool) -> Result<()> {
        let new = &candidate.manifest;
        self.site.admit(new, Source::Installed, || candidate.signer.clone())?;
        for old in self.all().iter().map(|plugin| &plugin.manifest).filter(|old| old.name != new.name) {
            if let Some(offer) = new.offers().find(|offer| old.offers().any(|it| it == *offer)) {
                return Err(Error::invalid(manifest::rivalry(&new.name, &old.name, offer)));
            }
        }
        if trust || candidate.publisher.is_some() {
            Ok(())
        } else {
            grants::check_isolable(new).map_err(|error| {
                Error::denied(format_args!("{error}; if you trust it with your whole account, add --trust"))
            })
        }
    }

    /// Stores the candidate beside its other versions, and makes it the one in use.
    pub fn install(&self, candidate: &Candidate, trust: bool) -> Result<()> {
        self.check_install(candidate, trust)?;
        let Candidate { artifact, manifest, signer, .. } = candidate;
        let json: serde_json::Value = serde_json::from_slice(manifest::json(&artifact.bytes)?)?;
        let details = Installed { trusted: trust, manifest: to_raw_value(&json)? };
        let version = Version::new(artifact, &manifest.version, signer.clone(), details);
        self.site.store.add(&manifest.name, artifact, version).inspect(|()| self.reload())
    }

    /// The installed versions of a plugin.
    pub fn versions(&self, name: &str) -> Result<Option<Item<Installed>>> {
        Ok(self.site.store.items()?.remove(name))
    }

    /// Deletes every installed version. The plugin's own data stays.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.change(name, |item| {
            item.versions.clear();
            Ok(())
        })
    }

    /// Goes to `version`, or else one back: from the first installed version, to the plugin that it replaced.
    pub fn roll_back(&self, name: &str, version: Option<&str>) -> Result<()> {
        self.change(name, |item| {
            item.current = match (version, item.current) {
                (Some(version), _) => Some(item.position(version)?),
                (None, Some(current @ 1..)) => Some(current - 1),
                (None, Some(0)) if self.ships(name) => None,
                (None, _) => return Err(Error::not_found(format_args!("{name} has no earlier version to go back to"))),
            };
            Ok(())
        })
    }

    /// Has a plugin run isolated even though it is trusted, or ends that.
    pub fn isolate(&self, name: &str, isolate: bool) -> Result<()> {
        let list = self.site.isolated_list();
        let _lock = files::lock(&list)?;
        let mut names = self.site.isolated_names()?;
        if isolate || !names.iter().any(|other| other == name) {
            let plugin = self.named(name)?;
            isolate.then(|| grants::check_isolable(&plugin.manifest)).transpose()?;
        }
        names.retain(|other| other != name);
        names.extend(isolate.then(|| name.into()));
        files::write_atomic(&list, names.iter().map(|name| format!("{name}\n")).collect::<String>())?;
        self.reload();
        Ok(())
    }

    fn change(&self, name: &str, edit: impl FnOnce(&mut Item<Installed>) -> Result<()>) -> Result<()> {
        if self.versions(name)?.is_none() {
            return Err(not_installed(&*self.named(name)?));
        }
        self.site.store.change(name, edit).inspect(|()| self.reload())
    }
}

fn not_installed(plugin: &Plugin) -> Error {
    let place = if plugin.source == Source::Path { "is on the plugin path" } else { "comes with the program" };
    Error::invalid(format_args!("{} is not installed: it {place}", plugin.manifest.name))
}
