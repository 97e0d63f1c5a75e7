//! What a user is shown of a log. [`Reader::read`] alone decides that, for an entry that has just been stored and for
//! one that is read again, so that the two cannot differ.

mod rewinds;

use std::borrow::Cow;
use std::collections::HashMap;

use brant_sdk::chat::{Message, Part, Role, ToolCall, ToolOutput};
use serde::{Deserialize, Serialize};

pub use self::rewinds::{Rewound, TakenBack};
use crate::entry::{CallRecord, Ending, Entry, Note};

pub enum Item<'a> {
    /// What the user or the model has said. The calls in it come as items of their own, once they have ended.
    Message(&'a Message),
    Call(Box<Call<'a>>),
    Note(Note, Cow<'a, Message>),
    /// With all that is taken back from then on.
    Rewind(String, TakenBack),
}

/// A call that has ended.
pub struct Call<'a> {
    /// With the arguments that it ran with.
    pub call: ToolCall,
    /// Empty in a log from before these were kept.
    pub record: Cow<'a, CallRecord>,
    pub output: &'a ToolOutput,
    pub ending: Ending,
}

/// One step of a plan that a tool has given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanStep {
    pub content: String,
    pub status: String,
}

/// It is given a log's entries in their order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reader {
    turn: usize,
    open_calls: HashMap<String, ToolCall>,
    rewinds: Vec<(usize, Rewound)>,
    plan: Option<Vec<PlanStep>>,
}

impl Reader {
    /// One that is ready to read `entries`, which begin a turn and have the start of every later one that this has read.
    #[must_use]
    pub fn before(&self, entries: &[Entry]) -> Self {
        let turns = entries.iter().filter(|entry| entry.note().is_none() && entry.starts_turn()).count();
        let turn = self.turn.saturating_sub(turns);
        let rewinds = self.rewinds.iter().filter(|(own_turn, _)| *own_turn <= turn).copied().collect();
        Self { turn, rewinds, ..Self::default() }
    }

    /// The latest.
    pub fn plan(&self) -> Option<&[PlanStep]> {
        self.plan.as_deref()
    }

    /// The number of the turn that the last entry belongs to, as a rewind counts them.
    pub fn turn(&self) -> usize {
        self.turn
    }

    pub fn taken_back(&self) -> TakenBack {
        TakenBack::by(&self.rewinds)
    }

    pub fn read<'a>(&mut self, entry: &'a Entry) -> Vec<Item<'a>> {
        let message = &entry.message;
        if let Some(note) = entry.note() {
            return vec![Item::Note(note, Cow::Borrowed(message))];
        }
        self.turn += usize::from(entry.starts_turn());
        if entry.meta.rewinds {
            let text = message.text();
            let rewound = Rewound::read(&text).filter(|rewound| (1..self.turn).contains(&rewound.to_before));
            self.rewinds.extend(rewound.map(|rewound| (self.turn, rewound)));
            return vec![Item::Rewind(text, self.taken_back())];
        }
        let mut items = Vec::new();
        if entry.meta.restarts_context {
            items.push(Item::Note(Note::Restart, Cow::Owned(Message::assistant(restart(entry)))));
        }
        if !entry.user_sees() {
            return items;
        }
        if let Some(plan) = message.tool_outputs().find_map(plan) {
            self.plan = Some(plan);
        }
        items.extend(message.tool_outputs().map(|output| Item::Call(Box::new(self.ended(entry, output)))));
        if message.parts.iter().any(|part| !matches!(part, Part::ToolOutput(_))) {
            items.push(Item::Message(message));
        }
        if message.role == Role::Assistant {
            self.open_calls.extend(message.tool_calls().map(|call| (call.id.clone(), call.clone())));
        }
        items
    }

    fn ended<'a>(&mut self, entry: &'a Entry, output: &'a ToolOutput) -> Call<'a> {
        // Another program's log may have an output without its call.
        let unknown = || ToolCall { id: output.id.clone(), name: output.name.clone(), ..ToolCall::default() };
        let mut call = self.open_calls.remove(&output.id).unwrap_or_else(unknown);
        let record = entry.meta.call.as_deref().map_or_else(Cow::default, Cow::Borrowed);
        if let Some(arguments) = &record.arguments {
            call.arguments.clone_from(arguments);
        }
        let refusal = entry.meta.audit.as_ref().filter(|audit| !audit.allowed).map(Ending::of_refusal);
        let ending = if output.is_error { record.ending.or(refusal).unwrap_or(Ending::Failed) } else { Ending::Done };
        Call { call, record, output, ending }
    }
}

/// The plan in a tool's output, if it has one.
pub fn plan(output: &ToolOutput) -> Option<Vec<PlanStep>> {
    Vec::deserialize(output.structured.as_ref()?.get("plan")?).ok()
}

fn restart(entry: &Entry) -> String {
    match entry.meta.shrinks {
        Some((before, after)) => summarised(before, after),
        None if entry.message.parts.is_empty() => "The model sees nothing from above this line.".into(),
        None => "The conversation was summarised.".into(),
    }
}

/// The news of a compaction.
pub fn summarised(before: u64, after: u64) -> String {
    format!("The conversation was summarised, from {before} tokens to {after}.")
}

/// A program's output without its colours. The log keeps it as the model got it.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    if text.contains('\x1b') { console::strip_ansi_codes(text) } else { text.into() }
}
