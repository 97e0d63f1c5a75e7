//! What a session must know of its whole log to go on, so that it need read only the entries that the model sees.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use brant_sdk::chat::Role;
use brant_sdk::middleware::Point;
use serde::{Deserialize, Serialize};

use crate::entry::{Change, Entry, ModelId, Note};
use crate::history::Reader;

/// It is given a log's entries in their order. A place is the number of entries before one, notes included.
///
/// Bookmarks store it, and one that does not parse is made anew. So with any change to what it holds, add or rename a
/// field that is no `Option`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recap {
    /// How many entries it has had.
    pub length: usize,
    /// How many of them are notes.
    pub notes: usize,
    /// How many of them the user sees.
    pub shown: usize,
    /// The place from which the model sees the log.
    pub restart: usize,
    pub last_id: Option<String>,
    /// The place and id of the entry that starts the last turn.
    pub last_turn: Option<(usize, String)>,
    /// The place of the last entry that the user sees.
    pub last_shown: Option<usize>,
    /// That of the last one which is a message of the model's with no call.
    pub last_answer: Option<usize>,
    /// The size of the context window as the last counted reply gave it, and that reply's model.
    pub window: Option<(ModelId, u64)>,
    pub first_command: Option<String>,
    /// The latest fingerprint of each file that the model has seen.
    pub seen: BTreeMap<String, String>,
    /// The messages that wait to be sent, oldest first.
    pub waiting: Vec<Entry>,
    pub reader: Reader,
    /// A [`digest`] of each change to a request.
    request_changes: BTreeSet<u64>,
}

impl Recap {
    pub fn add(&mut self, entry: &Entry) {
        let Entry { id, message, meta, .. } = entry;
        let place = self.length;
        self.length += 1;
        self.last_id = Some(id.clone());
        self.reader.read(entry);
        if let Some(note) = entry.note() {
            self.notes += 1;
            if note == Note::Command {
                self.first_command.get_or_insert_with(|| message.text());
            }
            return;
        }
        if meta.restarts_context {
            self.restart = place;
        }
        if entry.starts_turn() {
            self.last_turn = Some((place, id.clone()));
        }
        if entry.user_sees() {
            self.shown += 1;
            self.last_shown = Some(place);
            if message.role == Role::Assistant && message.tool_calls().next().is_none() {
                self.last_answer = Some(place);
            }
        }
        if meta.usage.is_some() {
            self.window = meta.origin.clone().zip(meta.window);
        }
        if meta.waits_as.is_some() {
            self.waiting.push(entry.clone());
        }
        self.waiting.retain(|waiting| Some(&waiting.id) != meta.settles.as_ref());
        self.seen.extend(meta.seen.clone());
        let of_requests = meta.changes.iter().filter(|change| change.point == Point::Request.to_string());
        self.request_changes.extend(of_requests.map(digest));
    }

    /// How many entries are no notes.
    pub fn messages(&self) -> usize {
        self.length - self.notes
    }

    /// Those of `changes` to a request that the log lacks, each once. A resumed session makes the same ones again.
    pub fn unlogged(&self, mut changes: Vec<Change>) -> Vec<Change> {
        let mut new = BTreeSet::new();
        changes.retain(|change| {
            let digest = digest(change);
            !self.request_changes.contains(&digest) && new.insert(digest)
        });
        changes
    }
}

/// It may differ in a later release, which then logs a change once more.
fn digest(change: &Change) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&change.by, change.after.to_string()).hash(&mut hasher);
    hasher.finish()
}
