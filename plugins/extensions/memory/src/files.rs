//! Reading and replacing small files, so that neither another session nor a kill loses what they hold.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use brant_sdk::{Call, Context, Error, Result};

pub const LOCK: &str = ".lock";
const MAX_BYTES: u64 = 1 << 20;

/// A file that does not exist is empty.
pub fn read(path: &Path) -> Result<String> {
    let text = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(metadata) if metadata.len() > MAX_BYTES => Err(io::Error::other("it is over 1 MiB; split it")),
        _ => fs::read_to_string(path),
    };
    text.context(format_args!("cannot read {}", path.display()))
}

/// The right to change a folder's files. The system takes it back from a process that dies.
pub struct Turn {
    _held: File,
}

pub fn take_turn(dir: &Path, call: &Call) -> Result<Turn> {
    let failed = format!("cannot lock {}", dir.display());
    fs::create_dir_all(dir).context(&failed)?;
    let file = File::options().create(true).truncate(false).write(true).open(dir.join(LOCK)).context(&failed)?;
    // A blocking lock could not be cancelled.
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Turn { _held: file }),
            Err(TryLockError::WouldBlock) => call.check_cancelled()?,
            Err(TryLockError::Error(error)) => return Err(error).context(&failed),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Turn {
    /// Replaces a file in one step, or removes it if `text` is empty.
    pub fn save(&self, path: &Path, text: &str) -> Result<()> {
        if text.len() as u64 > MAX_BYTES {
            return Err(Error::invalid("a category holds at most 1 MiB; use another, or remove some memories"));
        }
        let saved = if text.is_empty() { fs::remove_file(path) } else { replace(path, text) };
        saved.context(format_args!("cannot write {}", path.display()))
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    // A link, as from a folder of dotfiles, stays one.
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    // The name is fixed, so what a killed writer left is cleared by the next.
    let draft = path.with_file_name(".memory-draft");
    let _ = fs::remove_file(&draft);
    let mut file = File::create_new(&draft)?;
    if let Ok(old) = path.metadata() {
        file.set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)
}
