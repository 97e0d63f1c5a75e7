//! Removing sessions, with all that they have left on this machine.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use brant_config::paths::Paths;
use brant_sdk::chat::Role;
use brant_sdk::{Error, Result};

use crate::entry::Entry;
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
pub fn with_descendants(store: &Store, ids: Vec<String>) -> Result<Vec<Session>> {
    let mut all = store.list(&Filter::default())?;
    let mut ids: HashSet<_> = ids.into_iter().collect();
    loop {
        let is_child = |session: &&Session| session.parent.as_ref().is_some_and(|parent| ids.contains(parent));
        let children: Vec<_> =
            all.iter().filter(is_child).filter(|it| !ids.contains(&it.id)).map(|it| it.id.clone()).collect();
        if children.is_empty() {
            all.retain(|session| ids.contains(&session.id));
            return Ok(all);
        }
        ids.extend(children);
    }
}

/// Wipes the text of `sessions`, their drafts, saved outputs and checkpoints. One that is in use does not spare the others.
pub fn remove(store: &Store, paths: &Paths, sessions: Vec<Session>) -> Result<Removal> {
    let mut removal = Removal::default();
    let mut turns_by_folder = BTreeMap::<PathBuf, Vec<String>>::new();
    for session in sessions {
        // A log that cannot be read is one more reason to remove it.
        let entries = store.entries(&session.id).unwrap_or_default();
        let others = store.state(&session.id, FOLDERS).ok().flatten().unwrap_or_default();
        if let Err(error) = store.remove(&session.id) {
            removal.failures.push(error);
            continue;
        }
        removal.failures.extend(drafts::remove(paths, &session.id).err());
        let typed = entries.iter().filter(|entry| entry.user_sees() && entry.message.role == Role::User);
        removal.messages.extend(typed.map(|entry| entry.message.text()).filter(|text| !text.is_empty()));
        let own = not_in_forks(store, &entries)?;
        for output in own.iter().flat_map(|entry| entry.message.tool_outputs()) {
            saved_outputs::remove(paths, &output.text());
        }
        let others: Vec<PathBuf> = serde_json::from_value(others).unwrap_or_default();
        for folder in others.into_iter().chain([session.working_dir.clone()]) {
            let turns = own.iter().filter(|entry| entry.starts_turn()).map(|entry| entry.id.clone());
            turns_by_folder.entry(folder).or_default().extend(turns);
        }
        removal.removed.push(session);
    }
    for (folder, turns) in turns_by_folder {
        removal.failures.extend(rewind::wipe(paths, &folder, &turns).err());
    }
    if !removal.removed.is_empty() {
        store.scrub()?;
    }
    Ok(removal)
}

/// The entries of a removed session that no fork of it has too.
fn not_in_forks<'a>(store: &Store, entries: &'a [Entry]) -> Result<Vec<&'a Entry>> {
    let Some(first) = entries.first() else { return Ok(Vec::new()) };
    let shared = store.entry_ids_of_logs_from(&first.id)?;
    Ok(entries.iter().filter(|entry| !shared.contains(&entry.id)).collect())
}
