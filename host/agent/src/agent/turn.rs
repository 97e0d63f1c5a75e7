//! The loop: stream a reply, run its tool calls, record, repeat.

use std::sync::Arc;

use brant_base::Cancel;
use brant_base::panics::catch_panic;
use brant_context::{Event, Stop};
use brant_sdk::chat::Message;
use brant_sdk::guard::Observation;
use brant_sdk::provider::Finish;
use brant_sdk::{ErrorKind, Result};
use brant_store::entry::{Entry, Meta};

use super::Agent;
use super::context::model_only;
use super::rules::{AtStop, GuardsObjections, TurnRule, UnfinishedWork};

/// How many replies in a row may be cut by the limit on output, in the midst of their calls, before the turn ends.
const MAX_CUT_REPLIES: u32 = 3;
const WAS_CUT: &str = "Your reply was cut by the limit on output. Do the work in smaller steps.";

/// A rule, and how often in this turn it has sent the model back to work.
struct CountedRule {
    rule: Arc<dyn TurnRule>,
    times_sent_back: u64,
    /// Whether it also has a say when the answer came through a tool.
    judges_handed_in: bool,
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
        self.scope.halt.check()?;
        self.name_after(&text)?;
        let context = super::prompt::turn_context(&self.scope, cancel)?;
        self.record(vec![Entry::new(message, Meta::default()), context])?;
        self.repetition.reset();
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
        self.entries.extend(self.scope.state.take_recorded_aside());
        stop
    }

    fn work(&mut self, cancel: &Cancel) -> Result<Stop> {
        let mut rules = self.rules();
        let mut cut_replies = 0;
        for _ in 0..self.max_turns {
            if self.scope.ledger.budget.is_spent() {
                return Ok(Stop::Budget);
            }
            self.scope.gate.refresh(&*self.scope)?;
            self.refresh_prefix(cancel)?;
            let (reply, finish) = match self.next_reply(cancel) {
                // A summary, a subagent or a reply that broke off has spent the rest.
                Err(error) if error.kind == ErrorKind::Denied && self.scope.ledger.budget.is_spent() => {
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
                self.scope.halt.check()?;
                let answer = self.scope.app.secrets.redact_known(&reply.text()).into_owned();
                if finish == Finish::Stop && self.send_back(&answer, rules.iter_mut(), cancel)? {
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
            self.scope.halt.check()?;
            if let Some(answer) = self.task_rule.as_ref().and_then(|rule| rule.take_answer()) {
                if self.send_back(&answer, rules.iter_mut().filter(|rule| rule.judges_handed_in), cancel)? {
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

    /// Those that have a say when the model wants to stop, in order.
    fn rules(&self) -> Vec<CountedRule> {
        let mut rules = Vec::new();
        let mut add = |rule, judges_handed_in| rules.push(CountedRule { rule, times_sent_back: 0, judges_handed_in });
        if let Some(rule) = &self.task_rule {
            add(rule.clone(), false);
        }
        if let Some(goal) = &self.goal {
            add(Arc::new(goal.clone()), false);
        }
        if self.ends_with_turn {
            add(Arc::new(UnfinishedWork(self.scope.clone())), true);
        }
        if self.scope.parent.is_none() {
            add(Arc::new(GuardsObjections(self.scope.clone())), false);
        }
        rules
    }

    /// Gives a model that wants to stop a reason to go on, and says whether there was one.
    fn send_back<'a>(
        &mut self,
        answer: &str,
        rules: impl Iterator<Item = &'a mut CountedRule>,
        cancel: &Cancel,
    ) -> Result<bool> {
        for counted in rules {
            if let AtStop::GoOn(reason) = counted.rule.on_stop(answer, counted.times_sent_back, cancel)? {
                counted.times_sent_back += 1;
                self.record(vec![model_only(Message::user(reason))])?;
                return Ok(true);
            }
        }
        Ok(false)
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
