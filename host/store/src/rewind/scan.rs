//! Finding what has changed in the working folder since the last look, without reading what has not.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brant_base::Cancel;
use brant_sdk::path::RealPath;
use brant_sdk::service::Progress;
use brant_sdk::{Error, Result};
use brant_system::files::path_of;
use ignore::gitignore::Gitignore;

use super::Listener;
use super::listing::{Entry, Found, Known};
use super::store::Store;
use super::tree::{self, Tree};
use super::version::{self, Change, Version};

/// Limit: files in a folder that `/rewind` scans. Past it: not scanned, with a warning.
const MAX_PATHS: usize = 200_000;

pub struct Scanner {
    root: PathBuf,
    /// The product's own folders, which may lie inside.
    private: Vec<PathBuf>,
    max_bytes: u64,
    tree: Tree,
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
    /// The `.gitignore` files above the folder in hand, outermost first.
    rules: Vec<Arc<Gitignore>>,
    paths: usize,
    bytes: u64,
    /// The paths to read, each with the stamp to store for it.
    stale: Vec<(Vec<u8>, Option<i64>)>,
    /// The paths on record that are no longer there, or no longer followed.
    gone: Vec<Vec<u8>>,
}

impl Scanner {
    pub fn new(root: PathBuf, private: Vec<PathBuf>, max_bytes: u64, store: &Store) -> Result<Self> {
        Ok(Self {
            tree: Tree::load(root.clone(), MAX_PATHS, store)?,
            root,
            private: private.into_iter().map(|folder| folder.real_path().unwrap_or(folder)).collect(),
            max_bytes,
            closed: HashSet::new(),
            never_entered: HashSet::new(),
            rules: HashMap::new(),
        })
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
        let Walk { stale, gone, .. } = self.scan(is_within_step, cancel)?;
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

    fn scan(&mut self, ends_step: bool, cancel: &Cancel) -> Result<Walk> {
        if !ends_step {
            self.closed.clear();
            self.never_entered.clear();
        }
        let root = self.root.clone();
        let mut walk = Walk { ends_step, ..Walk::default() };
        if let Some(depth) = root.ancestors().position(|folder| folder.join(".git").exists()) {
            walk.rules.extend(root.ancestors().skip(1).take(depth).filter_map(|folder| self.rules_of(folder)));
            walk.rules.reverse();
        }
        self.tree.refresh(cancel);
        self.visit(b"", &mut walk, cancel)?;
        walk.gone.extend(self.tree.not_reached());
        Ok(walk)
    }

    /// Goes through the folder at `path` below the root, and those in it that are followed.
    fn visit(&mut self, path: &[u8], walk: &mut Walk, cancel: &Cancel) -> Result<()> {
        cancel.check()?;
        self.tree.enter(path);
        let depth = walk.rules.len();
        if self.tree.listing(path).is_some_and(|listing| listing.has(".gitignore")) {
            walk.rules.extend(self.rules_of(&self.root.join(path_of(path))));
        }
        for inner in self.meet_entries(path, walk)? {
            self.visit(&inner, walk, cancel)?;
        }
        walk.rules.truncate(depth);
        Ok(())
    }

    /// Gives the paths of the folders to go on into.
    fn meet_entries(&mut self, folder: &[u8], walk: &mut Walk) -> Result<Vec<Vec<u8>>> {
        let mut inner_folders = Vec::new();
        let Some(listing) = self.tree.listing(folder) else { return Ok(inner_folders) };
        if listing.is_unreadable {
            self.closed.insert(folder.into());
        }
        let mut present = 0;
        for entry in &listing.entries {
            let Some(found) = &entry.found else {
                walk.miss(folder, entry);
                continue;
            };
            present += 1;
            // Most entries are files on record, which have passed this test before.
            if (found.is_folder || entry.known.is_none()) && is_never_entered(entry.name.as_bytes()) {
                self.never_entered.insert(tree::join(folder, entry));
                walk.miss(folder, entry);
                continue;
            }
            if found.is_folder {
                let path = tree::join(folder, entry);
                let is_closed = self.closed.contains(&path);
                let is_followed = walk.ends_step && entry.known.is_some();
                if !is_followed && (is_closed || self.leaves_out(&path, walk)) {
                    self.closed.insert(path);
                    walk.miss(folder, entry);
                    continue;
                }
                if !is_closed {
                    inner_folders.push(path);
                }
            }
            walk.meet(folder, entry, found);
        }
        if walk.paths.max(present) > MAX_PATHS {
            return Err(Error::invalid(format_args!(
                "more than {MAX_PATHS} files are here; list folders in .gitignore"
            )));
        }
        if walk.bytes > self.max_bytes {
            let advice = "raise that setting, or list folders in .gitignore";
            return Err(Error::invalid(format_args!("the files here take more than half of rewind_disk_mb; {advice}")));
        }
        Ok(inner_folders)
    }

    fn leaves_out(&self, path: &[u8], walk: &Walk) -> bool {
        const CACHE_TAG: &str = "CACHEDIR.TAG";
        let folder = self.root.join(path_of(path));
        let nearest = walk.rules.iter().rev().map(|rules| rules.matched(&folder, true)).find(|found| !found.is_none());
        let may_be_cache = || self.tree.listing(path).is_none_or(|listing| listing.has(CACHE_TAG));
        nearest.is_some_and(|found| found.is_ignore())
            || self.private.iter().any(|private| private.as_os_str() == folder.as_os_str())
            || (may_be_cache() && folder.join(CACHE_TAG).exists())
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
        let old = self.tree.replace(&path, to.map(|version| Known { stamp, version }));
        Ok(Change { path, from: old.map(|old| old.version), to })
    }
}

impl Walk {
    fn meet(&mut self, folder: &[u8], entry: &Entry, found: &Found) {
        self.paths += 1;
        self.bytes += found.bytes;
        if entry.known.as_ref().is_none_or(|known| known.stamp != Some(found.stamp)) {
            self.stale.push((tree::join(folder, entry), found.is_settled.then_some(found.stamp)));
        }
    }

    fn miss(&mut self, folder: &[u8], entry: &Entry) {
        if entry.known.is_some() {
            self.gone.push(tree::join(folder, entry));
        }
    }
}

fn is_never_entered(name: &[u8]) -> bool {
    name == b"node_modules" || super::repository::FOLDERS.iter().any(|folder| name == folder.as_bytes())
}
