//! Going back to an earlier turn. The log only grows, so a rewind is one more turn, and can itself be rewound.

use brant_sdk::chat::{Message, Role};

use super::Agent;
use super::context::model_only;
use crate::entry::{Audience, Entry, Meta};
use crate::rewind::FileChange;
use crate::{Cancel, Error, Result};

/// How many of the restored paths the model is told.
const MAX_NAMED: usize = 50;

/// What it takes to bring the files back to before a turn.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plan {
    /// Counted from 1.
    pub turn: usize,
    pub files: Vec<FileChange>,
    /// The turns from there on that used tools, and whose changes are not all on record.
    pub unrecorded: Vec<usize>,
}

/// What a rewind takes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restore {
    Files,
    Chat,
    Both,
}

impl Agent {
    /// The first entry of each turn: a message of the user's, or the note of a rewind.
    #[doc(hidden)]
    pub fn turns(&self) -> Vec<&Entry> {
        self.entries.iter().filter(|entry| starts_turn(entry)).collect()
    }

    /// Works out a rewind to before `turn`, and changes no file of the user's.
    #[doc(hidden)]
    pub fn plan_rewind(&mut self, turn: usize) -> Result<Plan> {
        let start = self.start_of(turn)?;
        let later: Vec<_> = self.entries[start..].chunk_by(|_, next| !starts_turn(next)).collect();
        let ids: Vec<_> = later.iter().map(|entries| entries[0].id.as_str()).collect();
        let (files, partial) = self.checkpoints.plan(&ids)?;
        let used_tools = |entries: &[Entry]| entries.iter().any(|entry| entry.message.tool_calls().next().is_some());
        let unrecorded = (turn..).zip(later).filter(|(_, it)| partial.contains(&it[0].id.as_str()) && used_tools(it));
        Ok(Plan { turn, files, unrecorded: unrecorded.map(|(number, _)| number).collect() })
    }

    /// Carries out a plan, and gives the files that could not be put back.
    #[doc(hidden)]
    pub fn rewind(&mut self, plan: &Plan, restore: Restore) -> Result<Vec<Error>> {
        let earlier = &self.entries[..self.start_of(plan.turn)?];
        let what = match restore {
            Restore::Files => "the files",
            Restore::Chat => "the chat",
            Restore::Both => "the files and the chat",
        };
        let restarts_context = restore != Restore::Files;
        let meta = Meta { audience: Audience::User, rewinds: true, restarts_context, ..Meta::default() };
        let note = Entry::new(Message::assistant(format!("Rewound {what} to before turn {}.", plan.turn)), meta);
        let id = note.id.clone();
        let for_model = if restarts_context { seen_after(earlier) } else { news_of(&plan.files) };
        if restarts_context {
            self.hints.forget_subfolders();
        }
        self.record([note].into_iter().chain(for_model).collect())?;
        if restore == Restore::Chat { Ok(Vec::new()) } else { self.checkpoints.restore(&id, &plan.files) }
    }

    /// Does one step of a turn, and puts what it changes on record.
    pub(super) fn recorded<T>(&mut self, may_change: bool, cancel: &Cancel, step: impl FnOnce(&mut Self) -> T) -> T {
        if !self.checkpoints.is_recording() {
            return step(self);
        }
        let turn = self.entries.iter().rfind(|entry| starts_turn(entry)).map(|it| it.id.clone()).unwrap_or_default();
        self.checkpoints.before(&self.scope, &turn, may_change, cancel);
        // A first checkpoint that was cut short would make all that it had not reached look new.
        let may_change = may_change && !cancel.is_cancelled();
        let outcome = step(self);
        self.checkpoints.after(&self.scope, &turn, may_change);
        outcome
    }

    fn start_of(&self, turn: usize) -> Result<usize> {
        let starts: Vec<_> = (0..self.entries.len()).filter(|at| starts_turn(&self.entries[*at])).collect();
        starts.get(turn.wrapping_sub(1)).copied().ok_or_else(|| match starts.len() {
            0 => Error::not_found("there is no turn to go back to yet"),
            last => Error::not_found(format_args!("there is no turn {turn}; the last is {last}")),
        })
    }
}

fn starts_turn(entry: &Entry) -> bool {
    let message = &entry.message;
    entry.meta.rewinds || (entry.user_sees() && message.role == Role::User && message.tool_outputs().count() == 0)
}

/// Copies of the entries that the model saw at the end of `log`, which make the same request again.
fn seen_after(log: &[Entry]) -> Vec<Entry> {
    let start = log.iter().rposition(|entry| entry.meta.restarts_context).unwrap_or(0);
    let copy = |entry: &Entry| {
        let meta = entry.meta.clone();
        let meta = Meta { audience: Audience::Model, restarts_context: false, usage: None, audit: None, ..meta };
        Entry::new(entry.message.clone(), meta)
    };
    log[start..].iter().filter(|entry| entry.model_sees()).map(copy).collect()
}

/// A model that remembers its edits must hear that they are gone.
fn news_of(files: &[FileChange]) -> Vec<Entry> {
    let mut paths = files.iter().filter(|file| file.acts()).map(|file| format!("\n{:?}", file.path));
    let named: String = paths.by_ref().take(MAX_NAMED).collect();
    if named.is_empty() {
        return Vec::new();
    }
    let more = if paths.next().is_some() { "\nand more" } else { "" };
    let news =
        format!("I have undone recent changes to these files. Read them again before you rely on them:{named}{more}");
    vec![model_only(Message::user(news)), model_only(Message::assistant("Understood."))]
}
