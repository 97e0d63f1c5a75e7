//! Listing, removing, disabling and rolling back what is installed. None of it runs a plugin's code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use brant_base::artifact::{Item, PublicKey, Publishers};
use brant_base::files;
use brant_sdk::manifest::Manifest;
use brant_sdk::{Context, Error, Result};

use crate::owners::{self, Owners};
use crate::site::{IndexOrigin, Installed};
use crate::{Catalogue, Plugin, Source, grants, needs};

/// The current version of an installed plugin, as the store has it.
pub struct InstalledPlugin {
    pub name: String,
    pub version: String,
    pub hash: String,
    pub path: PathBuf,
    /// The file or address that it came from.
    pub origin: String,
    pub index: Option<IndexOrigin>,
    pub signer: Option<PublicKey>,
    /// What it was granted.
    pub needs: BTreeSet<String>,
    /// Whether this very file is trusted, whatever becomes of its publisher.
    pub trusted: bool,
    pub enabled: bool,
    pub manifest: Manifest,
}

impl Catalogue {
    pub fn publishers(&self) -> &Publishers {
        &self.site.publishers
    }

    /// Every installed plugin, by name, even if it is disabled or the policy refuses it.
    pub fn installed(&self) -> Result<Vec<InstalledPlugin>> {
        let mut all = Vec::new();
        for (name, item) in self.site.store.items()? {
            let enabled = !item.disabled;
            let Some(current) = item.into_current() else { continue };
            let manifest = current.details.manifest().context(format_args!("the installed plugin {name}"))?;
            all.push(InstalledPlugin {
                path: self.site.store.path(&name, &current),
                name,
                version: current.version,
                hash: current.hash,
                origin: current.origin,
                index: current.details.index,
                signer: current.signer,
                needs: needs::of(&manifest),
                trusted: current.details.trusted,
                enabled,
                manifest,
            });
        }
        Ok(all)
    }

    /// The installed versions of a plugin.
    pub fn versions(&self, name: &str) -> Result<Option<Item<Installed>>> {
        Ok(self.site.store.items()?.remove(name))
    }

    /// The same, or else what the plugin is if not installed.
    pub fn installed_item(&self, name: &str) -> Result<Item<Installed>> {
        match self.versions(name)? {
            Some(item) => Ok(item),
            None => Err(not_installed(&*self.named(name)?)),
        }
    }

    /// Deletes every installed version; their data stays. It gives the data name of the version that was in use,
    /// unless a shipped plugin goes on with that.
    pub fn remove(&self, name: &str) -> Result<Option<String>> {
        let mut data_name = None;
        self.change(name, |item| {
            data_name = item.current().or(item.versions.last()).and_then(|it| it.details.data_name.clone());
            item.versions.clear();
            Ok(())
        })?;
        Ok(data_name.filter(|data_name| self.shipped(data_name).is_none()))
    }

    /// Goes to `version`, or else one back: from the first installed version, to the plugin that it replaced.
    pub fn roll_back(&self, name: &str, version: Option<&str>) -> Result<()> {
        self.change(name, |item| {
            item.current = self.rollback_target(name, item, version)?;
            self.check_usable(item)
        })
    }

    /// The position in `item` that a rollback goes to; none for the plugin that comes with the program.
    pub fn rollback_target(&self, name: &str, item: &Item<Installed>, version: Option<&str>) -> Result<Option<usize>> {
        match (version, item.current, self.shipped(name)) {
            (Some(version), ..) => item.position(version).map(Some),
            (None, Some(current @ 1..), _) => Ok(Some(current - 1)),
            (None, Some(0), Some(shipped)) => shipped.refusal.map_or(Ok(None), |why| Err(Error::denied(why))),
            _ => Err(Error::not_found(format_args!("{name} has no earlier version to go back to"))),
        }
    }

    /// Takes an installed plugin out of use, or puts it back. Its versions, data and sign-ins stay.
    pub fn set_enabled(&self, name: &str, enabled: bool) -> Result<()> {
        self.change(name, |item| {
            item.disabled = !enabled;
            if enabled { self.check_usable(item) } else { Ok(()) }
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

    /// Edits the index, once it is on record whose data is whose.
    pub(super) fn change_store(
        &self,
        edit: impl FnOnce(&mut BTreeMap<String, Item<Installed>>) -> Result<()>,
    ) -> Result<()> {
        self.site.store.change_all(|items| {
            owners::name_the_data(items);
            Owners::read(self.site.owners_file(), items)?.save()?;
            edit(items)
        })?;
        self.reload();
        Ok(())
    }

    fn change(&self, name: &str, edit: impl FnOnce(&mut Item<Installed>) -> Result<()>) -> Result<()> {
        self.installed_item(name)?;
        self.change_store(|items| edit(items.entry(name.into()).or_default()))
    }

    /// Fails if the next start would leave the current version out.
    fn check_usable(&self, item: &Item<Installed>) -> Result<()> {
        let Some(current) = item.current() else { return Ok(()) };
        let manifest = current.details.manifest()?;
        self.site.admit(&manifest, Source::Installed, Some(&current.hash), || current.signer.clone())?;
        self.check_no_rivals(&[&manifest])
    }
}

fn not_installed(plugin: &Plugin) -> Error {
    let place = if plugin.source == Source::Path { "is on the plugin path" } else { "comes with the program" };
    Error::invalid(format_args!("{} is not installed: it {place}", plugin.manifest.name))
}
