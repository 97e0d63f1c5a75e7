//! Recording what tools change, and undoing it. `docs/rewind.md` gives the rules and limits.
//!
//! The paths that a call names are copied before it runs, and compared afterwards. Where a call may change more than
//! it names, the working folder can also be scanned before and after. What differs at any other time is the user's.

mod folders;
mod listing;
mod named;
mod plan;
mod repository;
mod restore;
mod scan;
mod step;
mod store;
mod tree;
mod version;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use brant_base::sync::lock;
use brant_config::paths::Paths;
use brant_config::settings::Settings;
use brant_sdk::service::Progress;
use brant_sdk::{Error, Result};

pub use self::named::Target;
pub use self::plan::{FileChange, Kept, Side};
use self::scan::Scanner;
pub use self::step::{Intent, Step, Unseen};
use self::store::Store;
pub use self::version::Kind;
pub use self::version::MAX_FILE_BYTES;
use self::version::{Cause, Record};

/// Who hears how the recording goes.
pub trait Listener {
    fn warn(&self, message: &str);
    fn progress(&self, progress: &Progress);
}

/// The record of one session's changes to files, those of its subagents too. It touches no file until it is used.
pub struct Checkpoints {
    root: PathBuf,
    paths: Paths,
    /// Where the stores of all working folders lie; none if nothing is to be stored.
    stores_folder: Option<PathBuf>,
    max_bytes: u64,
    is_recording: AtomicBool,
    /// Whether the folder is scanned around every call that may change what it does not name.
    scans_always: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    store: Option<Store>,
    /// The id of the turn under way.
    turn: String,
    /// Whether the store has that turn, and whether as one with changes that are not on record.
    turn_is_stored: bool,
    turn_is_partial: bool,
    /// None until the first scan.
    scanner: Option<Scanner>,
    cannot_scan: bool,
    /// How many steps are between their two scans.
    scanning_steps: usize,
    /// The store's last change at the time of the last scan.
    scanned_at: i64,
}

impl Checkpoints {
    /// It records nothing until it is [turned on](Self::turn_on).
    pub fn new(paths: &Paths, settings: &Settings, working_dir: &Path, is_stored: bool) -> Result<Self> {
        Ok(Self {
            root: working_dir.into(),
            paths: paths.clone(),
            stores_folder: is_stored.then(|| folders::folder(paths)),
            max_bytes: settings.get::<u64>("REWIND_DISK_MB")?.unwrap_or_default().saturating_mul(1 << 20),
            is_recording: AtomicBool::new(false),
            scans_always: AtomicBool::new(false),
            state: Mutex::default(),
        })
    }

    /// A session that is not stored records only if someone is there who could rewind it.
    pub fn turn_on(&self, settings: &Settings, is_conversation: bool) -> Result<()> {
        let chosen: Option<bool> = settings.get("REWIND")?;
        self.is_recording.store(chosen.unwrap_or(is_conversation || self.stores_folder.is_some()), Ordering::Relaxed);
        self.scans_always.store(chosen.unwrap_or(is_conversation), Ordering::Relaxed);
        Ok(())
    }

    pub fn is_recording(&self) -> bool {
        self.is_recording.load(Ordering::Relaxed)
    }

    /// Those of `targets` that hold something of which a checkpoint would keep no copy.
    pub fn beyond_record<T: Copy + Into<Target>>(&self, targets: &[T]) -> Vec<T> {
        let mut room = if self.is_recording() { named::Room::within(self.max_bytes) } else { named::Room::NONE };
        let mut beyond = Vec::new();
        for &target in targets {
            let Target { path, is_folder, .. } = target.into();
            if named::survey(&path, is_folder, &mut room).iter().any(|(_, is_copied)| !is_copied) {
                beyond.push(target);
            }
        }
        beyond
    }

    /// Changes belong to `turn` from now on.
    pub fn begin_turn(&self, turn: &str) {
        let mut state = lock(&self.state);
        if state.turn != turn {
            state.turn = turn.into();
            state.turn_is_stored = false;
            state.turn_is_partial = false;
        }
    }

    /// What it takes to undo `turns`, and for each turn whether all its changes are on record, if anything is.
    pub fn plan(&self, turns: &[&str]) -> Result<(Vec<FileChange>, Vec<Option<bool>>)> {
        self.store(&mut lock(&self.state).store)?.transact(|store| {
            let mut records = Vec::new();
            let mut are_whole = Vec::new();
            for turn in turns {
                records.extend(store.records(turn)?);
                are_whole.push(store.is_whole(turn)?);
            }
            Ok((plan::undo(&self.root, store, records)?, are_whole))
        })
    }

    /// Carries out a plan as a turn of its own, so that it can be undone too. Gives what could not be done.
    pub fn restore(&self, turn: &str, files: &[FileChange]) -> Result<Vec<Error>> {
        let files: Vec<_> = files.iter().filter(|file| file.acts()).collect();
        let mut state = lock(&self.state);
        let store = self.store(&mut state.store)?;
        let step = fastrand::i64(1..);
        store.transact(|store| {
            store.count_open_steps(turn, 0)?;
            for file in &files {
                store.add(turn, &Record { change: file.change.clone(), step, cause: Cause::Named })?;
            }
            Ok(())
        })?;
        // The copies of what is about to be replaced must outlast a power cut.
        store.flush()?;
        Ok(restore::apply(&self.root, store, &files))
    }

    fn store<'a>(&self, slot: &'a mut Option<Store>) -> Result<&'a Store> {
        match slot {
            Some(store) => Ok(store),
            None => Ok(slot.insert(Store::open(self.stores_folder.as_deref(), &self.root, self.max_bytes)?)),
        }
    }
}

/// Wipes what is on record of `turns` in `working_dir`, with the copies that nothing else needs.
pub(crate) fn wipe(paths: &Paths, working_dir: &Path, turns: &[String]) -> Result<()> {
    let stores_folder = folders::folder(paths);
    if !folders::has_store(&stores_folder, working_dir) {
        return Ok(());
    }
    Store::open(Some(&stores_folder), working_dir, u64::MAX)?.wipe(turns)
}
