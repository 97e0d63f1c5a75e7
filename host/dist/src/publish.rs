//! The folder that goes on a server. Builds for several platforms add to the same one.

use std::fs;
use std::path::{Path, PathBuf};

use brant_base::artifact::{self, SigningKey};
use brant_config::brand::Brand;
use brant_sdk::{Context, Error, Result};

use crate::inventory::Inventory;
use crate::tree::{Entry, Tree};

const INSTALL_SCRIPT: &str = include_str!("install.sh");
const ARCHIVE_SUFFIX: &str = ".tar.gz";

/// Which versions an update looks at.
#[derive(Clone, Copy)]
pub enum Channel {
    Latest,
    /// Pre-releases, such as 2.1.0-rc.1.
    Canary,
}

impl Channel {
    /// The file that holds the channel's newest version number.
    pub(super) fn file(self, name: &str, platform: &str) -> String {
        let channel = match self {
            Self::Latest => "latest",
            Self::Canary => "canary",
        };
        format!("{name}-{channel}-{platform}.txt")
    }
}

pub(super) fn archive_name(name: &str, version: &str, platform: &str) -> String {
    format!("{name}-{version}-{platform}{ARCHIVE_SUFFIX}")
}

/// Writes the archive of `distribution` into `dir` with all that installs and updates need, and gives its path.
pub fn publish(distribution: &Tree, brand: &Brand, key: Option<&SigningKey>, dir: &Path) -> Result<PathBuf> {
    let Inventory { name, version, platform, .. } = Inventory::of(distribution)?;
    let archive = archive_name(&name, &version, &platform);
    let bytes = distribution.pack(&format!("{name}-{version}"))?;

    let mut payload = Tree::default();
    let signature = format!("{archive}.minisig");
    match key {
        Some(key) => payload.add(signature, key.sign(&bytes, &format!("{name} {version} {platform}"))?)?,
        // One from an earlier build would no longer match.
        None => drop(fs::remove_file(dir.join(signature))),
    }
    payload.add(&archive, bytes)?;
    payload.write(dir, |_| Ok(()))?;

    // These come second, as they point to the archive.
    let mut pointers = Tree::default();
    let checksums = checksums(dir, &format!("{name}-{version}-")).context(dir.display())?;
    let script = install_script(brand, &checksums)?;
    pointers.insert("install.sh".into(), Entry { bytes: script.into(), executable: true })?;
    pointers.add("SHA256SUMS", checksums)?;
    let is_final = semver::Version::parse(&version).is_ok_and(|version| version.pre.is_empty());
    let channel = if is_final { Channel::Latest } else { Channel::Canary };
    pointers.add(channel.file(&name, &platform), version + "\n")?;
    pointers.write(dir, |_| Ok(()))?;
    Ok(dir.join(archive))
}

/// As `sha256sum` prints them.
fn checksums(dir: &Path, prefix: &str) -> Result<String> {
    let mut names: Vec<_> = fs::read_dir(dir)?.flatten().flat_map(|entry| entry.file_name().into_string()).collect();
    names.retain(|name| name.starts_with(prefix) && name.ends_with(ARCHIVE_SUFFIX));
    names.sort();
    let line = |name: &String| Ok(format!("{}  {name}\n", artifact::hash(&artifact::read_file(&dir.join(name))?)));
    names.iter().map(line).collect()
}

fn install_script(brand: &Brand, checksums: &str) -> Result<String> {
    let address = brand.update_url.as_deref().unwrap_or_default();
    let values = [("name", &*brand.name), ("version", &brand.version), ("checksums", checksums), ("from", address)];
    values.into_iter().try_fold(INSTALL_SCRIPT.to_owned(), |script, (key, value)| {
        let quoted = shlex::try_quote(value.trim_end()).map_err(Error::invalid)?;
        Ok(script.replacen(&format!("'@{key}@'"), &quoted, 1))
    })
}
