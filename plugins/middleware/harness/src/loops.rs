//! Notices a model that goes round in circles, in its calls or in its text. It is told once, and then the turn ends.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use brant_sdk::chat::{Message, Part, Role, ToolCall};
use brant_sdk::middleware::{OnPrompt, OnReply, OnRequest, PromptChange, ReplyChange, RequestChange};
use brant_sdk::service::GetModel;
use brant_sdk::{Call, Host, Middleware, Open, Result};
use serde_json::Value;

use crate::lock;

/// The most replies in one round of a cycle.
const MAX_PERIOD: usize = 5;
/// How many rounds with the same calls and the same results make a loop: one call that fails, a cycle of several,
/// and one call that succeeds, which may be looking at something that is about to change.
const FAILING_ROUNDS: usize = 3;
const CYCLE_ROUNDS: usize = 4;
const SUCCEEDING_ROUNDS: usize = 20;
/// A call with one of these words in its arguments lets time pass, so its repeats are honest polling.
const WAITING_WORDS: [&str; 3] = ["sleep", "wait", "watch"];

/// Text counts as endless if so much of its end repeats: while it streams, and once the limit on output has cut it.
const ENDLESS_BYTES: usize = 12 << 10;
const ENDLESS_BYTES_IF_CUT: usize = 1000;
const MIN_TEXT_REPEATS: usize = 8;

const CALLS_NUDGE: &str = "Not run: you keep making the same calls, and keep getting the same results. Try another way, \
    or tell the user what is in the way. If you are waiting for something, sleep between looks.";
const TEXT_NUDGE: &str = "Your reply repeated the same text over and over. Go on with the task, and be brief.";

#[derive(Default)]
pub struct Loops(Mutex<Turn>);

/// What has happened since the user last spoke.
#[derive(Default)]
struct Turn {
    steps: VecDeque<Step>,
    /// The calls of the last reply, whose results the next request brings.
    pending: Option<Step>,
    /// The calls of the loops that the model has been told of.
    told_of: Vec<u64>,
    was_told_of_text: bool,
}

/// The calls of one reply and their results, as digests.
#[derive(Clone, Copy, Default, PartialEq)]
struct Step {
    calls: u64,
    results: u64,
    has_failed: bool,
    waits: bool,
}

impl Middleware for Loops {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self::default())
    }

    fn prompt(&self, _: &Call, _: OnPrompt) -> Result<PromptChange> {
        *lock(&self.0) = Turn::default();
        Ok(PromptChange::default())
    }

    /// Results are taken from here, as a call that is refused or malformed has one too.
    fn request(&self, _: &Call, request: OnRequest) -> Result<RequestChange> {
        let mut turn = lock(&self.0);
        let last_reply = request.messages.iter().rposition(|it| it.message.role == Role::Assistant);
        if let Some(last_reply) = last_reply.filter(|_| !request.is_aside)
            && let Some(step) = turn.pending.take()
        {
            let outputs: Vec<_> =
                request.messages[last_reply..].iter().flat_map(|it| it.message.tool_outputs()).collect();
            let has_failed = outputs.iter().all(|output| output.is_error);
            let results = digest(outputs.iter().map(|output| {
                let content = serde_json::to_string(&output.content).unwrap_or_default();
                if has_failed { without_durations(&content) } else { content }
            }));
            turn.steps.push_front(Step { results, has_failed, ..step });
            turn.steps.truncate(SUCCEEDING_ROUNDS.max(MAX_PERIOD * CYCLE_ROUNDS));
        }
        Ok(RequestChange::default())
    }

    fn stream(&self, _: &Call, text: &str) -> Result<bool> {
        Ok(repeats_from(text, ENDLESS_BYTES).is_some())
    }

    fn reply(&self, call: &Call, OnReply { message, is_cut, is_aside }: OnReply) -> Result<ReplyChange> {
        if is_aside {
            return Ok(ReplyChange::default());
        }
        let mut turn = lock(&self.0);
        let calls: Vec<_> = message.tool_calls().collect();
        Ok(match calls.as_slice() {
            [] if is_cut => turn.judge_text(&message),
            [] => ReplyChange::default(),
            calls => {
                // A small model that repeats a call has lost its way, and is not watching for a change.
                let is_lean = turn.is_repeating() && call.request(&GetModel {})?.is_lean;
                turn.judge_calls(calls, if is_lean { FAILING_ROUNDS } else { SUCCEEDING_ROUNDS })
            }
        })
    }
}

impl Turn {
    fn is_repeating(&self) -> bool {
        self.steps.len() >= 2 && self.steps[0] == self.steps[1]
    }

    fn judge_calls(&mut self, calls: &[&ToolCall], succeeding_rounds: usize) -> ReplyChange {
        let step = Step {
            calls: digest(calls.iter().map(|call| format!("{} {}", call.name, canonical(&call.arguments)))),
            waits: calls.iter().any(|call| waits(call)),
            ..Step::default()
        };
        let Some(period) = (1..=MAX_PERIOD).find(|period| self.goes_round(*period, step, succeeding_rounds)) else {
            self.pending = Some(step);
            return ReplyChange::default();
        };
        if self.told_of.contains(&step.calls) {
            return ReplyChange {
                end: Some("the model keeps repeating the same calls; tell it what to try next".into()),
                ..ReplyChange::default()
            };
        }
        self.told_of.extend(self.steps.iter().take(period).map(|step| step.calls));
        ReplyChange { retry: Some(CALLS_NUDGE.into()), ..ReplyChange::default() }
    }

    /// Whether the latest steps are rounds of `period` steps each, and `next` begins another.
    fn goes_round(&self, period: usize, next: Step, succeeding_rounds: usize) -> bool {
        let round: Vec<_> = self.steps.iter().take(period).collect();
        let rounds = match round.as_slice() {
            [step] if step.has_failed => FAILING_ROUNDS,
            [first, rest @ ..] if rest.iter().all(|step| step == first) => succeeding_rounds,
            _ => CYCLE_ROUNDS,
        };
        let length = period * rounds;
        self.steps.len() >= length
            && self.steps[period - 1].calls == next.calls
            && !round.iter().any(|step| step.waits)
            && (period..length).all(|at| self.steps[at] == self.steps[at - period])
    }

    fn judge_text(&mut self, message: &Message) -> ReplyChange {
        let thinking =
            message.parts.iter().filter_map(|part| if let Part::Reasoning(it) = part { Some(&*it.text) } else { None });
        let text = thinking.collect::<String>() + &message.text();
        let repeat = repeats_from(&text, ENDLESS_BYTES_IF_CUT).or_else(|| repeats_from(&text, ENDLESS_BYTES));
        let Some(end) = repeat else { return ReplyChange::default() };
        if std::mem::replace(&mut self.was_told_of_text, true) {
            return ReplyChange {
                end: Some("the model keeps repeating the same text".into()),
                ..ReplyChange::default()
            };
        }
        // A model that is shown its repeats goes on with them.
        let shortened = Message::assistant(format!("{} [...]", &text[..text.floor_char_boundary(end)]));
        ReplyChange { message: Some(shortened), retry: Some(TEXT_NUDGE.into()), ..ReplyChange::default() }
    }
}

/// If at least `length` bytes at the end of `text` say one thing again and again, where it says that the second time.
fn repeats_from(text: &str, length: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let end = &bytes[bytes.len().checked_sub(length)?..];
    let period = (1..=length / MIN_TEXT_REPEATS).find(|period| end[*period..] == end[..length - period])?;
    let last_new = (period..bytes.len()).rfind(|at| bytes[*at] != bytes[at - period]);
    Some(last_new.map_or(period, |at| at + 1))
}

fn waits(call: &ToolCall) -> bool {
    let is_waiting_word = |word: &str| WAITING_WORDS.iter().any(|waiting| word.eq_ignore_ascii_case(waiting));
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    // The text of a file that is being written may hold any word.
    let telling = ["command", "cmd", "action"].into_iter().filter_map(|name| arguments[name].as_str());
    let waits_for_job = call.name == "job" && arguments.get("timeout_secs").is_some();
    waits_for_job
        || telling.chain([&*call.name]).any(|text| text.split(|c: char| !c.is_alphanumeric()).any(is_waiting_word))
}

/// Arguments in one spelling, whatever their spaces and their order.
fn canonical(arguments: &str) -> String {
    let Ok(mut value) = serde_json::from_str::<Value>(arguments) else { return arguments.into() };
    value.sort_all_objects();
    value.to_string()
}

/// A test run that fails in the same way takes another time each time, such as `0.03s`.
fn without_durations(text: &str) -> String {
    let is_duration = |word: &&str| {
        let number = word.strip_suffix("ms").or(word.strip_suffix('s'));
        number.is_some_and(|number| number.parse::<f64>().is_ok())
    };
    text.split([' ', '(', ')', '\\', '"']).filter(|word| !is_duration(word)).collect()
}

fn digest(texts: impl Iterator<Item = String>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for text in texts {
        text.hash(&mut hasher);
    }
    hasher.finish()
}
