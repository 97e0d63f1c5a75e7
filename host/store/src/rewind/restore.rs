//! Putting files back. This runs outside any sandbox, so it follows no link that a tool may have left.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use brant_sdk::{Context, Error, Result};
use brant_system::files::{path_of, set_mode, symlink};

use super::plan::FileChange;
use super::store::Store;
use super::version::{Change, Kind, Version};

/// Does what it can, and gives what it could not. `files` are in the order of their paths.
///
/// Files are put back before any is removed, since what a call moved or packed must not go until its source is back.
pub fn apply(root: &Path, store: &Store, files: &[&FileChange]) -> Vec<Error> {
    let mut failures = Vec::new();
    let prepared = attempt(files.iter().copied(), &mut failures, |path, change| prepare(root, path, change));
    let lower = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
    let becomes_file = |file: &&&FileChange| file.change.to.is_some_and(|to| to.kind != Kind::Folder);
    let taken: HashSet<_> = prepared.iter().filter(becomes_file).map(|file| lower(&file.path)).collect();
    // Where letter case is ignored, a name that differs only in that is in the way too.
    let is_in_the_way = |file: &FileChange| lower(&file.path).ancestors().any(|path| taken.contains(path));
    let (replaced, removed): (Vec<_>, Vec<_>) =
        prepared.into_iter().partition(|file| file.change.to.is_some() || is_in_the_way(file));

    let clear = |path: &Path, change: &Change| Ok(clear(&root.join(path), change)?);
    let cleared = attempt(replaced.into_iter().rev(), &mut failures, clear);
    let created = attempt(cleared.into_iter().rev(), &mut failures, |path, change| {
        change.to.map_or(Ok(()), |version| create(root, path, store, version))
    });
    if failures.is_empty() {
        attempt(removed.into_iter().rev(), &mut failures, clear);
    } else {
        let left =
            |file: &FileChange| format!("{}: not removed, as another file could not be put back", file.path.display());
        failures.extend(removed.into_iter().map(|file| Error::other(left(file))));
    }
    attempt(created.into_iter().rev(), &mut failures, |path, change| match change.to {
        Some(Version { kind: Kind::Folder, mode, .. }) => Ok(set_mode(&root.join(path), mode)?),
        _ => Ok(()),
    });
    failures
}

/// Does `work` for each file, and gives those for which it went well.
fn attempt<'a>(
    files: impl Iterator<Item = &'a FileChange>,
    failures: &mut Vec<Error>,
    work: impl Fn(&Path, &Change) -> Result<()>,
) -> Vec<&'a FileChange> {
    let mut done = Vec::new();
    for file in files {
        match work(&file.path, &file.change).context(file.path.display()) {
            Ok(()) => done.push(file),
            Err(error) => failures.push(error),
        }
    }
    done
}

fn prepare(root: &Path, path: &Path, change: &Change) -> Result<()> {
    match Version::read(root, path).map(|(version, _)| version) {
        found if found != change.from => Err(Error::other("it has changed since the diff was shown")),
        Some(Version { kind: Kind::Folder, mode, .. }) if mode & 0o700 != 0o700 => {
            Ok(set_mode(&root.join(path), mode | 0o700)?)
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
            set_mode(file.path(), version.mode)?;
            // Windows replaces no read-only file, and makes the one that is moved writable.
            if cfg!(windows) && path.symlink_metadata().is_ok_and(|found| found.is_file()) {
                set_mode(&path, 0o600)?;
            }
            brant_base::files::move_into_place(file, &path)?;
            if cfg!(windows) {
                set_mode(&path, version.mode)?;
            }
        }
        Kind::Link => symlink(&path_of(&store.get(&version.hash)?), &path)?,
        Kind::Folder if path.symlink_metadata().is_err() => fs::create_dir(&path)?,
        Kind::Folder if path.is_symlink() => return Err(Error::other("it has become a link")),
        Kind::Folder | Kind::Opaque => {}
    }
    Ok(())
}
