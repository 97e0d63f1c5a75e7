//! Whose data is whose. A plugin's folder, sign-ins and approvals go by its data name: its plain name for the first
//! signer to use that, and `NAME@SIGNER` for any other. Nothing is moved or deleted when the signer changes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use brant_base::artifact::{self, Item, PublicKey};
use brant_base::files;
use brant_sdk::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use crate::site::Installed;

/// One signer's plugin of one name.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub name: String,
    pub signer: Option<PublicKey>,
    pub data_name: String,
    /// The ids that its tools were approved under.
    extensions: Vec<String>,
}

/// Every plugin that is or was installed, the latest of each name last. The data outlasts the plugin, so this must too.
pub struct Owners {
    path: PathBuf,
    stored: Vec<Owner>,
    all: Vec<Owner>,
}

impl Owners {
    /// Those in the file at `path`, and those of the versions that are kept.
    pub fn read(path: PathBuf, items: &BTreeMap<String, Item<Installed>>) -> Result<Self> {
        let text = files::optional(files::read_text(&path))?;
        let stored: Vec<Owner> = serde_json::from_str(text.as_deref().unwrap_or("[]"))
            .map_err(|error| Error::invalid(format_args!("{error}; restore it, or delete it")))
            .context(path.display())?;
        let mut owners = Self { path, all: stored.clone(), stored };
        for (name, item) in items {
            for version in item.versions.iter().chain(item.current()) {
                let offers = version.details.manifest().map(|manifest| manifest.extensions).unwrap_or_default();
                owners.add(Owner {
                    name: name.clone(),
                    signer: version.signer.clone(),
                    data_name: version.details.data_name.clone().unwrap_or_else(|| name.clone()),
                    extensions: offers.into_iter().map(|offer| offer.id).collect(),
                });
            }
        }
        Ok(owners)
    }

    /// Called before the index may forget a version.
    pub fn save(&self) -> Result<()> {
        if self.all == self.stored {
            return Ok(());
        }
        files::write_atomic(&self.path, serde_json::to_vec(&self.all)?)
    }

    /// The owners of a name, the latest first.
    pub fn of(&self, name: &str) -> impl Iterator<Item = &Owner> {
        self.all.iter().rev().filter(move |owner| owner.name == name)
    }

    /// Whether the approvals under this extension's plain id were given to another signer's plugin.
    pub fn is_anothers_extension(&self, id: &str, signer: Option<&PublicKey>) -> bool {
        let has_plain_id = |owner: &&Owner| owner.data_name == owner.name && owner.extensions.iter().any(|it| it == id);
        let holders: Vec<_> = self.all.iter().filter(has_plain_id).map(|owner| owner.signer.as_ref()).collect();
        !holders.is_empty() && !holders.contains(&signer)
    }

    fn add(&mut self, mut owner: Owner) {
        if let Some(at) = self.all.iter().position(|old| old.name == owner.name && old.signer == owner.signer) {
            owner.extensions.extend(self.all.remove(at).extensions);
        }
        owner.extensions.sort();
        owner.extensions.dedup();
        self.all.push(owner);
    }
}

/// The data name of a signer that does not have the plain one.
pub fn separate_data_name(name: &str, signer: Option<&PublicKey>) -> String {
    match signer {
        // Not the key's id, which anyone can copy.
        Some(key) => format!("{name}@{:.16}", artifact::hash(key.file_text().as_bytes())),
        None => format!("{name}@unsigned"),
    }
}

/// Gives a data name to the versions that were stored without one. The plain name stays with the signer in use.
pub fn name_the_data(items: &mut BTreeMap<String, Item<Installed>>) {
    for (name, item) in items {
        let in_use = item.current().or(item.versions.last()).and_then(|version| version.signer.clone());
        for version in item.versions.iter_mut().filter(|version| version.details.data_name.is_none()) {
            let signer = version.signer.as_ref();
            let data_name = if signer == in_use.as_ref() { name.clone() } else { separate_data_name(name, signer) };
            version.details.data_name = Some(data_name);
        }
    }
}
