//! An index as this machine knows it: a name, a place, and the key that signs its catalogue.

use std::fmt;
use std::path::Path;

use brant_base::artifact::PublicKey;
use brant_config::plugin_lock::IndexEntry;
use brant_loader::manifest::is_name;
use brant_sdk::{Context, Error, Result};
use serde::Serialize;

use crate::location::Location;

#[derive(Clone, Debug)]
pub struct Index {
    pub name: String,
    pub location: Location,
    pub key: PublicKey,
    /// What its catalogue must have as its `id`. A lock has one.
    pub id: Option<String>,
    pub set_by: SetBy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SetBy {
    Policy,
    Brand,
    User,
    /// For one command only.
    Lock,
}

impl Index {
    /// From its entry in `file`, where a relative path starts.
    pub fn read(name: &str, entry: &IndexEntry, file: &Path, set_by: SetBy) -> Result<Self> {
        let read = || -> Result<Self> {
            check_name(name)?;
            let location = Location::parse(&entry.location, &file.with_file_name(""))?;
            Ok(Self { name: name.into(), location, key: entry.key.clone(), id: entry.id.clone(), set_by })
        };
        read().context(format_args!("{}: the index {name:?}", file.display()))
    }

    pub fn entry(&self) -> IndexEntry {
        IndexEntry { location: self.location.to_string(), key: self.key.clone(), id: self.id.clone() }
    }
}

pub fn check_name(name: &str) -> Result<()> {
    if is_name(name) {
        return Ok(());
    }
    Err(Error::invalid("an index's name is up to 64 lower-case letters, digits, `-` or `_`"))
}

impl fmt::Display for Index {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the index {} ({})", self.name, self.location)
    }
}

impl fmt::Display for SetBy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
