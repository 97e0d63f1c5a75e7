//! Putting files back. This runs outside any sandbox, so it follows no link that a tool may have left.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::os;
use super::plan::FileChange;
use super::store::Store;
use super::version::{Change, Kind, Version};
use crate::{Context, Error, Result};

/// Does what it can, and gives what it could not. `files` are in the order of their paths.
pub fn apply(root: &Path, store: &Store, files: &[&FileChange]) -> Vec<Error> {
    let (mut files, mut failures) = (files.to_vec(), Vec::new());
    let mut pass = |work: &dyn Fn(&Path, &Change) -> Result<()>| {
        files.retain(|file| {
            let outcome = work(&file.path, &file.change).context(file.path.display());
            outcome.map_err(|error| failures.push(error)).is_ok()
        });
        files.reverse();
    };
    // The passes go in turn from the outside in and from the inside out.
    pass(&|path, change| prepare(root, path, change));
    pass(&|path, change| Ok(clear(&root.join(path), change)?));
    pass(&|path, change| change.to.map_or(Ok(()), |version| create(root, path, store, version)));
    pass(&|path, change| match change.to {
        Some(Version { kind: Kind::Folder, mode, .. }) => Ok(os::set_mode(&root.join(path), mode)?),
        _ => Ok(()),
    });
    failures
}

fn prepare(root: &Path, path: &Path, change: &Change) -> Result<()> {
    match Version::read(root, path).map(|(version, _)| version) {
        found if found != change.from => Err(Error::other("it has changed since the diff was shown")),
        Some(Version { kind: Kind::Folder, mode, .. }) if mode & 0o700 != 0o700 => {
            Ok(os::set_mode(&root.join(path), mode | 0o700)?)
        }
        _ => Ok(()),
    }
}

/// Removes what must go, unless a rename will replace it.
fn clear(path: &Path, change: &Change) -> io::Result<()> {
    match (change.from.map(|it| it.kind), change.to.map(|it| it.kind)) {
        (None, _) | (Some(Kind::Folder), Some(Kind::Folder)) | (Some(Kind::File | Kind::Link), Some(Kind::File)) => {
            Ok(())
        }
        // What is still in it is the user's, or was never followed.
        (Some(Kind::Folder), None) if fs::read_dir(path)?.next().is_some() => Ok(()),
        (Some(Kind::Folder), _) => fs::remove_dir(path),
        _ => fs::remove_file(path),
    }
}

fn create(root: &Path, path: &Path, store: &Store, version: Version) -> Result<()> {
    if path.ancestors().skip(1).any(|folder| root.join(folder).is_symlink()) {
        return Err(Error::other("a folder above it has become a link"));
    }
    let path = root.join(path);
    let folder = path.parent().unwrap_or(root);
    fs::create_dir_all(folder)?;
    match version.kind {
        Kind::File => {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&store.get(&version.hash)?)?;
            os::set_mode(file.path(), version.mode)?;
            file.persist(&path).map_err(io::Error::from)?;
        }
        Kind::Link => os::link(&os::path(&store.get(&version.hash)?), &path)?,
        Kind::Folder if path.symlink_metadata().is_err() => fs::create_dir(&path)?,
        Kind::Folder if path.is_symlink() => return Err(Error::other("it has become a link")),
        Kind::Folder | Kind::Opaque => {}
    }
    Ok(())
}
