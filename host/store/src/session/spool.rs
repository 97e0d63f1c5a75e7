//! A log on its way in, which may be too long for memory.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use brant_sdk::{Context, Error, Result};
use jiff::Timestamp;
use tempfile::SpooledTempFile;

use super::store::Outline;
use crate::entry::Entry;

/// Less than this goes to no file.
const IN_MEMORY_BYTES: usize = 1 << 20;

/// A file in `folder` that has no name, and so ends with the process, however that ends.
pub fn scratch_file(folder: &Path) -> SpooledTempFile {
    tempfile::spooled_tempfile_in(IN_MEMORY_BYTES, folder)
}

/// A list of entries in a scratch file.
pub struct Spool {
    folder: PathBuf,
    file: SpooledTempFile,
    /// Where the JSON of each entry starts, and its length.
    slots: Vec<(u64, usize)>,
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), file: scratch_file(folder), slots: Vec::new() }
    }

    /// An empty one in the same folder.
    pub fn sibling(&self) -> Self {
        Self::new(&self.folder)
    }

    pub fn count(&self) -> usize {
        self.slots.len()
    }

    pub fn push(&mut self, entry: &Entry) -> Result<()> {
        self.insert(self.count(), entry)
    }

    pub fn insert(&mut self, at: usize, entry: &Entry) -> Result<()> {
        let slot = self.write(entry)?;
        self.slots.insert(at, slot);
        Ok(())
    }

    pub fn set(&mut self, at: usize, entry: &Entry) -> Result<()> {
        self.slots[at] = self.write(entry)?;
        Ok(())
    }

    pub fn get(&mut self, at: usize) -> Result<Entry> {
        Ok(serde_json::from_str(&self.json(at)?)?)
    }

    pub fn json(&mut self, at: usize) -> Result<String> {
        let (start, length) = self.slots[at];
        let mut bytes = vec![0; length];
        self.file.seek(SeekFrom::Start(start))?;
        self.file.read_exact(&mut bytes)?;
        String::from_utf8(bytes).map_err(Error::other)
    }

    pub fn entries(&mut self) -> impl Iterator<Item = Result<Entry>> {
        (0..self.count()).map(|at| self.get(at))
    }

    fn write(&mut self, entry: &Entry) -> Result<(u64, usize)> {
        let json = serde_json::to_vec(entry)?;
        let start = self.file.seek(SeekFrom::End(0))?;
        self.file.write_all(&json).context(format_args!("cannot write a scratch file in {}", self.folder.display()))?;
        Ok((start, json.len()))
    }
}

/// A session that has been read, and is not stored.
pub struct Staged {
    pub outline: Outline,
    pub log: Spool,
    /// The time of its newest entry.
    pub latest: Timestamp,
}

impl Staged {
    /// Brings the session's counts in line with `log`.
    pub fn new(mut outline: Outline, mut log: Spool) -> Result<Self> {
        let session = &mut outline.session;
        let mut latest = None;
        for entry in log.entries() {
            let entry = entry?;
            session.message_count += u64::from(entry.user_sees());
            session.has_notes |= entry.note().is_some();
            latest = latest.max(Some(entry.created));
        }
        Ok(Self { outline, log, latest: latest.unwrap_or_default() })
    }
}
