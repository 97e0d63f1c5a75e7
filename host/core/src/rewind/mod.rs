//! Recording what tools change in the working folder, and undoing it. `docs/rewind.md` gives the rules and limits.
//!
//! The folder is scanned before and after each step that may change it. What differs between the two is the step's;
//! what differs at any other time is the user's, and is kept.

mod os;
mod plan;
mod restore;
mod scan;
mod shelf;
mod store;
mod version;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

pub use self::plan::{FileChange, Kept, Side};
use self::scan::Scanner;
use self::store::Store;
pub use self::version::Kind;
use crate::scope::Scope;
use crate::{Cancel, Error, ErrorKind, Result};

/// One session's record of file changes. It touches no file until it is used.
pub(crate) struct Checkpoints {
    root: PathBuf,
    /// Where the stores of all working folders lie; none if nothing is to be stored.
    shelf: Option<PathBuf>,
    max_bytes: u64,
    /// None when nothing is being recorded.
    scanner: Option<Scanner>,
    /// Never locked: the mutex lets the threads of tool calls share the agent.
    store: Mutex<Option<Store>>,
}

impl Checkpoints {
    pub fn new(scope: &Scope, record: bool) -> Result<Self> {
        let own = &scope.app.paths.own;
        let max_bytes = scope.settings.get::<u64>("REWIND_DISK_MB")?.unwrap_or_default().saturating_mul(1 << 20);
        let private = || vec![own.config.clone(), own.data.clone(), own.state.clone()];
        Ok(Self {
            root: scope.working_dir.clone(),
            shelf: scope.session_id.is_some().then(|| own.data.join("rewind")),
            max_bytes,
            scanner: record.then(|| Scanner::new(scope.working_dir.clone(), private(), max_bytes / 2)),
            store: Mutex::default(),
        })
    }

    pub fn is_recording(&self) -> bool {
        self.scanner.is_some()
    }

    /// Opens a step of `turn`. If that fails, the user is told, and the session goes on with no more checkpoints.
    pub fn before(&mut self, scope: &Scope, turn: &str, may_change: bool, cancel: &Cancel) {
        self.attempt(scope, |scanner, store| {
            if may_change && scope.app.paths.home.starts_with(&scope.working_dir) {
                return Err(Error::other("this is your home folder, or holds it"));
            }
            store.count_open_steps(turn, 1)?;
            if may_change { scanner.checkpoint(scope, store, None, cancel) } else { Ok(()) }
        });
    }

    /// Closes the step. It cannot be cancelled, as a command that was stopped halfway is the likeliest to be undone.
    pub fn after(&mut self, scope: &Scope, turn: &str, may_change: bool) {
        self.attempt(scope, |scanner, store| {
            if may_change {
                scanner.checkpoint(scope, store, Some(turn), &Cancel::new())?;
            }
            store.count_open_steps(turn, -1)
        });
    }

    /// What it takes to undo `turns`, and those of them whose changes are not all on record.
    pub fn plan<'a>(&mut self, turns: &[&'a str]) -> Result<(Vec<FileChange>, Vec<&'a str>)> {
        let root = self.root.clone();
        self.store()?.transact(|store| {
            let (mut changes, mut partial) = (Vec::new(), Vec::new());
            for &turn in turns {
                changes.extend(store.changes(turn)?);
                partial.extend((!store.is_whole(turn)?).then_some(turn));
            }
            Ok((plan::undo(&root, store, changes)?, partial))
        })
    }

    /// Carries out a plan as a turn of its own, so that it can be undone too. Gives what could not be done.
    pub fn restore(&mut self, turn: &str, files: &[FileChange]) -> Result<Vec<Error>> {
        let (root, files) = (self.root.clone(), files.iter().filter(|file| file.acts()).collect::<Vec<_>>());
        let store = self.store()?;
        store.transact(|store| {
            store.count_open_steps(turn, 0)?;
            files.iter().try_for_each(|file| store.add_change(turn, &file.change))
        })?;
        Ok(restore::apply(&root, store, &files))
    }

    fn store(&mut self) -> Result<&Store> {
        let slot = self.store.get_mut().unwrap_or_else(PoisonError::into_inner);
        let store = slot.take().map_or_else(|| Store::open(self.shelf.as_deref(), &self.root, self.max_bytes), Ok)?;
        Ok(slot.insert(store))
    }

    fn attempt(&mut self, scope: &Scope, work: impl FnOnce(&mut Scanner, &Store) -> Result<()>) {
        let Some(mut scanner) = self.scanner.take() else { return };
        match self.store().and_then(|store| work(&mut scanner, store)) {
            Err(error) if error.kind != ErrorKind::Cancelled => {
                scope.warn(format_args!("from here on, changes to files cannot be rewound: {error}"));
            }
            _ => self.scanner = Some(scanner),
        }
    }
}
