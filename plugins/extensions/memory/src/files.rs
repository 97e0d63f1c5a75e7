//! Reading and replacing small files, so that neither another session nor a kill loses what they hold.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use brant_sdk::{Call, Context, Error, Result, text};

pub const LOCK: &str = ".lock";
/// Limit: a category of memories, in bytes. Past it: refused.
const MAX_BYTES: u64 = 1 << 20;

/// A file that does not exist is empty.
pub fn read(path: &Path) -> Result<String> {
    Ok(text::decode(&read_bytes(path)?).into_owned())
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let failed = format!("cannot read {}", path.display());
    let bytes = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(metadata) if metadata.len() > MAX_BYTES => Err(io::Error::other("it is over 1 MiB; split it")),
        _ => fs::read(path),
    };
    let bytes = bytes.context(&failed)?;
    if text::is_binary(&bytes) {
        return Err(Error::invalid(format_args!("{failed}: it is not text")));
    }
    Ok(bytes)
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
            Ok(()) => break,
            Err(TryLockError::WouldBlock) => call.check_cancelled()?,
            Err(TryLockError::Error(error)) => return Err(error).context(&failed),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    // A writer that was killed has left a copy of memories, which the user may since have had forgotten.
    for entry in fs::read_dir(dir).context(&failed)?.flatten() {
        if brant_save::is_draft(&entry.file_name()) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(Turn { _held: file })
}

impl Turn {
    /// Replaces a file in one step, or removes it if `text` is empty.
    pub fn save(&self, path: &Path, text: &str) -> Result<()> {
        let failed = format!("cannot write {}", path.display());
        if text.is_empty() {
            return fs::remove_file(path).context(failed);
        }
        let bytes = text::rewrite(&read_bytes(path)?, text).context(&failed)?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::invalid("a category holds at most 1 MiB; use another, or remove some memories"));
        }
        if text::is_binary(&bytes) {
            return Err(Error::invalid("a memory cannot hold a NUL character"));
        }
        brant_save::write_atomic(path, bytes)
    }
}
