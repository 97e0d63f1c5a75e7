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
    pub fn turns(&self) -> Result<Vec<Entry>> {
        self.log.entries_from(0)?.filter(|entry| entry.as_ref().map_or(true, Entry::starts_turn)).collect()
    }

    pub fn turn_count(&self) -> usize {
        self.log.recap().reader.turn()
    }

    /// Works out a rewind to before `turn`, and changes no file of the user's.
    pub fn plan_rewind(&mut self, turn: usize) -> Result<Plan> {
        self.check_turn(turn)?;
        let later = self.outline_turns()?.split_off(turn - 1);
        let ids: Vec<_> = later.iter().map(|(id, _)| id.as_str()).collect();
        let (mut files, are_whole) = self.scope.checkpoints.plan(&ids)?;
        let mut unrecorded = Vec::new();
        for ((number, (_, used_tools)), is_whole) in (turn..).zip(&later).zip(are_whole) {
            if !is_whole.unwrap_or(!used_tools) {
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
        self.check_turn(plan.turn)?;
        let restarts_context = restore != Restore::Files;
        let rewound = Rewound { to_before: plan.turn, files: restore != Restore::Chat, chat: restarts_context };
        let meta = Meta { audience: Audience::User, rewinds: true, restarts_context, ..Meta::default() };
        let note = Entry::new(Message::assistant(rewound.to_string()), meta);
        let id = note.id.clone();
        let for_model = if restarts_context { self.seen_before(plan.turn)? } else { news_of(&plan.files) };
        if restarts_context {
            self.hints.forget_subfolders();
        }
        self.record([note].into_iter().chain(for_model).collect())?;
        if restore == Restore::Chat { Ok(Vec::new()) } else { self.scope.checkpoints.restore(&id, &plan.files) }
    }

    fn check_turn(&self, turn: usize) -> Result<()> {
        match self.turn_count() {
            0 => Err(Error::not_found("there is no turn to go back to yet")),
            last if (1..=last).contains(&turn) => Ok(()),
            last => Err(Error::not_found(format_args!("there is no turn {turn}; the last is {last}"))),
        }
    }

    /// The id of each turn's first entry, and whether the turn used tools.
    fn outline_turns(&self) -> Result<Vec<(String, bool)>> {
        let mut turns = Vec::new();
        for entry in self.log.entries_from(0)? {
            let entry = entry?;
            if entry.starts_turn() {
                turns.push((entry.id, false));
            }
            if let Some((_, used_tools)) = turns.last_mut() {
                *used_tools |= entry.message.tool_calls().next().is_some();
            }
        }
        Ok(turns)
    }

    /// Copies of the entries that the model saw just before `turn`, which make the same request again.
    fn seen_before(&self, turn: usize) -> Result<Vec<Entry>> {
        let mut seen = Vec::new();
        let mut turns = 0;
        for entry in self.log.entries_from(0)? {
            let entry = entry?;
            turns += usize::from(entry.starts_turn());
            if turns == turn {
                break;
            }
            if entry.meta.restarts_context {
                seen.clear();
            }
            if entry.model_sees() {
                seen.push(copy_for_model(entry));
            }
        }
        Ok(seen)
    }
}

fn copy_for_model(entry: Entry) -> Entry {
    let meta = Meta {
        is_lasting: super::lasting::is_lasting(&entry),
        audience: Audience::Model,
        restarts_context: false,
        usage: None,
        audit: None,
        changes: Vec::new(),
        call: None,
        shrinks: None,
        window: None,
        ..entry.meta
    };
    Entry::new(entry.message, meta)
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
