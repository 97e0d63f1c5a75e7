//! A job: all that a machine needs to run its rows, and no secret.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub const REPOSITORY: &str = "repository";
pub const REVISION: &str = "revision";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Job {
    pub title: String,
    /// The recipe's place among `files`.
    pub recipe: String,
    /// By their paths from a common folder, with `/` between names.
    pub files: BTreeMap<String, File>,
    pub parameters: BTreeSet<String>,
    pub has_response: bool,
    /// The names of those that the recipe asks for.
    pub secrets: BTreeSet<String>,
    pub requires: Vec<Requirement>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub checks_out: bool,
    pub columns: Vec<String>,
    /// What a row has unless it says otherwise.
    pub shared: Row,
    pub rows_hash: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    pub text: String,
    pub is_executable: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    /// By column. An empty cell is left out.
    pub values: BTreeMap<String, String>,
    /// The text of each `file` parameter.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
}

impl Row {
    pub fn over(&self, shared: &Self) -> Self {
        let mut whole = shared.clone();
        whole.values.extend(self.values.clone());
        whole.files.extend(self.files.clone());
        whole
    }
}

impl Job {
    pub fn hash(&self) -> Result<String> {
        Ok(hash(&serde_json::to_string(self)?))
    }

    /// Writes its files into `folder`.
    pub fn unpack(&self, folder: &Path) -> Result<()> {
        ensure!(self.files.contains_key(&self.recipe), "the job does not hold its recipe");
        for (name, file) in &self.files {
            let stays_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
            ensure!(stays_inside, "the job's file {name} would lie outside its folder");
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(&path, &file.text)?;
            #[cfg(unix)]
            if file.is_executable {
                fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
            }
        }
        Ok(())
    }
}

/// A plugin, and the versions of it that will do.
#[derive(Clone, Serialize, Deserialize)]
pub struct Requirement {
    pub plugin: String,
    pub versions: String,
}

impl Requirement {
    /// `NAME`, `NAME@1.2` or `NAME>=1.2,<2`.
    pub fn parse(text: &str) -> Result<Self> {
        let (plugin, rest) = text.split_at(text.find(['@', '=', '<', '>', '^', '~']).unwrap_or(text.len()));
        let versions = match rest.trim_start_matches('@').trim() {
            "" => "*".into(),
            exact if exact.starts_with(|c: char| c.is_ascii_digit()) => format!("={exact}"),
            range => range.replace("==", "="),
        };
        let is_valid = !plugin.trim().is_empty() && semver::VersionReq::parse(&versions).is_ok();
        ensure!(is_valid, "expected NAME, NAME@1.2.3 or 'NAME>=1.2,<2'");
        Ok(Self { plugin: plugin.trim().into(), versions })
    }

    pub fn accepts(&self, version: &str) -> bool {
        let parsed = semver::VersionReq::parse(&self.versions).ok().zip(version.parse().ok());
        self.versions == "*" || parsed.is_some_and(|(versions, version)| versions.matches(&version))
    }
}

pub fn hash(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
