//! What stands at one path at one moment.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use brant_system::files::only_plain;
use brant_system::folder::MarksAndLength;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use sha2::{Digest, Sha256};

/// Limit: a file that `/rewind` copies, in bytes. Past it: not recorded, and reported.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

pub type Hash = [u8; 32];

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File = 0,
    Link = 1,
    Folder = 2,
    /// Something of which no copy is kept: too large, unreadable, or no plain file.
    Opaque = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub kind: Kind,
    pub mode: u32,
    /// Of a file's bytes or a link's target.
    pub hash: Hash,
}

/// A path, with `/` between its parts and relative within the working folder, and what became of it. None is
/// nothing there.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: Vec<u8>,
    pub from: Option<Version>,
    pub to: Option<Version>,
}

/// A change that is on record.
#[derive(Clone, Debug)]
pub struct Record {
    pub change: Change,
    /// Shared by the changes of one call.
    pub step: i64,
    pub cause: Cause,
}

/// What is known of how a change came about. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It was found after a program ran that may have made it.
    Scanned = 0,
    /// The call named the path.
    Named = 1,
    /// The call named the path and has not ended. It stands as a removal.
    UnderWay = 2,
    /// The file came from a place that is not on record.
    MovedIn = 3,
    /// The call went to another git branch.
    BranchSwitch = 4,
    /// It is no change: the call read the path, and may have copied it into those that it changed.
    Source = 5,
}

impl FromSql for Cause {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let number = value.as_i64()?;
        let all = [Self::Scanned, Self::Named, Self::UnderWay, Self::MovedIn, Self::BranchSwitch, Self::Source];
        all.into_iter().find(|cause| *cause as i64 == number).ok_or(FromSqlError::OutOfRange(number))
    }
}

/// A number that moves whenever the file does. Another build may reckon it otherwise. That costs one more reading,
/// and an [opaque](Kind::Opaque) version from before then no longer matches its file, so a rewind keeps more.
pub fn stamp(meta: &Metadata) -> i64 {
    stamp_of((brant_system::files::marks(meta), meta.len()))
}

/// A scan reckons one for each file, for which the standard hasher is too slow. No step here loses a bit.
pub fn stamp_of((marks, length): MarksAndLength) -> i64 {
    const ODD_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    let mut stamp = length;
    for mark in marks {
        stamp = stamp.wrapping_mul(ODD_MULTIPLIER);
        stamp ^= (stamp >> 32) ^ mark.cast_unsigned();
    }
    stamp.cast_signed()
}

pub fn hash(bytes: &[u8]) -> Hash {
    Sha256::digest(bytes).into()
}

impl Version {
    /// What is at `path` below `root`, with its bytes. What lies behind a link is not there.
    pub fn read(root: &Path, path: &Path) -> Option<(Self, Vec<u8>)> {
        let parts = || path.ancestors().filter(|part| part.file_name().is_some()).map(|part| root.join(part));
        // Where letter case is ignored, a file that was renamed still answers to its old name.
        let is_spelled = |part: PathBuf| {
            let entries = fs::read_dir(part.with_file_name(""));
            entries.map_or(true, |entries| entries.flatten().any(|it| Some(&*it.file_name()) == part.file_name()))
        };
        if parts().skip(1).any(|folder| folder.is_symlink()) || !(cfg!(target_os = "linux") || parts().all(is_spelled))
        {
            return None;
        }
        Self::read_at(&root.join(path))
    }

    /// The same, for a path that is known to lead through no link.
    pub fn read_at(path: &Path) -> Option<(Self, Vec<u8>)> {
        let found =
            path.symlink_metadata().and_then(|meta| Ok((contents(path, &meta)?, brant_system::files::mode(&meta))));
        match found {
            Ok(((kind, bytes), mode)) => Some((Self { kind, mode, hash: hash(&bytes) }, bytes)),
            Err(_) => Some((Self::opaque_at(path)?, Vec::new())),
        }
    }

    /// What is at `path`, told apart from what was there before by its times and size alone.
    pub fn opaque_at(path: &Path) -> Option<Self> {
        (!brant_base::files::is_absent(path))
            .then(|| Self::opaque(path.symlink_metadata().map_or(0, |meta| stamp(&meta))))
    }

    pub fn opaque(stamp: i64) -> Self {
        Self { kind: Kind::Opaque, mode: 0, hash: hash(&stamp.to_le_bytes()) }
    }

    pub fn has_bytes(self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link)
    }
}

fn contents(path: &Path, meta: &Metadata) -> io::Result<(Kind, Vec<u8>)> {
    if meta.is_dir() {
        return Ok((Kind::Folder, Vec::new()));
    }
    if meta.is_symlink() {
        return Ok((Kind::Link, fs::read_link(path)?.into_os_string().into_encoded_bytes()));
    }
    let mut bytes = Vec::new();
    let fits = meta.is_file()
        && meta.len() <= MAX_FILE_BYTES
        && only_plain(fs::File::options().read(true)).open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?
            as u64
            <= MAX_FILE_BYTES;
    if fits { Ok((Kind::File, bytes)) } else { Err(io::ErrorKind::Unsupported.into()) }
}

/// Stored as the hash, the mode and the kind, in that order.
impl ToSql for Version {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok([&self.hash[..], &self.mode.to_le_bytes(), &[self.kind as u8]].concat().into())
    }
}

impl FromSql for Version {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let [hash @ .., a, b, c, d, kind] = <[u8; 37]>::column_result(value)?;
        let kinds = [Kind::File, Kind::Link, Kind::Folder, Kind::Opaque];
        let kind = *kinds.get(usize::from(kind)).ok_or(FromSqlError::OutOfRange(kind.into()))?;
        Ok(Self { kind, mode: u32::from_le_bytes([a, b, c, d]), hash })
    }
}
