//! One folder's entries: what is there now, and what is on record of each.

use std::ffi::CString;
use std::fs::{self, Metadata};
use std::path::Path;

use brant_system::folder::OpenFolder;

use super::version::{self, MAX_FILE_BYTES, Version};

/// What is on record of a path.
pub struct Known {
    /// None if it was too young to prove anything.
    pub stamp: Option<i64>,
    pub version: Version,
}

/// What is at a path now.
pub struct Found {
    pub stamp: i64,
    /// Whether any further change is sure to move the stamp.
    pub is_settled: bool,
    pub is_folder: bool,
    /// How much a copy of it holds.
    pub bytes: u64,
}

pub struct Entry {
    pub name: CString,
    pub found: Option<Found>,
    pub known: Option<Known>,
}

#[derive(Default)]
pub struct Listing {
    /// In the order of their names.
    pub entries: Vec<Entry>,
    /// The folder's own stamp when it was listed. While that holds, so do the names. None if it would prove nothing.
    pub stamp: Option<i64>,
    pub is_unreadable: bool,
}

impl Found {
    fn of(meta: &Metadata, trusts_before: i64) -> Self {
        Self {
            stamp: version::stamp(meta),
            is_settled: brant_system::files::marks(meta)[0] < trusts_before,
            is_folder: meta.is_dir(),
            bytes: if meta.is_file() && meta.len() <= MAX_FILE_BYTES { meta.len() } else { 0 },
        }
    }
}

impl Listing {
    pub fn position(&self, name: &[u8]) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.name.as_bytes().cmp(name)).ok()
    }

    pub fn has(&self, name: &str) -> bool {
        self.position(name.as_bytes()).is_some_and(|at| self.entries[at].found.is_some())
    }

    /// Lists up to `most` entries of `folder` anew. A stamp from the second `trusts_before` or later is not settled.
    pub fn read(&mut self, folder: &Path, most: usize, trusts_before: i64) {
        // It is taken first, so that it moves if a name comes or goes during the listing.
        let stamp = settled_stamp(folder, trusts_before);
        let mut entries = Vec::new();
        let mut is_whole = true;
        let names = fs::read_dir(folder);
        self.is_unreadable = names.is_err();
        for entry in names.into_iter().flatten().take(most) {
            let described = entry.and_then(|entry| {
                let found = Some(Found::of(&entry.metadata()?, trusts_before));
                Ok(Entry { name: CString::new(entry.file_name().into_encoded_bytes())?, found, known: None })
            });
            match described {
                Ok(entry) => entries.push(entry),
                Err(_) => is_whole = false,
            }
        }
        self.stamp = stamp.filter(|_| is_whole && !self.is_unreadable);
        self.replace_entries(entries);
    }

    /// What is on record stays, also for a name that is not among `entries`.
    fn replace_entries(&mut self, mut entries: Vec<Entry>) {
        for earlier in self.entries.drain(..).filter(|earlier| earlier.known.is_some()) {
            entries.push(Entry { found: None, ..earlier });
        }
        entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        entries.dedup_by(|second, first| {
            let is_same = first.name == second.name;
            if is_same {
                first.found = first.found.take().or(second.found.take());
                first.known = first.known.take().or(second.known.take());
            }
            is_same
        });
        entries.shrink_to_fit();
        self.entries = entries;
    }
}

/// Brings some `entries` of `folder` up to date without listing it. False if it no longer has the `stamp` with which
/// it was listed, or if anything else calls for a new listing.
pub fn refresh(folder: &Path, stamp: i64, entries: &mut [Entry], trusts_before: i64) -> bool {
    let Ok(open) = OpenFolder::open(folder) else { return false };
    if open.own_marks().map(version::stamp_of).ok() != Some(stamp) {
        return false;
    }
    for entry in entries {
        let Some(found) = &mut entry.found else { continue };
        if found.is_settled && open.marks_of(&entry.name).is_ok_and(|marks| version::stamp_of(marks) == found.stamp) {
            continue;
        }
        let path = folder.join(brant_system::files::path_of(entry.name.as_bytes()));
        let Ok(meta) = path.symlink_metadata() else { return false };
        *found = Found::of(&meta, trusts_before);
    }
    true
}

fn settled_stamp(folder: &Path, trusts_before: i64) -> Option<i64> {
    let open = OpenFolder::open(folder).ok().filter(OpenFolder::marks_follow_names)?;
    let (marks, length) = open.own_marks().ok()?;
    (marks[0] < trusts_before).then(|| version::stamp_of((marks, length)))
}
