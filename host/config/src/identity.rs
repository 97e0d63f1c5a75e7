//! Who has signed in with the brand's single sign-on.
//!
//! The original is kept with the tokens. This is a copy in a plain file, since the policy needs it at every start and
//! a keyring is slow; each use of the tokens puts it right.

use std::fs;
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_sdk::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::paths::Paths;

/// This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Identity {
    /// The issuer's lasting id for the user.
    pub subject: String,
    /// An address or a name that people know the user by.
    pub name: String,
    /// None if the issuer did not say.
    pub groups: Option<Vec<String>>,
}

impl Identity {
    /// None while nobody is signed in.
    pub fn read(paths: &Paths) -> Option<Self> {
        Self::read_file(&Self::file(paths))
    }

    /// Makes the copy say `identity`, or that nobody is signed in.
    pub fn keep(identity: Option<&Self>, paths: &Paths) -> Result<()> {
        let file = Self::file(paths);
        match identity {
            _ if Self::read_file(&file).as_ref() == identity => Ok(()),
            Some(identity) => files::write_atomic(&file, serde_json::to_string(identity)?),
            None => files::optional(fs::remove_file(&file).context(file.display())).map(drop),
        }
    }

    pub(crate) fn file(paths: &Paths) -> PathBuf {
        paths.own.state.join("identity.json")
    }

    pub(crate) fn read_file(file: &Path) -> Option<Self> {
        serde_json::from_str(&files::read_text(file).ok()?).ok()
    }
}
