//! The trusted publishers, each a `NAME.pub` file.

use std::fs;
use std::path::{Path, PathBuf};

use brant_sdk::{Context, Error, Result};

use super::PublicKey;
use crate::files;

#[derive(Clone, Debug)]
pub struct Publisher {
    pub name: String,
    pub key: PublicKey,
}

impl Publisher {
    fn read(path: &Path) -> Result<Self> {
        Ok(Self { name: path.file_stem().unwrap_or_default().to_string_lossy().into(), key: PublicKey::read(path)? })
    }
}

#[derive(Debug)]
pub struct Publishers {
    /// The user's own.
    pub dir: PathBuf,
    /// The files that a policy names.
    pub managed: Vec<PathBuf>,
}

impl Publishers {
    /// Each publisher, or why its file cannot be read.
    pub fn read(&self) -> Vec<Result<Publisher>> {
        self.managed.iter().chain(&self.own_files()).map(|path| Publisher::read(path)).collect()
    }

    pub fn keys(&self) -> Vec<PublicKey> {
        self.read().into_iter().flatten().map(|publisher| publisher.key).collect()
    }

    pub fn find(&self, key: &PublicKey) -> Option<Publisher> {
        self.read().into_iter().flatten().find(|publisher| publisher.key == *key)
    }

    pub fn add(&self, name: &str, key: &PublicKey) -> Result<()> {
        let path = self.path(name)?;
        if files::optional(PublicKey::read(&path))?.is_some_and(|old| old != *key) {
            return Err(Error::invalid(format_args!("another key is trusted as `{name}`; pick a name with --name")));
        }
        files::write_atomic(&path, key.file_text())
    }

    /// Removes a publisher's key, under whatever other names the user trusts it too.
    pub fn remove(&self, name: &str) -> Result<()> {
        let named = self.read().into_iter().flatten().find(|publisher| publisher.name == name);
        let named = named.ok_or_else(|| Error::not_found(format_args!("no trusted publisher is called `{name}`")))?;
        let holds_it = |path: &&PathBuf| PublicKey::read(path).is_ok_and(|key| key == named.key);
        if let Some(path) = self.managed.iter().find(holds_it) {
            return Err(Error::denied(format_args!("{name} is trusted by the policy, in {}", path.display())));
        }
        for path in self.own_files().iter().filter(holds_it) {
            fs::remove_file(path).context(path.display())?;
        }
        Ok(())
    }

    fn own_files(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = files::entries(&self.dir).map(|it| it.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "pub"));
        paths.sort();
        paths
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        if name.is_empty() || name.contains(|c: char| c.is_control() || matches!(c, '/' | '\\' | ':')) {
            return Err(Error::invalid(format_args!("{name:?} cannot be a file's name; pick another with --name")));
        }
        Ok(self.dir.join(format!("{name}.pub")))
    }
}
