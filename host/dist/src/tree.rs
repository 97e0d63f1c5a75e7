//! A folder of files held in memory, and its archive. Times, owners and the order of a disk never enter it, so the
//! same files give the same bytes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use brant_base::artifact;
use brant_sdk::{Context, Error, Result};
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;

use crate::os;

const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// Higher levels take twice the time to save a few percent.
const COMPRESSION_LEVEL: u32 = 3;

/// Regular files by their relative paths, written with `/`.
#[derive(Default)]
pub struct Tree {
    pub(super) files: BTreeMap<String, Entry>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

impl Entry {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = artifact::read_file(path).context(path.display())?;
        Ok(Self { bytes, executable: os::is_executable(&fs::metadata(path)?) })
    }
}

impl Tree {
    pub fn add(&mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<()> {
        self.insert(path.into(), Entry { bytes: bytes.into(), executable: false })
    }

    pub(super) fn insert(&mut self, path: String, entry: Entry) -> Result<()> {
        check_path(&path)?;
        if self.files.get(&path).is_some_and(|old| old.bytes != entry.bytes) {
            return Err(Error::invalid(format_args!("two files would both be {path}; rename one")));
        }
        self.files.insert(path, entry);
        Ok(())
    }

    pub(super) fn take(&mut self, path: &str) -> Result<Vec<u8>> {
        let entry = self.files.remove(path).ok_or_else(|| Error::invalid(format_args!("{path} is missing")))?;
        Ok(entry.bytes)
    }

    /// Writes each file under `dir`, and hands it to `finish` while it is open.
    pub(super) fn write(&self, dir: &Path, finish: impl Fn(&File) -> io::Result<()>) -> Result<()> {
        self.files.iter().try_for_each(|(name, entry)| {
            let path = dir.join(name);
            let write = || {
                fs::create_dir_all(path.parent().unwrap_or(dir))?;
                let mut file = os::create(&path, entry.executable)?;
                file.write_all(&entry.bytes)?;
                finish(&file)
            };
            write().context(format_args!("cannot write {}", path.display()))
        })
    }

    /// A `.tar.gz` with the files in the folder `top`.
    pub(super) fn pack(&self, top: &str) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::new(COMPRESSION_LEVEL)));
        for (path, entry) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(entry.bytes.len() as u64);
            header.set_mode(if entry.executable { 0o755 } else { 0o644 });
            header.set_uid(0);
            header.set_gid(0);
            // Some programs take a time of 0 for a missing one.
            header.set_mtime(946_684_800);
            archive.append_data(&mut header, format!("{top}/{path}"), &*entry.bytes)?;
        }
        Ok(archive.into_inner()?.finish()?)
    }

    /// The files in the top folder of a `.tar.gz`.
    pub(super) fn unpack(archive: &[u8]) -> Result<Self> {
        let read = || -> Result<Self> {
            let mut tree = Self::default();
            let mut left = MAX_UNPACKED_BYTES;
            for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
                let mut entry = entry?;
                if entry.header().entry_type().is_dir() {
                    continue;
                }
                let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                let inner = if entry.header().entry_type().is_file() { path.split_once('/') } else { None };
                let (_, inner) =
                    inner.ok_or_else(|| Error::invalid(format_args!("{path} is not a plain file in a folder")))?;
                left = left.checked_sub(entry.size()).ok_or_else(|| Error::invalid("it unpacks to over 1 GB"))?;
                let mut bytes = Vec::with_capacity(entry.size() as usize);
                entry.read_to_end(&mut bytes)?;
                tree.insert(inner.into(), Entry { bytes, executable: entry.header().mode()? & 0o100 != 0 })?;
            }
            Ok(tree)
        };
        read().context("not a release's .tar.gz")
    }
}

/// Fails unless `path` stays inside the folder that it is joined to, on every system.
pub(super) fn check_path(path: &str) -> Result<()> {
    if path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains(['\\', ':'])) {
        Ok(())
    } else {
        Err(Error::invalid(format_args!("the path {path:?} may hold no `..`, `:` or `\\`")))
    }
}

#[cfg(test)]
mod tests {
    use super::check_path;

    #[test]
    fn a_path_stays_inside() {
        for path in ["/etc/passwd", "../a", "a/../../b", "a//b", "C:/a", "a\\..\\b", ""] {
            assert!(check_path(path).is_err(), "{path}");
        }
        assert_eq!(check_path("share/acme/a..b c.md"), Ok(()));
    }
}
