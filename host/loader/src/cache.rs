//! The private copies that libraries are loaded from, each named by its hash.
//!
//! A user's own file is never loaded in place: overwriting a loaded library crashes the process.

use std::env::consts::DLL_EXTENSION;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brant_base::{artifact, files};
use brant_sdk::{Context, Result};
use brant_system::files::fingerprint;
use brant_system::mounts;

/// A file's times are too coarse to tell two writes apart until it is this old.
const SETTLED: Duration = Duration::from_millis(100);
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// A library that nobody will change.
#[derive(Debug)]
pub struct Snapshot {
    pub hash: String,
    pub path: PathBuf,
    /// Keeps a copy that is outside the cache in being.
    _file: Option<File>,
}

#[derive(Debug)]
pub struct Cache {
    pub dir: PathBuf,
}

impl Cache {
    /// The copy with this hash, if it is there and whole.
    pub fn find(&self, hash: &str, size: u64) -> Option<Snapshot> {
        let path = self.path(hash);
        let is_whole = fs::metadata(&path).is_ok_and(|file| file.len() == size);
        (is_whole && mounts::allows_programs(&self.dir)).then(|| Snapshot { hash: hash.into(), path, _file: None })
    }

    /// Keeps `bytes`: in the cache, or for this process alone if the home is read-only or mounted `noexec`.
    pub fn add(&self, hash: &str, bytes: &[u8]) -> Result<Snapshot> {
        let found = || self.find(hash, bytes.len() as u64);
        let written = || {
            self.prune();
            // A whole copy is never replaced: an isolated plugin is allowed to read the very file that it has opened,
            // and not another that has taken its name since.
            let _only_writer = files::lock(&self.path(hash));
            found().or_else(|| self.write(&self.path(hash), bytes).ok().and_then(|()| found()))
        };
        match found().or_else(written) {
            Some(snapshot) => Ok(snapshot),
            None => {
                let (path, file) =
                    mounts::transient_library(bytes).context(format_args!("cannot write to {}", self.dir.display()))?;
                Ok(Snapshot { hash: hash.into(), path, _file: Some(file) })
            }
        }
    }

    /// The copy of the file at `path`. `read` reads and checks it, unless it has not changed since it last passed.
    pub fn copy(&self, path: &Path, read: impl FnOnce() -> Result<Vec<u8>>) -> Result<Snapshot> {
        let file = fs::metadata(path).context(path.display())?;
        let stamp = fingerprint(&file).map(|print| self.dir.join(format!("{print}.seen")));
        if let Some(snapshot) = stamp.iter().flat_map(fs::read_to_string).find_map(|hash| self.find(&hash, file.len()))
        {
            return Ok(snapshot);
        }
        let is_settled = is_settled(&file);
        let bytes = read()?;
        let snapshot = self.add(&artifact::hash(&bytes), &bytes)?;
        if let Some(stamp) = stamp
            && is_settled
        {
            // Failing only makes the next start slower.
            let _ = self.write(&stamp, snapshot.hash.as_bytes());
        }
        Ok(snapshot)
    }

    /// Where to note something about the file at `path`, so that the note is not found once the file has changed.
    pub fn note_on(&self, path: &Path) -> Option<PathBuf> {
        let file = fs::metadata(path).ok().filter(is_settled)?;
        Some(self.dir.join(format!("{}.note", fingerprint(&file)?)))
    }

    /// Deletes what has long gone unused. Whatever is wanted after all is copied again.
    fn prune(&self) {
        for entry in files::entries(&self.dir) {
            let used = entry.metadata().and_then(|file| file.accessed());
            if used.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_UNUSED)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn path(&self, hash: &str) -> PathBuf {
        self.dir.join(format!("{hash}.{DLL_EXTENSION}"))
    }

    pub fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.dir)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(bytes)?;
        Ok(file.persist(path).map(drop)?)
    }
}

fn is_settled(file: &Metadata) -> bool {
    file.modified().is_ok_and(|time| time.elapsed().map_or(true, |age| age > SETTLED))
}
