//! Empty folders that stand for protected ones that do not exist, since the kernel can cover only what does.
//!
//! Sessions in one workspace share them. Each holds a shared lock, and the last to leave removes the folder.

use std::fs::{self, File, Metadata};
use std::io::ErrorKind::{AlreadyExists, NotADirectory, NotFound, PermissionDenied, ReadOnlyFilesystem};
use std::path::{Path, PathBuf};

use brant_sdk::{Context, Result};
use brant_system::files::{folder_with_mode, is_same, mode, set_mode_of};

/// The sticky bit, by which a later session knows a placeholder that a killed one left.
const MARK: u32 = 0o1000;

#[derive(Debug)]
pub struct Placeholder {
    pub path: PathBuf,
    folder: File,
}

impl Placeholder {
    /// None where the user may not make a folder, and so no tool can.
    pub fn hold(path: &Path) -> Result<Option<Self>> {
        loop {
            match folder_with_mode(MARK | 0o755).create(path) {
                Err(error) if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | NotADirectory) => {
                    return Ok(None);
                }
                Err(error) if error.kind() == AlreadyExists && path.is_dir() => {}
                made => made.context(format_args!("cannot reserve {}", path.display()))?,
            }
            match File::open(path).and_then(|folder| folder.lock_shared().map(|()| folder)) {
                Ok(folder) if is_at(&folder, path) => return Ok(Some(Self { path: path.into(), folder })),
                Err(error) if error.kind() != NotFound => return Err(error).context(path.display()),
                // Another session was just leaving.
                _ => {}
            }
        }
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        if self.folder.try_lock().is_ok() && is_at(&self.folder, &self.path) && fs::remove_dir(&self.path).is_err() {
            // It has been put to use.
            unmark(&self.folder);
        }
    }
}

pub fn is_placeholder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| is_marked(&it)) && path.read_dir().is_ok_and(|mut it| it.next().is_none())
}

pub fn is_marked(metadata: &Metadata) -> bool {
    metadata.is_dir() && mode(metadata) & (MARK | 0o002) == MARK
}

/// Whether `folder` has not been removed or replaced since it was opened.
fn is_at(folder: &File, path: &Path) -> bool {
    let ours = folder.metadata().ok();
    let found = path.metadata().ok();
    ours.zip(found).is_some_and(|(ours, found)| is_same(&ours, &found))
}

fn unmark(folder: &File) {
    let _ = folder.metadata().and_then(|it| set_mode_of(folder, mode(&it) & !MARK));
}
