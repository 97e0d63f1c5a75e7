//! The plugins that come with the program, as an installed one of the same name is measured against them.

use std::path::PathBuf;

use brant_base::artifact::{Artifact, PublicKey};
use brant_base::files;
use serde::Deserialize;

use crate::Source;
use crate::change::is_older;
use crate::site::Site;

#[derive(Clone)]
pub struct Shipped {
    pub name: String,
    pub version: String,
    pub source: Source,
    /// None if it is inside the executable.
    pub file: Option<PathBuf>,
    /// Why a policy forbids it, if one does.
    pub refusal: Option<String>,
}

/// The part of a distribution's inventory that names who may sign its next version.
#[derive(Deserialize)]
struct Inventory {
    update_keys: Vec<PublicKey>,
}

impl Shipped {
    /// Whether an installed plugin of this version hides a newer one that could be used.
    pub fn is_newer_than(&self, version: &str) -> bool {
        self.refusal.is_none() && is_older(version, &self.version)
    }

    /// Whether `key` has signed this plugin, or could replace it anyway by signing an update of the program.
    pub(super) fn is_made_by(&self, key: &PublicKey, site: &Site) -> bool {
        let inventory = site.brand_dir.as_ref().and_then(|dir| files::read_text(&dir.join("inventory.json")).ok());
        let inventory = inventory.and_then(|text| serde_json::from_str::<Inventory>(&text).ok());
        let signer = || Artifact::read(self.file.as_ref()?).ok()?.signer(std::slice::from_ref(key)).ok()?;
        inventory.is_some_and(|it| it.update_keys.contains(key)) || signer().as_ref() == Some(key)
    }
}
