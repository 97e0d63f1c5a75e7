//! Finding what has changed in the working folder since the last look, without reading what has not.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brant_base::Cancel;
use brant_sdk::path::RealPath;
use brant_sdk::service::Progress;
use brant_sdk::{Error, Result};
use brant_system::files::path_of;
use ignore::gitignore::Gitignore;
use jiff::Timestamp;

use super::Listener;
use super::store::Store;
use super::version::{self, Change, MAX_FILE_BYTES, Version};

/// Limit: files in a folder that `/rewind` scans. Past it: not scanned, with a warning.
const MAX_PATHS: usize = 200_000;
/// A file can change twice within one tick of its file system's clock, so a younger stamp proves nothing.
const COARSEST_TICK_SECONDS: i64 = 2;

struct Known {
    stamp: Option<i64>,
    version: Version,
    /// The last scan that met it.
    round: u64,
}

pub struct Scanner {
    root: PathBuf,
    /// The product's own folders, which may lie inside.
    private: Vec<PathBuf>,
    max_bytes: u64,
    known: HashMap<Vec<u8>, Known>,
    round: u64,
    /// The folders that were not entered. That holds for a whole step, or a changed `.gitignore` would make
    /// their files look new.
    closed: HashSet<Vec<u8>>,
    /// The folders of version control and of packages, which are never entered.
    never_entered: HashSet<Vec<u8>>,
    rules: HashMap<PathBuf, (i64, Arc<Gitignore>)>,
}

/// What one scan gathers.
#[derive(Default)]
struct Walk {
    ends_step: bool,
    trusts_before: i64,
    /// The `.gitignore` files above the folder in hand, outermost first.
    rules: Vec<Arc<Gitignore>>,
    paths: usize,
    bytes: u64,
    /// The paths to read, each with the stamp to store for it.
    stale: Vec<(Vec<u8>, Option<i64>)>,
}

impl Scanner {
    pub fn new(root: PathBuf, private: Vec<PathBuf>, max_bytes: u64) -> Self {
        let private = private.into_iter().map(|folder| folder.real_path().unwrap_or(folder)).collect();
        let known = Default::default();
        let closed = Default::default();
        let never_entered = Default::default();
        let rules = Default::default();
        Self { root, private, max_bytes, known, round: 0, closed, never_entered, rules }
    }

    /// Stores a copy of each file that has changed. Within a step it gives the changes, each with whether the store
    /// had never seen that content. A folder past the limits is [`Invalid`](brant_sdk::ErrorKind::Invalid).
    pub fn checkpoint(
        &mut self,
        listener: &dyn Listener,
        store: &Store,
        is_within_step: bool,
        cancel: &Cancel,
    ) -> Result<Vec<(Change, bool)>> {
        let mut changes = Vec::new();
        if is_within_step {
            changes.extend(self.vanished_folders().into_iter().map(|change| (change, false)));
        }
        let (stale, gone) = self.scan(store, is_within_step, cancel)?;
        if stale.is_empty() && gone.is_empty() {
            return Ok(changes);
        }
        let total = Some(stale.len() as u64);
        store.transact(|store| {
            for path in gone {
                changes.push((self.note(store, path, None, None)?, false));
            }
            // What was copied before a cancel is kept for the next time.
            for (done, (path, stamp)) in (1..).zip(stale).take_while(|_| !cancel.is_cancelled()) {
                if done % 500 == 0 {
                    let progress = Progress {
                        message: "Saving a checkpoint".into(),
                        done: Some(done),
                        total,
                        ..Progress::default()
                    };
                    listener.progress(&progress);
                }
                let found = Version::read_at(&self.root.join(path_of(&path)));
                let is_new_content = match &found {
                    Some((version, bytes)) if version.has_bytes() => store.put(&version.hash, bytes)?,
                    _ => false,
                };
                let change = self.note(store, path, stamp, found.map(|(version, _)| version))?;
                if is_within_step {
                    changes.push((change, is_new_content));
                }
            }
            Ok(())
        })?;
        store.trim().and_then(|()| cancel.check())?;
        changes.retain(|(change, _)| is_within_step && change.from != change.to);
        Ok(changes)
    }

    /// What is in a folder that is left out is not followed, but its loss is.
    fn vanished_folders(&mut self) -> Vec<Change> {
        let is_gone = |path: &Vec<u8>| brant_base::files::is_absent(&self.root.join(path_of(path)));
        let gone = self.closed.extract_if(is_gone).chain(self.never_entered.extract_if(is_gone));
        gone.map(|path| Change { path, from: Some(Version::opaque(0)), to: None }).collect()
    }

    /// The paths that may have changed, with their stamps, and those that are gone.
    #[expect(clippy::type_complexity)]
    fn scan(
        &mut self,
        store: &Store,
        ends_step: bool,
        cancel: &Cancel,
    ) -> Result<(Vec<(Vec<u8>, Option<i64>)>, Vec<Vec<u8>>)> {
        if self.round == 0 {
            // Gathered first, as a map that grows hashes its keys again each time.
            let mut files = Vec::new();
            store.each_file(|path, stamp, version| files.push((path, Known { stamp, version, round: 0 })))?;
            self.known.extend(files);
        }
        self.round += 1;
        if !ends_step {
            self.closed.clear();
            self.never_entered.clear();
        }
        let trusts_before = Timestamp::now().as_second() - COARSEST_TICK_SECONDS;
        let root = self.root.clone();
        let mut walk = Walk { ends_step, trusts_before, ..Walk::default() };
        if let Some(depth) = root.ancestors().position(|folder| folder.join(".git").exists()) {
            walk.rules.extend(root.ancestors().skip(1).take(depth).filter_map(|folder| self.rules_of(folder)));
            walk.rules.reverse();
        }
        self.visit(&root, &mut Vec::new(), &mut walk, cancel)?;
        let gone = self.known.iter().filter(|(_, known)| known.round != self.round).map(|(path, _)| path.clone());
        Ok((walk.stale, gone.collect()))
    }

    /// `path` is the relative form of `folder`, and the buffer for those of its entries.
    fn visit(&mut self, folder: &Path, path: &mut Vec<u8>, walk: &mut Walk, cancel: &Cancel) -> Result<()> {
        cancel.check()?;
        let Ok(entries) = fs::read_dir(folder) else {
            self.closed.insert(path.clone());
            return Ok(());
        };
        path.extend((!path.is_empty()).then_some(b'/'));
        let start = path.len();
        let mut folders = Vec::new();
        for entry in entries.flatten() {
            let name = entry.file_name();
            let Ok(meta) = entry.metadata() else { continue };
            path.truncate(start);
            path.extend_from_slice(name.as_encoded_bytes());
            if name == "node_modules" || super::repository::FOLDERS.iter().any(|folder| name == *folder) {
                self.never_entered.insert(path.clone());
                continue;
            }
            if meta.is_dir() { folders.push((name, meta)) } else { self.meet(path, &meta, walk)? }
        }
        let depth = walk.rules.len();
        if !folders.is_empty() {
            walk.rules.extend(self.rules_of(folder));
        }
        for (name, meta) in folders {
            path.truncate(start);
            path.extend_from_slice(name.as_encoded_bytes());
            let inner = folder.join(name);
            let is_followed = walk.ends_step && self.known.contains_key(path);
            if !is_followed && (self.closed.contains(path) || self.leaves_out(&inner, walk)) {
                self.closed.insert(path.clone());
                continue;
            }
            self.meet(path, &meta, walk)?;
            if !self.closed.contains(path) {
                self.visit(&inner, path, walk, cancel)?;
            }
        }
        walk.rules.truncate(depth);
        Ok(())
    }

    fn meet(&mut self, path: &[u8], meta: &Metadata, walk: &mut Walk) -> Result<()> {
        walk.paths += 1;
        walk.bytes += if meta.is_file() && meta.len() <= MAX_FILE_BYTES { meta.len() } else { 0 };
        if walk.paths > MAX_PATHS {
            return Err(Error::invalid(format_args!(
                "more than {MAX_PATHS} files are here; list folders in .gitignore"
            )));
        }
        if walk.bytes > self.max_bytes {
            let advice = "raise that setting, or list folders in .gitignore";
            return Err(Error::invalid(format_args!("the files here take more than half of rewind_disk_mb; {advice}")));
        }
        let stamp = Some(version::stamp(meta));
        if let Some(known) = self.known.get_mut(path) {
            known.round = self.round;
            if known.stamp == stamp {
                return Ok(());
            }
        }
        let is_settled = brant_system::files::marks(meta)[0] < walk.trusts_before;
        walk.stale.push((path.into(), if is_settled { stamp } else { None }));
        Ok(())
    }

    fn leaves_out(&self, folder: &Path, walk: &Walk) -> bool {
        let nearest = walk.rules.iter().rev().map(|rules| rules.matched(folder, true)).find(|found| !found.is_none());
        nearest.is_some_and(|found| found.is_ignore())
            || self.private.iter().any(|private| private.as_os_str() == folder.as_os_str())
            || folder.join("CACHEDIR.TAG").exists()
    }

    fn rules_of(&mut self, folder: &Path) -> Option<Arc<Gitignore>> {
        let file = folder.join(".gitignore");
        let stamp = version::stamp(&file.symlink_metadata().ok().filter(Metadata::is_file)?);
        if let Some((_, rules)) = self.rules.get(&file).filter(|(known, _)| *known == stamp) {
            return Some(rules.clone());
        }
        let rules = Arc::new(Gitignore::new(&file).0);
        self.rules.insert(file, (stamp, rules.clone()));
        Some(rules)
    }

    fn note(&mut self, store: &Store, path: Vec<u8>, stamp: Option<i64>, to: Option<Version>) -> Result<Change> {
        store.set_file(&path, stamp, to)?;
        let old = match to {
            Some(version) => self.known.insert(path.clone(), Known { stamp, version, round: self.round }),
            None => self.known.remove(&path),
        };
        Ok(Change { path, from: old.map(|old| old.version), to })
    }
}
