//! The plugins and versions that a policy pins or bans.

use semver::Version;
use serde::{Deserialize, Serialize};

/// A plugin's name. One that no plugin could have would bind nothing, so it is refused.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct PluginName(String);

/// A whole version, whose error says how to write one.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct PluginVersion(pub Version);

/// `NAME` for every version, or `NAME@VERSION` for one.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct PluginBan {
    name: PluginName,
    version: Option<Version>,
}

impl std::borrow::Borrow<str> for PluginName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for PluginName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if name.is_empty() || !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_')) {
            return Err(format!("{name:?} is no plugin's name; use lower-case letters, digits, `-` and `_`"));
        }
        Ok(Self(name))
    }
}

impl TryFrom<String> for PluginVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Version::parse(&text).map(Self).map_err(|_| format!("the version {text:?} must be like 1.2.0"))
    }
}

impl PluginBan {
    /// Another build of a banned version is banned too.
    pub fn covers(&self, name: &str, version: &Version) -> bool {
        self.name.0 == name && self.version.as_ref().is_none_or(|banned| banned.cmp_precedence(version).is_eq())
    }
}

impl TryFrom<String> for PluginBan {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some((name, version)) = text.split_once('@') else {
            return Ok(Self { name: text.try_into()?, version: None });
        };
        let PluginVersion(version) = version.to_owned().try_into()?;
        Ok(Self { name: name.to_owned().try_into()?, version: Some(version) })
    }
}

impl From<PluginBan> for String {
    fn from(PluginBan { name, version }: PluginBan) -> Self {
        match version {
            Some(version) => format!("{}@{version}", name.0),
            None => name.0,
        }
    }
}
