//! `share/NAME/packaged.json`, by which a copy knows that a package manager owns it.

use std::path::Path;

use brant_base::files;
use brant_sdk::{Context, Error, Result};
use serde::{Deserialize, Serialize};

pub(super) const FILE_NAME: &str = "packaged.json";

/// A kind of package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Deb,
    Rpm,
    Npm,
    Brew,
    Msi,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Deb, Self::Rpm, Self::Npm, Self::Brew, Self::Msi];

    pub fn name(self) -> &'static str {
        match self {
            Self::Deb => "deb",
            Self::Rpm => "rpm",
            Self::Npm => "npm",
            Self::Brew => "brew",
            Self::Msi => "msi",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Packaged {
    pub(super) format: Format,
    /// The name that the package manager knows it by.
    pub(super) package: String,
}

impl Packaged {
    /// That of the distribution whose `share/NAME` is `dir`, if it came in a package.
    pub fn read(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(FILE_NAME);
        let text = files::optional(files::read_text(&path))?;
        text.map(|text| serde_json::from_str(&text).context(path.display())).transpose()
    }

    /// Says how to get a newer version.
    pub fn refuse_update(&self) -> Error {
        let package = &self.package;
        let how = match self.format {
            Format::Deb => format!("`sudo apt install --only-upgrade {package}`, or `sudo dpkg -i` with a newer .deb"),
            Format::Rpm => format!("`sudo dnf upgrade {package}`, or `sudo rpm -U` with a newer .rpm"),
            Format::Npm => format!("`npm install -g {package}@latest`, or `npm install -g` with a newer .tgz"),
            Format::Brew => format!("`brew upgrade {package}`"),
            Format::Msi => "`msiexec /i` and a newer .msi".into(),
        };
        Error::invalid(format_args!("a package manager installed this copy; update it with {how}"))
    }

    /// Says how to get another version, older ones included.
    pub fn refuse_version(&self) -> Error {
        let package = &self.package;
        let how = match self.format {
            Format::Deb => format!("`sudo apt install {package}=VERSION`, or `sudo dpkg -i` with its .deb"),
            Format::Rpm => format!("`sudo dnf install {package}-VERSION`, or `sudo rpm -U --oldpackage` with its .rpm"),
            Format::Npm => format!("`npm install -g {package}@VERSION`, or `npm install -g` with its .tgz"),
            Format::Brew => format!("`brew reinstall {package}`, once its tap has that version's formula"),
            Format::Msi => "`msiexec /i` and its .msi".into(),
        };
        Error::invalid(format_args!("a package manager installed this copy; change its version with {how}"))
    }
}
