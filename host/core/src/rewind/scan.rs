//! Finding what has changed in the working folder since the last look, without reading what has not.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use brant_sdk::service::Progress;
use ignore::gitignore::Gitignore;
use jiff::Timestamp;

use super::os;
use super::store::Store;
use super::version::{self, Change, Kind, MAX_FILE_BYTES, Version};
use crate::scope::Scope;
use crate::{Cancel, Error, Event, Result};

const MAX_PATHS: usize = 200_000;
const NEVER: [&str; 5] = [".git", ".hg", ".jj", ".svn", "node_modules"];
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
    step_began: SystemTime,
    /// The folders that were not entered. That holds for a whole step, or a changed `.gitignore` would make
    /// their files look new.
    closed: HashSet<Vec<u8>>,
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
        let private = private.into_iter().map(|folder| folder.canonicalize().unwrap_or(folder)).collect();
        let (known, closed, rules) = Default::default();
        Self { root, private, max_bytes, known, round: 0, step_began: SystemTime::now(), closed, rules }
    }

    /// Stores a copy of each file that has changed. With a turn, the changes are recorded as that turn's.
    pub fn checkpoint(&mut self, scope: &Scope, store: &Store, turn: Option<&str>, cancel: &Cancel) -> Result<()> {
        let (stale, gone) = self.scan(store, turn.is_some(), cancel)?;
        if stale.is_empty() && gone.is_empty() {
            return Ok(());
        }
        let total = Some(stale.len() as u64);
        store.transact(|store| {
            gone.into_iter().try_for_each(|path| self.note(store, turn, path, None, None))?;
            // What was copied before a cancel is kept for the next time.
            for (done, (path, stamp)) in (1..).zip(stale).take_while(|_| !cancel.is_cancelled()) {
                if done % 500 == 0 {
                    let (message, done) = ("Saving a checkpoint".into(), Some(done));
                    let progress = Progress { message, done, total, ..Progress::default() };
                    scope.emit(Event::Progress { call_id: None, progress: &progress });
                }
                let found = Version::read_at(&self.root.join(os::path(&path)));
                if let (Some(_), Some((version, _))) = (turn, &found) {
                    self.guard_newcomer(store, &path, *version)?;
                }
                found.iter().filter(|(it, _)| it.has_bytes()).try_for_each(|(it, bytes)| store.put(&it.hash, bytes))?;
                self.note(store, turn, path, stamp, found.map(|(version, _)| version))?;
            }
            Ok(())
        })?;
        store.trim().and_then(|()| cancel.check())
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
            // Files are stamped by a clock that lags a little.
            self.step_began = SystemTime::now() - Duration::from_millis(20);
        }
        let trusts_before = Timestamp::now().as_second() - COARSEST_TICK_SECONDS;
        let (root, mut walk) = (self.root.clone(), Walk { ends_step, trusts_before, ..Walk::default() });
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
        let (start, mut folders) = (path.len(), Vec::new());
        for entry in entries.flatten() {
            let name = entry.file_name();
            let Some(meta) = entry.metadata().ok().filter(|_| NEVER.iter().all(|never| name != *never)) else {
                continue;
            };
            path.truncate(start);
            path.extend_from_slice(name.as_encoded_bytes());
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
            return Err(Error::other(format_args!("more than {MAX_PATHS} files are here; list folders in .gitignore")));
        }
        if walk.bytes > self.max_bytes {
            let advice = "raise that setting, or list folders in .gitignore";
            return Err(Error::other(format_args!("the files here take more than half of rewind_disk_mb; {advice}")));
        }
        let stamp = Some(version::stamp(meta));
        if let Some(known) = self.known.get_mut(path) {
            known.round = self.round;
            if known.stamp == stamp {
                return Ok(());
            }
        }
        walk.stale.push((path.into(), stamp.filter(|_| os::marks(meta)[0] < walk.trusts_before)));
        Ok(())
    }

    /// A file that is older than the step was moved in from a place that is not followed. Undoing that would delete
    /// its only copy, so it is taken to have replaced something that cannot be put back.
    fn guard_newcomer(&mut self, store: &Store, path: &[u8], version: Version) -> Result<()> {
        let born = || self.root.join(os::path(path)).symlink_metadata()?.created();
        let is_old =
            version.has_bytes() && !self.known.contains_key(path) && born().is_ok_and(|at| at < self.step_began);
        if is_old && !store.has(&version.hash)? {
            let version = Version { kind: Kind::Opaque, ..version };
            self.known.insert(path.into(), Known { stamp: None, version, round: self.round });
        }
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

    fn note(
        &mut self,
        store: &Store,
        turn: Option<&str>,
        path: Vec<u8>,
        stamp: Option<i64>,
        to: Option<Version>,
    ) -> Result<()> {
        store.set_file(&path, stamp, to)?;
        let old = match to {
            Some(version) => self.known.insert(path.clone(), Known { stamp, version, round: self.round }),
            None => self.known.remove(&path),
        };
        let change = Change { path, from: old.map(|old| old.version), to };
        turn.filter(|_| change.from != change.to).map_or(Ok(()), |turn| store.add_change(turn, &change))
    }
}
