//! Putting one call's changes on record.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_sdk::path::RealPath;
use brant_sdk::{Error, ErrorKind, Result};
use brant_system::files::{bytes_of, path_of};

use super::named::{Snapshot, Target};
use super::repository::{self, Head};
use super::scan::Scanner;
use super::store::Store;
use super::version::{self, Cause, Change, Hash, Kind, Record, Version};
use super::{Checkpoints, Listener, State};

/// Files are stamped by a clock that lags a little.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// What a call is about to change.
#[derive(Default)]
pub struct Intent {
    pub targets: Vec<Target>,
    /// What it reads, and so may copy.
    pub sources: Vec<PathBuf>,
    pub unseen: Unseen,
    /// It is sure to bring in no file of which there is no other copy.
    pub moves_nothing_in: bool,
    /// It throws away work that is not committed, which must come back even if the branch changes too.
    pub discards_work: bool,
    /// Files, each with the text that the change starts from. In an editor that may not have been saved.
    pub texts: Vec<(PathBuf, String)>,
}

/// Whether a call changes files that it does not name, from the best case to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unseen {
    #[default]
    Never,
    /// As any program may.
    Maybe,
    /// As `git reset --hard` and `xargs rm` do.
    Surely,
}

/// A call that is under way.
pub struct Step {
    id: i64,
    turn: String,
    targets: Vec<Target>,
    before: Snapshot,
    /// What the user had not saved, which is what a rewind must bring back.
    unsaved: HashMap<PathBuf, Version>,
    /// The contents of what the call reads.
    sources: Vec<Hash>,
    is_scanning: bool,
    /// Set if the call may change what it does not name.
    outset: Option<Outset>,
}

/// What is needed to tell, afterwards, where an unnamed change came from.
struct Outset {
    /// None if nothing can be moved in.
    time: Option<SystemTime>,
    head: Option<Head>,
}

impl Step {
    /// The first thing at or beneath `path` that could not be brought back.
    pub fn first_not_held(&self, path: &Path) -> Option<&Path> {
        self.before.first_not_held(path)
    }
}

impl Checkpoints {
    /// None if nothing is recorded. If recording fails, the user is told, and the session goes on without.
    pub fn before(&self, listener: &dyn Listener, intent: Intent, cancel: &Cancel) -> Option<Step> {
        if !self.is_recording() {
            return None;
        }
        self.open_step(listener, intent, cancel).map_err(|error| self.give_up(listener, &error)).ok()
    }

    /// It cannot be cancelled, as a command that was stopped halfway is the likeliest to be undone.
    pub fn after(&self, listener: &dyn Listener, step: Step) {
        if let Err(error) = self.close_step(listener, &step) {
            self.give_up(listener, &error);
        }
    }

    fn give_up(&self, listener: &dyn Listener, error: &Error) {
        if self.is_recording.swap(false, Ordering::Relaxed) {
            listener.warn(&format!("from here on, changes to files cannot be rewound: {error}"));
        }
    }

    fn open_step(&self, listener: &dyn Listener, intent: Intent, cancel: &Cancel) -> Result<Step> {
        let state = &mut *lock(&self.state);
        let mut step = Step {
            id: fastrand::i64(1..),
            turn: state.turn.clone(),
            targets: intent.targets,
            before: Snapshot::default(),
            unsaved: HashMap::new(),
            sources: Vec::new(),
            is_scanning: false,
            outset: None,
        };
        let scans = match intent.unseen {
            Unseen::Never => false,
            Unseen::Maybe => self.scans_always.load(Ordering::Relaxed),
            Unseen::Surely => true,
        };
        if scans && !state.cannot_scan {
            // A first scan that was cut short would make all that it had not reached look new.
            step.is_scanning = self.scan(listener, state, &step, cancel)? && !cancel.is_cancelled();
            state.scanning_steps += usize::from(step.is_scanning);
        }
        if intent.unseen != Unseen::Never && step.has_work() {
            let time = (!intent.moves_nothing_in).then(|| SystemTime::now() - CLOCK_LAG);
            let head = if intent.discards_work { None } else { Head::of(&self.root) };
            step.outset = Some(Outset { time, head });
        }
        let becomes_partial = intent.unseen != Unseen::Never && !step.is_scanning && !state.turn_is_partial;
        if state.turn_is_stored && !becomes_partial && !step.has_work() {
            return Ok(step);
        }
        self.store(&mut state.store)?.transact(|store| {
            store.count_open_steps(&step.turn, i64::from(becomes_partial) + i64::from(step.has_work()))?;
            step.before = Snapshot::take(&step.targets, store, self.max_bytes)?;
            for (path, text) in &intent.texts {
                step.note_text(path, text, store)?;
            }
            if step.has_work() {
                for path in intent.sources.iter().filter(|path| !step.before.0.contains_key(*path)) {
                    let Some((version, _)) = Version::read_at(path) else { continue };
                    step.sources.push(version.hash);
                    let change = Change { path: self.key(path), from: Some(version), to: Some(version) };
                    store.add(&step.turn, &Record { change, step: step.id, cause: Cause::Source })?;
                }
            }
            // If the process is killed, these are all that says what the call may have destroyed.
            for (path, from) in step.before.0.iter().filter(|(_, version)| version.is_some()) {
                let change = Change { path: self.key(path), from: *from, to: None };
                store.add(&step.turn, &Record { change, step: step.id, cause: Cause::UnderWay })?;
            }
            Ok(())
        })?;
        state.turn_is_stored = true;
        state.turn_is_partial |= becomes_partial;
        Ok(step)
    }

    fn close_step(&self, listener: &dyn Listener, step: &Step) -> Result<()> {
        if !step.has_work() {
            return Ok(());
        }
        let state = &mut *lock(&self.state);
        self.store(&mut state.store)?.transact(|store| {
            let after = Snapshot::take(&step.targets, store, self.max_bytes)?;
            store.drop_under_way(&step.turn, step.id)?;
            let has_switched = step.has_switched_branch();
            let mut changes = step.before.changes(after, store)?;
            changes.retain(|(path, ..)| !step.may_be_a_commit(path));
            let departed = changes.iter().filter_map(|(_, from, _)| Some(from.as_ref()?.hash));
            let known: HashSet<_> = departed.chain(step.sources.iter().copied()).collect();
            for (path, from, to) in changes {
                let from = step.unsaved.get(&path).copied().or(from);
                let is_known = |version: Version| !version.has_bytes() || known.contains(&version.hash);
                let cause = match &step.outset {
                    Some(_) if has_switched && !step.names(&path) => Cause::BranchSwitch,
                    Some(outset) if !to.is_none_or(is_known) && outset.predates(&path, from.is_none()) => {
                        Cause::MovedIn
                    }
                    _ => Cause::Named,
                };
                store.add(
                    &step.turn,
                    &Record { change: Change { path: self.key(&path), from, to }, step: step.id, cause },
                )?;
            }
            Ok(())
        })?;
        let mut is_whole = true;
        if step.is_scanning {
            let scanned = self.scan(listener, state, step, &Cancel::new());
            state.scanning_steps -= 1;
            is_whole = scanned?;
        }
        let store = self.store(&mut state.store)?;
        if is_whole {
            store.count_open_steps(&step.turn, -1)?;
        }
        store.trim()
    }

    /// Takes in what has changed in the working folder. While a step is scanning, that is put down to `step`.
    /// False if the folder cannot be scanned.
    fn scan(&self, listener: &dyn Listener, state: &mut State, step: &Step, cancel: &Cancel) -> Result<bool> {
        if state.cannot_scan {
            return Ok(false);
        }
        let store = self.store(&mut state.store)?;
        let paths = &self.paths;
        let scanner = match &mut state.scanner {
            Some(scanner) => scanner,
            none => {
                let private = vec![paths.own.config.clone(), paths.own.data.clone(), paths.own.state.clone()];
                none.insert(Scanner::new(self.root.clone(), private, self.max_bytes / 2, store)?)
            }
        };
        let is_within_step = state.scanning_steps > 0;
        let found = if paths.is_or_holds_home(&self.root) {
            Err(Error::invalid("this is your home folder, or holds it"))
        } else {
            scanner.checkpoint(listener, store, is_within_step, cancel)
        };
        let found = match found {
            Ok(found) => found,
            Err(error) if error.kind == ErrorKind::Cancelled => return Ok(false),
            Err(error) if error.kind == ErrorKind::Invalid => {
                listener.warn(&format!("from here on, only the files that a call names can be rewound: {error}"));
                state.cannot_scan = true;
                return Ok(false);
            }
            Err(error) => return Err(error),
        };
        if is_within_step && !found.is_empty() {
            let has_switched = step.has_switched_branch();
            store.transact(|store| {
                // A call has named these since, or another session in this folder has claimed them.
                let claimed = store.latest_since(state.scanned_at)?;
                for (mut change, is_new_content) in found {
                    if let Some(claim) = claimed.get(&change.path) {
                        if claim.cause == Cause::UnderWay || claim.change.to == change.to {
                            continue;
                        }
                        change.from = claim.change.to;
                    }
                    let path = self.root.join(path_of(&change.path));
                    let cause = match &step.outset {
                        Some(_) if has_switched => Cause::BranchSwitch,
                        Some(outset) if is_new_content && outset.predates(&path, change.from.is_none()) => {
                            Cause::MovedIn
                        }
                        _ => Cause::Scanned,
                    };
                    store.add(&step.turn, &Record { change, step: step.id, cause })?;
                }
                Ok(())
            })?;
        }
        state.scanned_at = store.last_change()?;
        Ok(true)
    }

    /// A path as the store has it: relative within the working folder, and absolute elsewhere.
    fn key(&self, path: &Path) -> Vec<u8> {
        bytes_of(path.strip_prefix(&self.root).ok().filter(|it| !it.as_os_str().is_empty()).unwrap_or(path))
    }
}

impl Step {
    fn has_work(&self) -> bool {
        self.is_scanning || !self.targets.is_empty()
    }

    fn has_switched_branch(&self) -> bool {
        self.outset.as_ref().and_then(|outset| outset.head.as_ref()).is_some_and(Head::has_switched)
    }

    fn names(&self, path: &Path) -> bool {
        self.targets.iter().any(|target| !target.is_incidental && path.starts_with(&target.path))
    }

    /// Whether a program may have written `path` in a repository that the call only passed through, and that is still there.
    fn may_be_a_commit(&self, path: &Path) -> bool {
        let Some(folder) = repository::folder_of(path) else { return false };
        if self.outset.is_none() {
            return false;
        }
        let was_there = self.before.0.get(folder).is_some_and(Option::is_some);
        let is_intact = if folder.ends_with(".git") { folder.join("HEAD").exists() } else { folder.exists() };
        was_there && is_intact && !self.targets.iter().any(|target| target.path.starts_with(folder))
    }

    fn note_text(&mut self, path: &Path, text: &str, store: &Store) -> Result<()> {
        let Ok(path) = path.real_path() else { return Ok(()) };
        let Some(Some(saved)) = self.before.0.get(&path).filter(|it| it.is_some_and(|it| it.kind == Kind::File)) else {
            return Ok(());
        };
        let stored = store.get(&saved.hash)?;
        if let Some(bytes) = brant_sdk::text::rewrite(&stored, text).ok().filter(|bytes| *bytes != stored) {
            let hash = version::hash(&bytes);
            store.put(&hash, &bytes)?;
            self.unsaved.insert(path, Version { hash, ..*saved });
        }
        Ok(())
    }
}

impl Outset {
    /// Whether what is at `path` was written before the call began, and so was moved there. A move keeps a file's
    /// time of birth within a file system, and its time of change also between two.
    fn predates(&self, path: &Path, is_new_name: bool) -> bool {
        let (Some(began), Ok(meta)) = (self.time, path.symlink_metadata()) else { return false };
        let is_earlier = |time: std::io::Result<SystemTime>| time.is_ok_and(|time| time < began);
        is_earlier(meta.modified()) || (is_new_name && is_earlier(meta.created()))
    }
}
