//! Small models guess at what they have yet to read, give up at the first error, or only talk of the work.

use std::sync::Mutex;

use brant_sdk::chat::Part;
use brant_sdk::middleware::{OnReply, OnStop, Outcome, ReplyChange, StopDecision};
use brant_sdk::service::{GetModel, GetTools};
use brant_sdk::{Call, Host, Middleware, Open, Result};

use crate::lock;

const MAX_NUDGES: u64 = 3;
const AFTER_FAILURE: &str = "Your last call failed. Do not explain or ask: reply with a corrected tool call.";
const AFTER_WORDS: &str = "Nothing has been changed yet, as only a tool call changes things. Unless the task is only a \
    question, reply with the next tool call.";
const AFTER_READING: &str = "Nothing has been changed yet, as text in a reply changes no file. Unless the task is only \
    a question, make the change now, with a call of `edit`.";
/// A short task is said again, as such a model heeds what it has read last.
const MAX_REPEATED_BYTES: usize = 500;

/// A sentence of a task that starts with one of these asks for a change.
const COMMANDING_VERBS: &str = "add append apply change commit correct create delete edit fix make modify move remove \
    rename replace save set update";
const CHANGING_VERBS: &str = "added appended applied bumped changed committed corrected created deleted edited fixed \
    made modified moved removed renamed replaced saved set sorted switched updated written wrote";
/// A changing verb after one of these says that the change has been made.
const CLAIMING_WORDS: &str = "i i've have been now successfully the";
/// With these it shows code, announces a step, or asks for what it could look up.
const SIGNS_OF_TALK: [&str; 10] = [
    "```",
    "i will ",
    "i'll ",
    "i need to ",
    "i can't",
    "i cannot",
    "you can ",
    "please provide",
    "please confirm",
    "shall i ",
];

#[derive(Default)]
pub struct Nudge {
    /// How many calls the model had made in this turn when it was last sent back.
    calls_at_nudge: Mutex<usize>,
}

impl Middleware for Nudge {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self::default())
    }

    /// A change that comes in one reply with the reading that it needs is a guess. It is dropped, to be made afterwards.
    fn reply(&self, call: &Call, OnReply { mut message, is_aside, .. }: OnReply) -> Result<ReplyChange> {
        if is_aside || message.tool_calls().count() < 2 || !call.request(&GetModel {})?.is_lean {
            return Ok(ReplyChange::default());
        }
        let tools = call.request(&GetTools {})?.tools;
        let only_reads = |name: &str| tools.iter().any(|tool| tool.name == name && tool.annotations.read_only_hint);
        let is_change = |part: &Part| matches!(part, Part::ToolCall(it) if !only_reads(&it.name));
        if message.tool_calls().next().is_some_and(|first| only_reads(&first.name))
            && let Some(first_change) = message.parts.iter().position(is_change)
        {
            message.parts.truncate(first_change);
        }
        Ok(ReplyChange { message: Some(message), ..ReplyChange::default() })
    }

    /// It is sent back once, and again only after a call that has worked.
    fn stop(&self, call: &Call, OnStop { text, times_sent_back, task, outcomes }: OnStop) -> Result<StopDecision> {
        let mut calls_at_nudge = lock(&self.calls_at_nudge);
        let has_got_on = outcomes.iter().skip(*calls_at_nudge).any(|outcome| *outcome != Outcome::Failed);
        let may_nudge = times_sent_back == 0 || (has_got_on && times_sent_back < MAX_NUDGES);
        let reason = if outcomes.contains(&Outcome::Refused) || !may_nudge {
            None
        } else if outcomes.last() == Some(&Outcome::Failed) {
            Some(AFTER_FAILURE)
        } else if !outcomes.contains(&Outcome::Acted) && (asks_for_change(&task) || is_only_talk(&text)) {
            Some(AFTER_WORDS)
        } else {
            None
        };
        let Some(reason) = reason else { return Ok(StopDecision::default()) };
        let tools = if call.request(&GetModel {})?.is_lean { call.request(&GetTools {})?.tools } else { Vec::new() };
        if tools.is_empty() {
            return Ok(StopDecision::default());
        }
        let can_edit_now = !outcomes.is_empty() && tools.iter().any(|tool| tool.name == "edit");
        let reason = if reason == AFTER_WORDS && can_edit_now { AFTER_READING } else { reason };
        *calls_at_nudge = outcomes.len();
        let is_short = (1..=MAX_REPEATED_BYTES).contains(&task.len());
        let words = if is_short { format!("{reason} The task: {task}") } else { reason.into() };
        Ok(StopDecision { go_on: Some(words), ..StopDecision::default() })
    }
}

/// Whether an answer claims a change, or talks of one in place of making it.
fn is_only_talk(answer: &str) -> bool {
    let answer = answer.to_lowercase().replace('’', "'");
    let words: Vec<_> =
        answer.split(|c: char| !c.is_alphabetic() && c != '\'').filter(|word| !word.is_empty()).collect();
    SIGNS_OF_TALK.iter().any(|sign| answer.contains(sign))
        || words.first().is_some_and(|first| is_in(CHANGING_VERBS, first))
        || words.windows(2).any(|pair| is_in(CLAIMING_WORDS, pair[0]) && is_in(CHANGING_VERBS, pair[1]))
}

fn asks_for_change(task: &str) -> bool {
    let task = task.to_lowercase();
    let sentences = task.lines().flat_map(|line| line.split(". "));
    let mut first_words = sentences.filter_map(|sentence| sentence.split_whitespace().find(|word| *word != "please"));
    first_words.any(|word| is_in(COMMANDING_VERBS, word))
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}
