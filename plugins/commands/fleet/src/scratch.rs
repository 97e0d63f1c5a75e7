//! The folder in which one process keeps its rows' checkouts.

use std::fs::{self, File};
use std::io::{self, Write};

use brant_sdk::path::RealPath;
use tempfile::TempDir;

const LOCK: &str = "lock";

pub struct Scratch {
    _lock: File,
    folder: TempDir,
}

impl Scratch {
    /// Also removes those that killed processes have left.
    pub fn new(product: &str) -> io::Result<Self> {
        let (prefix, temp) = (format!("{product}-fleet-"), std::env::temp_dir().real_path()?);
        for entry in fs::read_dir(&temp)?.flatten().filter(|it| it.file_name().to_string_lossy().starts_with(&prefix)) {
            let lock = entry.path().join(LOCK);
            // The file is empty until its owner has locked it.
            let was_locked = fs::symlink_metadata(&lock).is_ok_and(|it| it.is_file() && it.len() > 0);
            if was_locked && File::options().write(true).open(lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(&prefix).tempdir_in(temp)?;
        let mut lock = File::create(folder.path().join(LOCK))?;
        lock.lock()?;
        writeln!(lock, "{}", std::process::id())?;
        Ok(Self { _lock: lock, folder })
    }

    pub fn fresh(&self) -> io::Result<TempDir> {
        tempfile::Builder::new().prefix("row-").tempdir_in(&self.folder)
    }
}
