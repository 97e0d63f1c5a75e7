//! The loop: stream a reply, run its tool calls, record, repeat.

use brant_base::Cancel;
use brant_base::panics::catch_panic;
use brant_sdk::chat::Message;
use brant_sdk::guard::Observation;
use brant_sdk::provider::Finish;
use brant_sdk::{ErrorKind, Result};
use brant_store::entry::{Entry, Meta};

use super::Agent;
use super::context::model_only;
use crate::Event;

/// How many replies in a row may be cut by the limit on output, in the midst of their calls, before the turn ends.
const MAX_CUT_REPLIES: u32 = 3;
const WAS_CUT: &str = "Your reply was cut by the limit on output. Do the work in smaller steps.";

/// Why the agent stopped, when nothing failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The model has answered.
    Done,
    /// It has had this many turns. [`Agent::proceed`] gives it as many again.
    MaxTurns(u64),
    /// The budget is spent.
    Budget,
    /// It kept repeating a call after being told to stop.
    Repeating,
    /// Its answer was cut by the limit on output.
    OutputLimit,
    /// It refused to answer.
    Refusal,
    /// It answered while its work was still under way, in a session that [ends with the turn](super::Options::ends_with_turn).
    Unfinished,
}

impl std::fmt::Display for Stop {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Done => write!(formatter, "done"),
            Self::MaxTurns(turns) => write!(formatter, "stopped at the limit of {turns} turns (--max-turns)"),
            Self::Budget => write!(formatter, "stopped, as the estimated cost has reached the budget (--max-cost)"),
            Self::Repeating => {
                write!(formatter, "stopped, as the model kept repeating a call (--max-tool-repetitions)")
            }
            Self::OutputLimit => {
                write!(formatter, "the answer was cut by the limit on output (the max_tokens setting)")
            }
            Self::Refusal => write!(formatter, "the model refused to answer"),
            Self::Unfinished => write!(formatter, "the model answered while its work was still under way"),
        }
    }
}

/// How often in this turn a model that wanted to stop has been sent back to work.
#[derive(Default)]
struct SentBack {
    by_reminders: u64,
    by_guards: u64,
    to_unfinished_work: bool,
}

impl Agent {
    /// Gives the model a message of the user's, and works until it has answered.
    /// However that ends, the history is whole and the session can go on.
    pub fn prompt(&mut self, message: Message, cancel: &Cancel) -> Result<Stop> {
        self.scope.app.secrets.learn_from_folder(&self.scope.working_dir);
        let written = message.text();
        self.scope.app.secrets.learn_from_user(&written);
        let message = self.scope.app.secrets.redact_message(message);
        let text = message.text();
        if text != written {
            self.scope.warn("a secret in the message was masked; commands can use one through a variable or a file");
        }
        self.observe("prompt", text.clone(), cancel);
        self.scope.check_halt()?;
        self.name_after(&text)?;
        let context = super::prompt::turn_context(&self.scope, cancel)?;
        self.record(vec![Entry::new(message, Meta::default()), context])?;
        self.repetition.reset();
        self.proceed(cancel)
    }

    /// Goes on from where the history ends.
    pub fn proceed(&mut self, cancel: &Cancel) -> Result<Stop> {
        self.scope.jobs.begin_turn(&*self.scope.frontend);
        let stop = catch_panic(|| self.work(cancel));
        // However this turn has ended, what halted it must not end the next.
        let halted = self.scope.check_halt();
        let stop = stop.and_then(|stop| halted.map(|()| stop));
        self.scope.jobs.end_turn(stop.as_ref().is_err_and(|error| error.kind == ErrorKind::Cancelled));
        self.entries.extend(self.scope.take_stored_aside());
        stop
    }

    fn work(&mut self, cancel: &Cancel) -> Result<Stop> {
        let mut sent_back = SentBack::default();
        let mut cut_replies = 0;
        for _ in 0..self.max_turns {
            if self.scope.budget.is_spent() {
                return Ok(Stop::Budget);
            }
            self.scope.gate.refresh(&self.scope)?;
            self.refresh_prefix(cancel)?;
            let (reply, finish) = match self.next_reply(cancel) {
                // A summary, a subagent or a reply that broke off has spent the rest.
                Err(error) if error.kind == ErrorKind::Denied && self.scope.budget.is_spent() => {
                    return Ok(Stop::Budget);
                }
                Err(error) if error.kind == ErrorKind::Refused => {
                    self.scope.warn(error);
                    (Message::default(), Finish::Refusal)
                }
                outcome => outcome?,
            };
            cut_replies = if finish == Finish::Length { cut_replies + 1 } else { 0 };
            let calls: Vec<_> = reply.tool_calls().cloned().collect();
            if calls.is_empty() {
                self.scope.check_halt()?;
                let answer = self.scope.app.secrets.redact_known(&reply.text()).into_owned();
                if finish == Finish::Stop && self.send_back(&answer, &mut sent_back, cancel)? {
                    continue;
                }
                self.observe("stop", answer, cancel);
                return Ok(match finish {
                    Finish::Length => Stop::OutputLimit,
                    Finish::Refusal => Stop::Refusal,
                    _ => self.done_unless_unfinished(cancel)?,
                });
            }
            self.run_tools(&calls, cancel)?;
            self.scope.check_halt()?;
            if let Some(answer) = self.scope.recipe.answer() {
                if self.send_back_to_unfinished(&mut sent_back, cancel)? {
                    continue;
                }
                return self.conclude(answer, cancel);
            }
            if self.repetition.is_hopeless() {
                return Ok(Stop::Repeating);
            }
            match cut_replies {
                0 => {}
                MAX_CUT_REPLIES => return Ok(Stop::OutputLimit),
                _ => self.record(vec![model_only(Message::user(WAS_CUT))])?,
            }
        }
        Ok(Stop::MaxTurns(self.max_turns))
    }

    /// Gives a model that wants to stop a reason to go on, and says whether there was one.
    fn send_back(&mut self, answer: &str, sent_back: &mut SentBack, cancel: &Cancel) -> Result<bool> {
        let reminder = self.goal.as_ref().and_then(|goal| goal.reminder(sent_back.by_reminders));
        if let Some(reminder) = reminder.or_else(|| self.scope.recipe.reminder(sent_back.by_reminders)) {
            sent_back.by_reminders += 1;
            return self.record(vec![model_only(Message::user(reminder))]).map(|()| true);
        }
        if self.send_back_to_unfinished(sent_back, cancel)? {
            return Ok(true);
        }
        if self.scope.parent.is_none()
            && let Some(objection) = self.scope.gate.objection(&self.scope, answer, sent_back.by_guards, cancel)?
        {
            sent_back.by_guards += 1;
            return self.record(vec![model_only(Message::user(objection))]).map(|()| true);
        }
        Ok(false)
    }

    fn send_back_to_unfinished(&mut self, sent_back: &mut SentBack, cancel: &Cancel) -> Result<bool> {
        let unfinished = if sent_back.to_unfinished_work { Vec::new() } else { self.unfinished(cancel)? };
        if unfinished.is_empty() {
            return Ok(false);
        }
        sent_back.to_unfinished_work = true;
        let reminder = format!(
            "The session ends with your answer, and would cut this short:\n{}\nSee to that, then give your whole answer again.",
            self.scope.app.secrets.redact(&unfinished.join("\n"))
        );
        self.record(vec![model_only(Message::user(reminder))]).map(|()| true)
    }

    /// What the end of the turn would cut short.
    fn unfinished(&self, cancel: &Cancel) -> Result<Vec<String>> {
        let mut all = Vec::new();
        if self.ends_with_turn {
            for extension in self.scope.extensions.running() {
                // One that has crashed has said so already, and has nothing under way.
                all.extend(extension.backend.unfinished(cancel).ok().filter(|text| !text.is_empty()));
            }
        }
        cancel.check().map(|()| all)
    }

    fn done_unless_unfinished(&self, cancel: &Cancel) -> Result<Stop> {
        Ok(if self.unfinished(cancel)?.is_empty() { Stop::Done } else { Stop::Unfinished })
    }

    /// Ends the turn with the result that the model has handed in, as its last message.
    fn conclude(&mut self, answer: String, cancel: &Cancel) -> Result<Stop> {
        let entry = Entry::new(Message::assistant(&answer), Meta::default());
        self.scope.emit(Event::Text { id: &entry.id, text: &answer });
        self.record(vec![entry])?;
        self.observe("stop", answer, cancel);
        self.done_unless_unfinished(cancel)
    }

    fn observe(&self, event: &str, text: String, cancel: &Cancel) {
        self.tell_guards(|| Observation { text, ..Observation::of(event) }, cancel);
    }

    pub(super) fn tell_guards(&self, event: impl FnOnce() -> Observation, cancel: &Cancel) {
        // The guards are the parent's, and must not take what a model wrote to a job for the user's words.
        if self.scope.parent.is_some() {
            return;
        }
        self.scope.gate.observe(&self.scope, event, cancel);
    }
}
