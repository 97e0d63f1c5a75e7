//! Copying the paths that a call names, without looking at any others.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use brant_sdk::Result;
use brant_sdk::path::RealPath;
use brant_system::files::holds_nothing;

use super::store::Store;
use super::version::{Kind, MAX_FILE_BYTES, Version};

/// Limit: paths of one call that `/rewind` copies. Past it: not recorded; outside the project, you are asked.
const MAX_PATHS: usize = 20_000;
/// Limit: what `/rewind` copies for one call, in bytes. Past it: not recorded; outside the project, you are asked.
const MAX_BYTES: u64 = 256 << 20;

/// How much more may be copied for one call.
pub struct Room {
    paths: usize,
    bytes: u64,
}

impl Room {
    pub const NONE: Self = Self { paths: 0, bytes: 0 };

    /// The store must hold the copies from before a call and from after it.
    pub fn within(store_bytes: u64) -> Self {
        Self { paths: MAX_PATHS, bytes: MAX_BYTES.min(store_bytes / 2) }
    }

    fn take(&mut self, meta: &Metadata) -> bool {
        let bytes = if meta.is_file() { meta.len() } else { 0 };
        let fits = self.paths > 0 && bytes <= self.bytes && bytes <= MAX_FILE_BYTES;
        if fits {
            self.paths -= 1;
            self.bytes -= bytes;
        }
        fits
    }
}

/// What is at `path` and, for a tree, beneath it, each with whether a copy can be kept. It reads no file.
/// A folder of which none can stands for all that it holds.
pub fn survey(path: &Path, is_tree: bool, room: &mut Room) -> Vec<(PathBuf, bool)> {
    let mut found = Vec::new();
    let mut pending = VecDeque::from([path.to_owned()]);
    while let Some(path) = pending.pop_front() {
        let Ok(meta) = path.symlink_metadata() else { continue };
        if holds_nothing(&path, &meta) || (meta.is_dir() && !is_tree && room.paths == 0) {
            continue;
        }
        let mut is_copied = (meta.is_file() || meta.is_dir() || meta.is_symlink()) && room.take(&meta);
        if is_copied && meta.is_dir() && is_tree {
            match entries(&path, room.paths.saturating_sub(pending.len())) {
                Some(entries) => pending.extend(entries),
                None => is_copied = false,
            }
        }
        found.push((path, is_copied));
    }
    found
}

/// None for a folder that cannot be read, holds more than `most`, or is made by a program that can make it again.
fn entries(folder: &Path, most: usize) -> Option<Vec<PathBuf>> {
    if folder.ends_with("node_modules") || folder.join("CACHEDIR.TAG").exists() {
        return None;
    }
    let entries: Vec<_> = fs::read_dir(folder).ok()?.flatten().take(most + 1).map(|entry| entry.path()).collect();
    (entries.len() <= most).then_some(entries)
}

/// A path, what it was, and what it is.
pub type Difference = (PathBuf, Option<Version>, Option<Version>);

/// What stood at some paths at one moment. None is nothing there.
#[derive(Default)]
pub struct Snapshot(pub BTreeMap<PathBuf, Option<Version>>);

/// A path that a call names, and may change.
#[derive(Clone)]
pub struct Target {
    /// As the call has it, which may be a link.
    pub written: PathBuf,
    /// The file that is acted on.
    pub path: PathBuf,
    /// It stands for all that lies beneath it too.
    pub is_folder: bool,
    /// It is only one of the files that a command such as `git clean` may get to.
    pub is_incidental: bool,
}

impl Snapshot {
    /// Stores a copy of each file among `targets` and beneath them, the earlier ones first.
    pub fn take(targets: &[Target], store: &Store, store_bytes: u64) -> Result<Self> {
        let mut snapshot = Self::default();
        let mut room = Room::within(store_bytes);
        for target in targets {
            // Writing a file makes the folders above it.
            for missing in target.path.ancestors().take_while(|path| brant_base::files::is_absent(path)) {
                snapshot.0.insert(missing.into(), None);
            }
            // `sed -i` and others replace a link, and leave alone what it led to.
            let link = Some(&target.written).filter(|it| it.is_symlink()).and_then(|it| without_links_above(it));
            let mut found = survey(&target.path, target.is_folder, &mut room);
            found.extend(link.map(|link| (link, true)));
            for (path, is_copied) in found {
                if snapshot.0.get(&path).is_none_or(|known| known.is_some_and(|it| it.kind == Kind::Opaque)) {
                    let version = if is_copied { copy(&path, store)? } else { Version::opaque_at(&path) };
                    snapshot.0.insert(path, version);
                }
            }
        }
        Ok(snapshot)
    }

    /// The first thing at or beneath `path` of which there is no copy.
    pub fn first_not_held(&self, path: &Path) -> Option<&Path> {
        let beneath = self.0.range(path.to_owned()..).take_while(|(other, _)| other.starts_with(path));
        let mut opaque = beneath.filter(|(_, version)| version.is_some_and(|it| it.kind == Kind::Opaque));
        opaque.next().map(|(path, _)| path.as_path())
    }

    /// Each path that differs in `later`.
    pub fn changes(&self, mut later: Self, store: &Store) -> Result<Vec<Difference>> {
        let mut changes = Vec::new();
        for (path, from) in &self.0 {
            let to = match (later.0.remove(path), from) {
                (_, Some(from)) if from.kind == Kind::Opaque && Version::opaque_at(path) == Some(*from) => continue,
                (Some(Some(to)), _) if to.kind != Kind::Opaque => Some(to),
                // The room may have run out elsewhere this time.
                _ if path.ancestors().skip(1).any(Path::is_symlink) => None,
                (Some(to), None) => to,
                _ => copy(path, store)?,
            };
            if *from != to {
                changes.push((path.clone(), *from, to));
            }
        }
        for (path, to) in later.0 {
            // What lies in a folder that was not gone through need not be new.
            let was_unknown =
                |folder: &Path| self.0.get(folder).is_some_and(|it| it.is_some_and(|it| it.kind == Kind::Opaque));
            if to.is_some() && !path.ancestors().any(was_unknown) {
                changes.push((path, None, to));
            }
        }
        Ok(changes)
    }
}

fn copy(path: &Path, store: &Store) -> Result<Option<Version>> {
    let Some((version, bytes)) = Version::read_at(path) else { return Ok(None) };
    if version.has_bytes() {
        store.put(&version.hash, &bytes)?;
    }
    Ok(Some(version))
}

fn without_links_above(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.real_path().ok()?.join(path.file_name()?))
}
