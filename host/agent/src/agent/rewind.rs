//! Going back to an earlier turn. The log only grows, so a rewind is one more turn, and can itself be rewound.

use brant_sdk::chat::Message;
use brant_sdk::{Error, Result};
use brant_store::entry::{Audience, Entry, Meta};
use brant_store::history::Rewound;
use brant_store::rewind::FileChange;

use super::Agent;
use super::context::model_only;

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
    pub fn turns(&self) -> Vec<&Entry> {
        self.entries.iter().filter(|entry| entry.starts_turn()).collect()
    }

    /// Works out a rewind to before `turn`, and changes no file of the user's.
    pub fn plan_rewind(&mut self, turn: usize) -> Result<Plan> {
        let start = self.start_of(turn)?;
        let later: Vec<_> = self.entries[start..].chunk_by(|_, next| !next.starts_turn()).collect();
        let ids: Vec<_> = later.iter().map(|entries| entries[0].id.as_str()).collect();
        let (mut files, are_whole) = self.scope.checkpoints.plan(&ids)?;
        let used_tools = |entries: &[Entry]| entries.iter().any(|entry| entry.message.tool_calls().next().is_some());
        let mut unrecorded = Vec::new();
        for ((number, entries), is_whole) in (turn..).zip(later).zip(are_whole) {
            if !is_whole.unwrap_or(!used_tools(entries)) {
                unrecorded.push(number);
            }
        }
        let secrets = &self.scope.app.secrets;
        for file in &mut files {
            let path = self.scope.working_dir.join(&file.path);
            for text in file.now.iter_mut().chain(&mut file.then).filter_map(|side| side.text.as_mut()) {
                *text = secrets.redact_file(&path, text).into_owned();
            }
        }
        Ok(Plan { turn, files, unrecorded })
    }

    /// Carries out a plan, and gives the files that could not be put back.
    pub fn rewind(&mut self, plan: &Plan, restore: Restore) -> Result<Vec<Error>> {
        let earlier = &self.entries[..self.start_of(plan.turn)?];
        let restarts_context = restore != Restore::Files;
        let rewound = Rewound { to_before: plan.turn, files: restore != Restore::Chat, chat: restarts_context };
        let meta = Meta { audience: Audience::User, rewinds: true, restarts_context, ..Meta::default() };
        let note = Entry::new(Message::assistant(rewound.to_string()), meta);
        let id = note.id.clone();
        let for_model = if restarts_context { seen_after(earlier) } else { news_of(&plan.files) };
        if restarts_context {
            self.hints.forget_subfolders();
        }
        self.record([note].into_iter().chain(for_model).collect())?;
        if restore == Restore::Chat { Ok(Vec::new()) } else { self.scope.checkpoints.restore(&id, &plan.files) }
    }

    fn start_of(&self, turn: usize) -> Result<usize> {
        let starts: Vec<_> = (0..self.entries.len()).filter(|at| self.entries[*at].starts_turn()).collect();
        starts.get(turn.wrapping_sub(1)).copied().ok_or_else(|| match starts.len() {
            0 => Error::not_found("there is no turn to go back to yet"),
            last => Error::not_found(format_args!("there is no turn {turn}; the last is {last}")),
        })
    }
}

/// Copies of the entries that the model saw at the end of `log`, which make the same request again.
fn seen_after(log: &[Entry]) -> Vec<Entry> {
    let start = log.iter().rposition(|entry| entry.meta.restarts_context).unwrap_or(0);
    let copy = |entry: &Entry| {
        let meta = Meta { is_lasting: super::lasting::is_lasting(entry), ..entry.meta.clone() };
        let meta = Meta {
            audience: Audience::Model,
            restarts_context: false,
            usage: None,
            audit: None,
            changes: Vec::new(),
            call: None,
            shrinks: None,
            window: None,
            ..meta
        };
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
