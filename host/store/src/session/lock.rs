//! One process at a time in a session.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use brant_system::files::{TELLS_REMOVED, is_removed};

/// The right to add to a session. It is a lock on a file, so it ends with the process, however that ends.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// Gives `None` if someone holds it.
    pub fn take(path: PathBuf) -> io::Result<Option<Self>> {
        loop {
            let file = brant_base::files::open_for_locking(&path)?;
            match file.try_lock() {
                // The last holder removed it between our two steps.
                Ok(()) if is_removed(&file)? => {}
                Ok(()) => return Ok(Some(Self { path, _file: file })),
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if TELLS_REMOVED {
            let _ = fs::remove_file(&self.path);
        }
    }
}
