//! The publishers that the user trusts: a folder of `NAME.pub` files.

use std::fs;
use std::path::PathBuf;

use super::PublicKey;
use crate::{Context, Error, Result, files};

#[derive(Clone, Debug)]
pub struct Publisher {
    pub name: String,
    pub key: PublicKey,
}

#[derive(Debug)]
pub struct Publishers {
    pub dir: PathBuf,
}

impl Publishers {
    /// Each `.pub` file by name, or why it cannot be read.
    pub fn read(&self) -> Vec<Result<Publisher>> {
        let mut paths: Vec<_> = fs::read_dir(&self.dir).into_iter().flatten().flatten().map(|it| it.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "pub"));
        paths.sort();
        let read = |path: &PathBuf| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
            Ok(Publisher { name, key: PublicKey::read(path)? })
        };
        paths.iter().map(read).collect()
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

    /// Removes a publisher's key, under whatever other names it is trusted too.
    pub fn remove(&self, name: &str) -> Result<()> {
        let all: Vec<_> = self.read().into_iter().flatten().collect();
        let named = all.iter().find(|publisher| publisher.name == name);
        let named = named.ok_or_else(|| Error::not_found(format_args!("no trusted publisher is called `{name}`")))?;
        let mut paths = all.iter().filter(|other| other.key == named.key).map(|other| self.path(&other.name));
        paths.try_for_each(|path| path.and_then(|path| fs::remove_file(&path).context(path.display())))
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        if name.is_empty() || name.contains(|c: char| c.is_control() || matches!(c, '/' | '\\' | ':')) {
            return Err(Error::invalid(format_args!("{name:?} cannot be a file's name; pick another with --name")));
        }
        Ok(self.dir.join(format!("{name}.pub")))
    }
}
