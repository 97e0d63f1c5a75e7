//! Removing sessions, with all that they have left on this machine.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use brant_config::paths::Paths;
use brant_sdk::chat::Role;
use brant_sdk::{Error, Result};

use crate::families::families;
use crate::session::{FOLDERS, Filter, Session, Store};
use crate::{drafts, rewind, saved_outputs};

/// What [`remove`] has done.
#[derive(Default)]
pub struct Removal {
    pub removed: Vec<Session>,
    /// What the user had written in them.
    pub messages: Vec<String>,
    pub failures: Vec<Error>,
}

/// The sessions with these ids and all their descendants, which no list would show once their parents are gone.
/// Each is followed by its descendants.
pub fn with_descendants(store: &Store, ids: Vec<String>) -> Result<Vec<Session>> {
    let mut all = store.list(&Filter::default())?;
    let mut ids: HashSet<_> = ids.into_iter().collect();
    loop {
        let is_child = |session: &&Session| session.parent.as_ref().is_some_and(|parent| ids.contains(parent));
        let children: Vec<_> =
            all.iter().filter(is_child).filter(|it| !ids.contains(&it.id)).map(|it| it.id.clone()).collect();
        if children.is_empty() {
            all.retain(|session| ids.contains(&session.id));
            return Ok(families(all).into_iter().flatten().collect());
        }
        ids.extend(children);
    }
}

/// Wipes the text of `sessions`, their drafts, saved outputs and checkpoints. One that is in use does not spare the others.
pub fn remove(store: &Store, paths: &Paths, sessions: impl IntoIterator<Item = Session>) -> Result<Removal> {
    let mut removal = Removal::default();
    let mut all_traces = Vec::new();
    for session in sessions {
        let mut traces = Traces::of(store, paths, &session);
        if let Err(error) = store.remove(&session.id) {
            removal.failures.push(error);
            continue;
        }
        removal.failures.extend(drafts::remove(paths, &session.id).err());
        removal.messages.append(&mut traces.typed);
        removal.removed.push(session);
        all_traces.push(traces);
    }
    // A fork that stays has the first entries too, and keeps what they have left.
    let firsts: Vec<_> = all_traces.iter().filter_map(|traces| traces.first_entry.as_deref()).collect();
    let shared = store.entry_ids_of_logs_from(&firsts)?;
    let mut turns_by_folder = BTreeMap::<PathBuf, Vec<String>>::new();
    for Traces { folders, mut turns, files, .. } in all_traces {
        // A rewind copies entries under new ids, so a file may be named by both kinds.
        let kept: HashSet<_> = files.iter().filter(|(entry, _)| shared.contains(entry)).map(|(_, file)| file).collect();
        for (_, file) in files.iter().filter(|(_, file)| !kept.contains(file)) {
            // It may have been pruned long ago.
            let _ = std::fs::remove_file(file);
        }
        turns.retain(|turn| !shared.contains(turn));
        for folder in folders {
            turns_by_folder.entry(folder).or_default().extend_from_slice(&turns);
        }
    }
    for (folder, turns) in turns_by_folder {
        removal.failures.extend(rewind::wipe(paths, &folder, &turns).err());
    }
    if !removal.removed.is_empty() {
        store.scrub()?;
    }
    Ok(removal)
}

/// What a session has left outside the database.
#[derive(Default)]
struct Traces {
    first_entry: Option<String>,
    /// What the user has written.
    typed: Vec<String>,
    /// Where it has worked.
    folders: Vec<PathBuf>,
    /// The ids of the entries that start turns.
    turns: Vec<String>,
    /// Saved outputs, each with the id of the entry that names it.
    files: Vec<(String, PathBuf)>,
}

impl Traces {
    /// What cannot be read is passed over, as it is one more reason to remove the session.
    fn of(store: &Store, paths: &Paths, session: &Session) -> Self {
        let others = store.state(&session.id, FOLDERS).ok().flatten().unwrap_or_default();
        let mut traces = Self { folders: serde_json::from_value(others).unwrap_or_default(), ..Self::default() };
        traces.folders.push(session.working_dir.clone());
        for entry in store.entries_from(&session.id, 0).into_iter().flatten().flatten() {
            traces.first_entry.get_or_insert_with(|| entry.id.clone());
            if entry.user_sees() && entry.message.role == Role::User {
                traces.typed.extend(Some(entry.message.text()).filter(|text| !text.is_empty()));
            }
            for output in entry.message.tool_outputs() {
                let files = saved_outputs::named_in(paths, &output.text());
                traces.files.extend(files.into_iter().map(|file| (entry.id.clone(), file)));
            }
            if entry.starts_turn() {
                traces.turns.push(entry.id);
            }
        }
        traces
    }
}
