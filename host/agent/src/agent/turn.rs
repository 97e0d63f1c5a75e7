//! The loop: stream a reply, run its tool calls, record, repeat.

use std::sync::Arc;

use brant_base::Cancel;
use brant_base::panics::catch_panic;
use brant_context::{Event, Stop};
use brant_middleware::{AtPrompt, AtStop, Prompted};
use brant_sdk::chat::{Message, ToolCall};
use brant_sdk::guard::Observation;
use brant_sdk::provider::Finish;
use brant_sdk::{ErrorKind, Result};
use brant_store::attachment;
use brant_store::entry::{Audience, Entry, Meta};

use super::context::model_only;
use super::reply::Replied;
use super::rules::{GuardsObjections, MiddlewareRule, TurnRule, UnfinishedWork};
use super::{Agent, inbox, prompt};

/// How many replies in a row may be cut by the limit on output, in the midst of their calls, before the turn ends.
const MAX_CUT_REPLIES: u32 = 3;
const WAS_CUT: &str = "Your reply was cut by the limit on output. Do the work in smaller steps.";

/// What has happened since the user last spoke.
struct Turn {
    replies: u64,
    /// How many of the latest replies were cut.
    cut_replies: u32,
    /// Those that have a say when the model wants to stop, in order.
    rules: Vec<CountedRule>,
}

/// A rule, and how often in this turn it has sent the model back to work.
struct CountedRule {
    rule: Arc<dyn TurnRule>,
    times_sent_back: u64,
    /// Whether it also has a say when the answer came through a tool.
    judges_handed_in: bool,
}

/// How a step ends.
enum Next {
    GoOn,
    Stop(Stop),
}

impl Agent {
    /// Gives the model a message of the user's, and works until it has answered.
    /// However that ends, the history is whole and the session can go on.
    pub fn prompt(&mut self, message: Message, cancel: &Cancel) -> Result<Stop> {
        self.scope.app.secrets.learn_from_folder(&self.scope.working_dir);
        let message = inbox::masked(&self.scope.app, &self.scope.user, message);
        // What is left from an earlier turn is older, and must not have the last word.
        self.deliver_steering(cancel)?;
        match self.scope.middleware.prompt(message, cancel)? {
            AtPrompt::Passed(prompted) => self.record_prompt(prompted, None, cancel)?,
            AtPrompt::Refused(error) => return Err(error),
        }
        self.proceed(cancel)
    }

    /// Goes on from where the history ends.
    pub fn proceed(&mut self, cancel: &Cancel) -> Result<Stop> {
        self.scope.jobs.begin_turn(&*self.scope.user.frontend);
        let stop = catch_panic(|| self.work(cancel));
        // However this turn has ended, what halted it must not end the next.
        let halted = self.scope.halt.check();
        let stop = stop.and_then(|stop| halted.map(|()| stop));
        self.scope.jobs.end_turn(stop.as_ref().is_err_and(|error| error.kind == ErrorKind::Cancelled));
        self.log.extend(self.scope.state.take_recorded_aside());
        stop.inspect_err(|error| self.scope.app.log_failure(error))
    }

    fn work(&mut self, cancel: &Cancel) -> Result<Stop> {
        // A message may have come just after the last turn had looked for one.
        if !self.context.awaits_reply() && !self.inbox.is_empty() && !self.deliver_next(cancel)? {
            return Ok(Stop::Done);
        }
        let mut turn = self.new_turn();
        loop {
            if self.deliver_steering(cancel)? {
                turn = self.new_turn();
            }
            match self.step(&mut turn, cancel)? {
                Next::GoOn => {}
                Next::Stop(Stop::Done) if self.deliver_next(cancel)? => turn = self.new_turn(),
                Next::Stop(stop) => return Ok(stop),
            }
        }
    }

    /// One reply, and what follows from it.
    fn step(&mut self, turn: &mut Turn, cancel: &Cancel) -> Result<Next> {
        if turn.replies >= self.max_turns {
            return Ok(Next::Stop(Stop::MaxTurns(self.max_turns)));
        }
        if self.scope.ledger.budget.is_spent() {
            return Ok(Next::Stop(Stop::Budget));
        }
        self.scope.gate.refresh(&*self.scope)?;
        self.refresh_prefix(cancel)?;
        let Replied { message: reply, finish, ends_turn } = match self.next_reply(cancel) {
            // A summary, a subagent or a reply that broke off has spent the rest.
            Err(error) if error.kind == ErrorKind::Denied && self.scope.ledger.budget.is_spent() => {
                return Ok(Next::Stop(Stop::Budget));
            }
            Err(error) if error.kind == ErrorKind::Refused => {
                self.scope.warn(error);
                Replied { message: Message::default(), finish: Finish::Refusal, ends_turn: false }
            }
            outcome => outcome?,
        };
        if ends_turn {
            return Ok(Next::Stop(Stop::Ended));
        }
        turn.replies += 1;
        turn.cut_replies = if finish == Finish::Length { turn.cut_replies + 1 } else { 0 };
        let calls: Vec<_> = reply.tool_calls().cloned().collect();
        if calls.is_empty() {
            self.after_answer(&reply, finish, turn, cancel)
        } else {
            self.after_calls(&calls, turn, cancel)
        }
    }

    fn after_answer(&mut self, reply: &Message, finish: Finish, turn: &mut Turn, cancel: &Cancel) -> Result<Next> {
        self.scope.halt.check()?;
        // Nobody need judge an answer that the user has overtaken.
        if self.deliver_steering(cancel)? {
            *turn = self.new_turn();
            return Ok(Next::GoOn);
        }
        let answer = self.scope.app.secrets.redact_known(&reply.text()).into_owned();
        if finish == Finish::Stop
            && let Some(next) = self.ask_rules(&answer, turn.rules.iter_mut(), cancel)?
        {
            return Ok(next);
        }
        self.observe("stop", answer, cancel);
        Ok(Next::Stop(match finish {
            Finish::Length => Stop::OutputLimit,
            Finish::Refusal => Stop::Refusal,
            _ => self.done_unless_unfinished(cancel)?,
        }))
    }

    fn after_calls(&mut self, calls: &[ToolCall], turn: &mut Turn, cancel: &Cancel) -> Result<Next> {
        self.run_tools(calls, cancel)?;
        self.scope.halt.check()?;
        if let Some(answer) = self.task_rule.as_ref().and_then(|rule| rule.take_answer()) {
            let rules = turn.rules.iter_mut().filter(|rule| rule.judges_handed_in);
            return match self.ask_rules(&answer, rules, cancel)? {
                Some(next) => Ok(next),
                None => self.conclude(answer, cancel).map(Next::Stop),
            };
        }
        if self.repetition.is_hopeless() {
            return Ok(Next::Stop(Stop::Repeating));
        }
        match turn.cut_replies {
            0 => {}
            MAX_CUT_REPLIES => return Ok(Next::Stop(Stop::OutputLimit)),
            _ => self.record(vec![model_only(Message::user(WAS_CUT))])?,
        }
        Ok(Next::GoOn)
    }

    /// Shows the guards a message of the user's, and logs it. `settles` is its id in the inbox.
    pub(super) fn record_prompt(&mut self, prompted: Prompted, settles: Option<String>, cancel: &Cancel) -> Result<()> {
        let Prompted { message, notes, changes } = prompted;
        let text = message.text();
        self.scope.user.trail.prompt(&text)?;
        self.observe("prompt", text.clone(), cancel);
        self.scope.halt.check()?;
        self.name_after(&attachment::words_or_names(&message))?;
        let context = prompt::turn_context(&self.scope, notes, cancel)?;
        self.record(vec![Entry::new(message, Meta { changes, settles, ..Meta::default() }), context])?;
        self.repetition.reset();
        Ok(())
    }

    fn new_turn(&self) -> Turn {
        let mut rules = Vec::new();
        let mut add = |rule, judges_handed_in| rules.push(CountedRule { rule, times_sent_back: 0, judges_handed_in });
        if let Some(rule) = &self.task_rule {
            add(rule.clone(), false);
        }
        for id in self.scope.middleware.at_stop() {
            add(Arc::new(MiddlewareRule { scope: self.scope.clone(), id }), false);
        }
        if self.ends_with_turn {
            add(Arc::new(UnfinishedWork(self.scope.clone())), true);
        }
        if self.scope.parent.is_none() {
            add(Arc::new(GuardsObjections(self.scope.clone())), false);
        }
        Turn { replies: 0, cut_replies: 0, rules }
    }

    /// What the first of `rules` that has a word makes of the model's wish to stop.
    fn ask_rules<'a>(
        &mut self,
        answer: &str,
        rules: impl Iterator<Item = &'a mut CountedRule>,
        cancel: &Cancel,
    ) -> Result<Option<Next>> {
        for CountedRule { rule, times_sent_back, .. } in rules {
            let (text, audience, next) = match rule.on_stop(answer, *times_sent_back, cancel)? {
                AtStop::Pass => continue,
                AtStop::GoOn(reason) => {
                    *times_sent_back += 1;
                    (reason, Audience::Model, Next::GoOn)
                }
                AtStop::End(reason) => {
                    self.scope.warn(&reason);
                    (self.scope.user.mask(&reason), Audience::Nobody, Next::Stop(Stop::Ended))
                }
            };
            let meta = Meta { audience, changes: rule.change().into_iter().collect(), ..Meta::default() };
            self.record(vec![Entry::new(Message::user(text), meta)])?;
            return Ok(Some(next));
        }
        Ok(None)
    }

    fn done_unless_unfinished(&self, cancel: &Cancel) -> Result<Stop> {
        let is_unfinished = self.ends_with_turn && !UnfinishedWork(self.scope.clone()).list(cancel)?.is_empty();
        Ok(if is_unfinished { Stop::Unfinished } else { Stop::Done })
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
        self.scope.gate.observe(event, cancel);
    }
}
