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

use crate::zip;

/// Limit: an update, unpacked, in bytes. Past it: refused.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// Higher levels take twice the time to save a few percent.
const COMPRESSION_LEVEL: u32 = 3;
/// That of every file in an archive: the start of 2000. Some programs take a time of 0 for a missing one.
pub(super) const FIXED_TIME: u32 = 946_684_800;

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
    /// A file that is to be given to others.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = artifact::read_file(path).context(path.display())?;
        let first_line = String::from_utf8_lossy(bytes.split(|byte| *byte == b'\n').next().unwrap_or_default());
        if first_line.starts_with("untrusted comment:") && first_line.contains("secret key") {
            return Err(Error::denied("a secret key must not be shipped; move it")).context(path.display());
        }
        Ok(Self { bytes, executable: brant_system::files::is_executable(&fs::metadata(path)?) })
    }
}

impl Tree {
    pub fn add(&mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<()> {
        self.insert(path.into(), Entry { bytes: bytes.into(), executable: false })
    }

    pub fn add_file(&mut self, path: &str, file: &Path) -> Result<()> {
        self.insert(path.into(), Entry::read(file)?)
    }

    /// Each path with its bytes.
    pub fn contents(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, entry)| (path.as_str(), entry.bytes.as_slice()))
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
    pub fn write(&self, dir: &Path, finish: impl Fn(&File) -> io::Result<()>) -> Result<()> {
        self.files.iter().try_for_each(|(name, entry)| {
            let path = dir.join(name);
            let write = || {
                fs::create_dir_all(path.parent().unwrap_or(dir))?;
                let mut file = brant_system::files::create_public(&path, entry.executable)?;
                file.write_all(&entry.bytes)?;
                finish(&file)
            };
            write().context(format_args!("cannot write {}", path.display()))
        })
    }

    /// A `.tar.gz` with the files in the folder `top`.
    pub fn pack(&self, top: &str) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(compressor());
        for (path, entry) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(entry.bytes.len() as u64);
            header.set_mode(if entry.executable { 0o755 } else { 0o644 });
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(FIXED_TIME.into());
            archive.append_data(&mut header, format!("{top}/{path}"), &*entry.bytes)?;
        }
        Ok(archive.into_inner()?.finish()?)
    }

    /// The same as a `.zip`.
    pub(super) fn zip(&self, top: &str) -> Result<Vec<u8>> {
        let mut archive = zip::Writer::new(Compression::new(COMPRESSION_LEVEL));
        for (path, entry) in &self.files {
            archive.add(&format!("{top}/{path}"), &entry.bytes, if entry.executable { 0o755 } else { 0o644 })?;
        }
        archive.finish()
    }

    /// The files in the top folder of a `.tar.gz` or a `.zip`.
    pub(super) fn unpack(archive: &[u8]) -> Result<Self> {
        if archive.starts_with(zip::FILE) {
            Self::unzip(archive).context("not a release's .zip")
        } else {
            Self::unpack_within(archive, MAX_UNPACKED_BYTES).context("not a release's .tar.gz")
        }
    }

    fn unzip(archive: &[u8]) -> Result<Self> {
        let files = zip::list(archive)?;
        if files.iter().map(|file| file.size).sum::<u64>() > MAX_UNPACKED_BYTES {
            return Err(Error::invalid("it unpacks to over 1 GB"));
        }
        let mut tree = Self::default();
        for file in files {
            check_path(&file.path)?;
            let outside = || Error::invalid(format_args!("{} is not in a folder", file.path));
            let (_, inner) = file.path.split_once('/').ok_or_else(outside)?;
            tree.insert(inner.into(), Entry { bytes: file.unpack()?, executable: file.mode & 0o100 != 0 })?;
        }
        Ok(tree)
    }

    /// As [`unpack`](Self::unpack), for a `.tar.gz` of at most `limit` bytes once it is decompressed.
    pub fn unpack_within(archive: &[u8], limit: u64) -> Result<Self> {
        let shown = if limit < 1 << 30 { format!("{} MB", limit >> 20) } else { format!("{} GB", limit >> 30) };
        let too_large = || Error::invalid(format_args!("it unpacks to over {shown}"));
        // Headers and long names count too.
        let mut archive = tar::Archive::new(GzDecoder::new(archive).take(limit));
        let mut tree = Self::default();
        let mut left = limit;
        for entry in archive.entries()? {
            let mut entry = entry?;
            if entry.header().entry_type().is_dir() {
                continue;
            }
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            check_path(path.strip_prefix("./").unwrap_or(&path))?;
            let inner = if entry.header().entry_type().is_file() { path.split_once('/') } else { None };
            let (_, inner) =
                inner.ok_or_else(|| Error::invalid(format_args!("{path} is not a plain file in a folder")))?;
            left = left.checked_sub(entry.size()).ok_or_else(too_large)?;
            let mut bytes = Vec::with_capacity(entry.size() as usize);
            entry.read_to_end(&mut bytes)?;
            tree.insert(inner.into(), Entry { bytes, executable: entry.header().mode()? & 0o100 != 0 })?;
        }
        if archive.into_inner().limit() == 0 { Err(too_large()) } else { Ok(tree) }
    }
}

pub(super) fn compressor() -> GzEncoder<Vec<u8>> {
    GzEncoder::new(Vec::new(), Compression::new(COMPRESSION_LEVEL))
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
