//! A plugin as someone asks for it: `[INDEX:]NAME[@VERSION]`.

use std::fmt;

use brant_loader::manifest::is_name;
use brant_sdk::{Error, Result};
use semver::{Version, VersionReq};

#[derive(Clone, Debug)]
pub struct Wanted {
    pub index: Option<String>,
    pub name: String,
    /// A whole version, or its start, such as `1.2`.
    pub version: Option<String>,
}

impl Wanted {
    /// None for text of another shape, such as a path or an address.
    pub fn parse(text: &str) -> Option<Self> {
        let (names, version) = text.split_once('@').map_or((text, None), |(names, version)| (names, Some(version)));
        let names = names.to_lowercase();
        let (index, name) = names.split_once(':').map_or((None, &*names), |(index, name)| (Some(index), name));
        let version = version.map(|version| version.trim_start_matches('v')).filter(|version| *version != "latest");
        let is_sound = is_name(name) && index.is_none_or(is_name) && version.is_none_or(|it| requirement(it).is_some());
        is_sound.then(|| Self { index: index.map(String::from), name: name.into(), version: version.map(String::from) })
    }

    pub fn named(name: &str) -> Self {
        Self { index: None, name: name.into(), version: None }
    }

    /// The version, where nothing but a whole one will do.
    pub fn exact_version(&self) -> Result<Version> {
        let version = self.version.as_deref().and_then(|version| Version::parse(version).ok());
        version.ok_or_else(|| Error::invalid(format_args!("give a whole version, as in {}@1.2.0", self.name)))
    }

    pub fn accepts(&self, version: &Version) -> bool {
        let Some(wanted) = &self.version else { return true };
        match Version::parse(wanted) {
            Ok(exact) if !exact.build.is_empty() => exact == *version,
            _ => requirement(wanted).is_some_and(|requirement| requirement.matches(version)),
        }
    }
}

fn requirement(version: &str) -> Option<VersionReq> {
    VersionReq::parse(&format!("={version}")).ok()
}

impl fmt::Display for Wanted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(version) => write!(formatter, "{} {version}", self.name),
            None => formatter.write_str(&self.name),
        }
    }
}
