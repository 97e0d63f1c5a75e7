//! The loop: stream a reply, run its tool calls, record, repeat.

use std::time::Duration;

use brant_sdk::chat::{Message, Part, Role, Usage};
use brant_sdk::guard::Observation;
use brant_sdk::provider::{ChatEvent, ChatReply, Finish};

use super::Agent;
use super::compact::Keep;
use super::context::model_only;
use crate::entry::{Entry, Meta, ModelId};
use crate::providers::{Model, Piece, Prompt};
use crate::settings::Mode;
use crate::{Cancel, Error, ErrorKind, Event, Result};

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
        }
    }
}

impl Agent {
    /// Gives the model a message of the user's, and works until it has answered.
    /// However that ends, the history is whole and the session can go on.
    pub fn prompt(&mut self, message: Message, cancel: &Cancel) -> Result<Stop> {
        let text = message.text();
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
        let stop = self.work(cancel);
        self.scope.jobs.end_turn(stop.as_ref().is_err_and(|error| error.kind == ErrorKind::Cancelled));
        stop
    }

    fn work(&mut self, cancel: &Cancel) -> Result<Stop> {
        let (mut reminders, mut objections, mut cut_replies) = (0, 0, 0);
        for _ in 0..self.max_turns {
            if self.scope.budget.is_spent() {
                return Ok(Stop::Budget);
            }
            self.refresh_prefix(cancel)?;
            let (reply, finish) = match self.make_room(cancel).and_then(|()| self.next_reply(cancel)) {
                // A summary has spent the rest.
                Err(error) if error.kind == ErrorKind::Denied && self.scope.budget.is_spent() => {
                    return Ok(Stop::Budget);
                }
                outcome => outcome?,
            };
            cut_replies = if finish == Finish::Length { cut_replies + 1 } else { 0 };
            let calls: Vec<_> = reply.tool_calls().cloned().collect();
            if calls.is_empty() {
                self.scope.check_halt()?;
                let reminder = self.goal.as_ref().and_then(|goal| goal.reminder(reminders));
                let reminder = reminder.or_else(|| self.scope.recipe.reminder(reminders));
                if let Some(reminder) = reminder.filter(|_| finish == Finish::Stop) {
                    self.record(vec![model_only(Message::user(reminder))])?;
                    reminders += 1;
                    continue;
                }
                if finish == Finish::Stop
                    && self.scope.parent.is_none()
                    && let Some(objection) =
                        self.scope.gate.objection(&self.scope, &reply.text(), objections, cancel)?
                {
                    self.record(vec![model_only(Message::user(objection))])?;
                    objections += 1;
                    continue;
                }
                self.observe("stop", reply.text(), cancel);
                return Ok(match finish {
                    Finish::Length => Stop::OutputLimit,
                    Finish::Refusal => Stop::Refusal,
                    _ => Stop::Done,
                });
            }
            self.run_tools(&calls, cancel).and(self.scope.check_halt())?;
            if let Some(answer) = self.scope.recipe.answer() {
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

    /// Ends the turn with the result that the model has handed in, as its last message.
    fn conclude(&mut self, answer: String, cancel: &Cancel) -> Result<Stop> {
        let entry = Entry::new(Message::assistant(&answer), Meta::default());
        self.scope.emit(Event::Text { id: &entry.id, text: &answer });
        self.record(vec![entry])?;
        self.observe("stop", answer, cancel);
        Ok(Stop::Done)
    }

    /// Gets and records the model's next message. If the conversation does not fit, compacts it, harder each time;
    /// if the model stays down, turns to a fallback.
    fn next_reply(&mut self, cancel: &Cancel) -> Result<(Message, Finish)> {
        let mut remedies = [Keep::Recent, Keep::Least].into_iter();
        loop {
            let model = self.scope.model()?;
            let streamed = match model.provider.has_own_tools() {
                true => self.recorded(true, cancel, |agent| agent.stream(&model, cancel)),
                false => self.stream(&model, cancel),
            };
            let overflow = match streamed {
                Ok((id, reply)) => return self.record_reply(&model, id, reply),
                Err(error) if error.kind == ErrorKind::ContextLength => error,
                Err(error) => {
                    self.fall_back(&model.id, error, cancel)?;
                    continue;
                }
            };
            let Some(keep) = remedies.next().filter(|_| self.context.can_shrink()) else { return Err(overflow) };
            self.scope.emit(Event::Retry { error: &overflow, delay: Duration::ZERO });
            self.summarise(keep, cancel)?;
        }
    }

    /// Makes one request, and gives the reply with the id that its fragments bore.
    fn stream(&mut self, model: &Model, cancel: &Cancel) -> Result<(String, ChatReply)> {
        let scope = &*self.scope;
        // Some vendors refuse a history of tool calls unless tools are on offer.
        let offers_tools = scope.gate.mode() != Mode::Chat || self.context.has_tool_calls();
        let tools = if offers_tools { self.toolset.specs.as_slice() } else { &[] };
        let prompt = Prompt { system: &self.system, tools, messages: self.context.items() };
        let (mut id, mut shown) = (Entry::new_id(), String::new());
        let request = || {
            let ModelId { provider, model } = model.id.clone();
            Observation { provider, model, ..Observation::of("model_request") }
        };
        self.tell_guards(request, cancel);
        let reply = model.chat(scope, &prompt, cancel, &mut |piece| match piece {
            Piece::Event(ChatEvent::Text { text }) => {
                scope.emit(Event::Text { id: &id, text: &text });
                shown += &text;
            }
            Piece::Event(ChatEvent::Reasoning { text }) => scope.emit(Event::Reasoning { id: &id, text: &text }),
            Piece::Event(_) => {}
            Piece::Restart => (id, shown) = (Entry::new_id(), String::new()),
        });
        let (usage, is_error) = (reply.as_ref().ok().and_then(|reply| reply.usage), reply.is_err());
        self.tell_guards(|| Observation { usage, is_error, ..Observation::of("model_reply") }, cancel);
        if cancel.is_cancelled() && reply.is_err() && !shown.is_empty() {
            // The user has read this much, and may well refer to it.
            self.record(vec![Entry { id, ..Entry::new(Message::assistant(&shown), Meta::default()) }])?;
            return Err(Error::cancelled());
        }
        let reply = reply?;
        if let Some(usage) = reply.usage.filter(|usage| reply.finish == Finish::Length && is_full(model, usage, cancel))
        {
            model.learn_limit(usage.total_tokens());
            self.scope.count_aside(usage)?;
            return Err(Error::new(ErrorKind::ContextLength, "the context window filled up during the reply"));
        }
        let text = Message { role: Role::Assistant, parts: reply.parts.clone() }.text();
        if shown.is_empty() && !text.is_empty() {
            // A provider need not stream.
            self.scope.emit(Event::Text { id: &id, text: &text });
        }
        Ok((id, reply))
    }

    fn record_reply(&mut self, model: &Model, id: String, reply: ChatReply) -> Result<(Message, Finish)> {
        let mut message = Message { role: Role::Assistant, parts: reply.parts };
        for part in &mut message.parts {
            if let Part::ToolCall(call) = part {
                self.context.claim_id(&mut call.id);
            }
        }
        if message.text().trim().is_empty() && message.tool_calls().next().is_none() {
            self.scope.count_aside(reply.usage.unwrap_or_default())?;
            // Models that have done the work with tools often have nothing to add.
            if reply.finish == Finish::Stop && !self.context.ends_with_tool_output() {
                return Err(Error::other(format_args!("{}: the model's reply was empty", model.id.provider)));
            }
        } else {
            let meta = Meta { origin: Some(model.id.clone()), usage: reply.usage, ..Meta::default() };
            self.record(vec![Entry { id, ..Entry::new(message.clone(), meta) }])?;
        }
        Ok((message, reply.finish))
    }

    fn observe(&self, event: &str, text: String, cancel: &Cancel) {
        self.tell_guards(|| Observation { text, ..Observation::of(event) }, cancel);
    }

    fn tell_guards(&self, event: impl FnOnce() -> Observation, cancel: &Cancel) {
        // The guards are the parent's, and must not take what a model wrote to a job for the user's words.
        if self.scope.parent.is_some() {
            return;
        }
        self.scope.gate.observe(&self.scope, event, cancel);
    }
}

/// Whether a reply that was cut short met the end of the context window, and not the limit on output.
fn is_full(model: &Model, usage: &Usage, cancel: &Cancel) -> bool {
    /// No real model has a smaller window, nor a lower limit on output unless it is asked to.
    const SMALLEST: u64 = 2048;
    let (total, cap) = (usage.total_tokens(), model.options.max_tokens);
    let far_below_cap = usage.output_tokens < cap.unwrap_or(SMALLEST) / 2;
    let at_known_limit = total >= model.limit(cancel).tokens / 100 * 98;
    cap.is_none_or(|cap| usage.output_tokens < cap) && (at_known_limit || (far_below_cap && total >= SMALLEST))
}
