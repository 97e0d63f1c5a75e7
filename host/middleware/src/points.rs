//! Passing a prompt, a reply, a call, a result, an edit, a compaction or a stop through the chain.

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::secrets::Secrets;
use brant_sdk::chat::{Message, Part, Role, ToolOutput};
use brant_sdk::guard::Action;
use brant_sdk::middleware::{OnCall, OnCompact, OnEdit, OnPrompt, OnReply, OnResult, OnStop, OnStream, Outcome, Point};
use brant_sdk::{Content, Error, Result, ToolResult};
use brant_store::entry::Change;
use serde_json::{Map, Value, json};

use crate::Chain;

/// Limit: replies in a row that middleware turns down. Past it: that middleware has failed.
const MAX_RETRIES: u32 = 3;

/// What is made of a message of the user's.
pub enum AtPrompt {
    Passed(Prompted),
    Refused(Error),
}

/// A message of the user's, after the chain.
pub struct Prompted {
    pub message: Message,
    /// What the model is told beside it.
    pub notes: Vec<String>,
    pub changes: Vec<Change>,
}

/// A reply, after the chain.
#[derive(Default)]
pub struct Reviewed {
    /// None if it is unchanged.
    pub message: Option<Message>,
    /// What the model is told, if it must reply again.
    pub retry: Option<String>,
    /// What the user is told, if the turn ends here.
    pub end: Option<String>,
    pub changes: Vec<Change>,
}

/// What is made of the model's wish to stop.
pub enum AtStop {
    /// The next party decides. After the last, the turn ends.
    Pass,
    /// The model is told this, and goes on.
    GoOn(String),
    /// The turn ends unfinished, and the user is told this.
    End(String),
}

impl Chain {
    pub fn prompt(&self, message: Message, cancel: &Cancel) -> Result<AtPrompt> {
        let mut prompted = Prompted { message, notes: Vec::new(), changes: Vec::new() };
        for member in self.toward_model(Point::Prompt) {
            let answer = member.call(&OnPrompt { message: prompted.message.clone() }, cancel).and_then(|change| {
                let is_users = |part: &Part| matches!(part, Part::Text(_) | Part::Image(_) | Part::Document(_));
                match &change.message {
                    Some(message) if message.parts.is_empty() || !message.parts.iter().all(is_users) => {
                        Err(Error::invalid("its message must hold text, pictures or files, and nothing else"))
                    }
                    _ => Ok(change),
                }
            });
            let Some(change) = member.unless_failed(answer, cancel)? else { continue };
            if let Some(reason) = change.refusal {
                let reason = self.app.secrets.redact(&reason);
                return Ok(AtPrompt::Refused(Error::denied(format_args!(
                    "{}: the message was not sent: {reason}",
                    member.info.id
                ))));
            }
            if let Some(message) = change.message {
                let message = self.app.secrets.redact_message(Message { role: Role::User, ..message });
                let before = std::mem::replace(&mut prompted.message, message);
                if before != prompted.message {
                    prompted.changes.push(member.change(Point::Prompt, json!(before), Value::Null));
                }
            }
            if let Some(note) = self.note(&change.context) {
                prompted.changes.push(member.change(Point::Prompt, Value::Null, note.as_str().into()));
                prompted.notes.push(note);
            }
        }
        *lock(&self.task) = prompted.message.text();
        lock(&self.outcomes).clear();
        let (notes, changes) = self.take_due_start_notes();
        prompted.notes.splice(..0, notes);
        prompted.changes.splice(..0, changes);
        Ok(AtPrompt::Passed(prompted))
    }

    /// The marks from which a reply's text must not be shown until it has been through [`reply`](Self::reply).
    pub fn holding_marks(&self) -> Vec<String> {
        let mut marks = Vec::new();
        for member in self.toward_user(Point::Reply) {
            if member.info.streams { marks.extend_from_slice(&member.info.holds_from) } else { marks.push("^".into()) }
        }
        marks
    }

    /// Whether to cut off a reply that so far ends in `text`.
    pub fn stream(&self, text: &str, cancel: &Cancel) -> Result<bool> {
        for member in self.toward_user(Point::Stream) {
            if member.ask(&OnStream { text: self.app.secrets.redact_known(text).into_owned() }, cancel)?.cut {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `message` has its secrets masked. Another reply has been asked for `retries` times in a row.
    pub fn reply(&self, message: &Message, is_cut: bool, retries: u32, cancel: &Cancel) -> Result<Reviewed> {
        let mut reviewed = Reviewed::default();
        for member in self.toward_user(Point::Reply) {
            let question =
                OnReply { message: reviewed.message.as_ref().unwrap_or(message).clone(), is_cut, is_aside: false };
            let answer = member.call(&question, cancel).and_then(|change| {
                if change.retry.is_some() && retries >= MAX_RETRIES {
                    return Err(Error::other(format_args!("it accepted none of {} replies", retries + 1)));
                }
                if change.message.as_ref().is_some_and(|message| message.tool_outputs().next().is_some()) {
                    return Err(Error::invalid("a reply cannot hold a tool's output"));
                }
                Ok(change)
            });
            let Some(change) = member.unless_failed(answer, cancel)? else { continue };
            if let Some(Message { parts, .. }) = change.message
                && parts != question.message.parts
            {
                let mut message = Message { role: Role::Assistant, parts };
                message.edit_text(|text| self.app.secrets.redact_known(text).into_owned());
                reviewed.changes.push(member.change(Point::Reply, json!(question.message), Value::Null));
                reviewed.message = Some(message);
            }
            if let Some(reason) = change.end {
                let reason = self.note(&format!("{}: {reason}", member.info.id));
                reviewed.changes.push(member.change(Point::Reply, json!(question.message), json!(reason)));
                reviewed.end = reason;
                break;
            }
            if let Some(reason) = change.retry {
                let reason = self.note(&reason).unwrap_or_else(|| "Your reply was not accepted. Give another.".into());
                reviewed.changes.push(member.change(Point::Reply, json!(question.message), reason.as_str().into()));
                reviewed.retry = Some(reason);
                break;
            }
        }
        Ok(reviewed)
    }

    /// Changes a call's `arguments` in place.
    pub fn call(
        &self,
        extension: &str,
        tool: &str,
        arguments: &mut Map<String, Value>,
        cancel: &Cancel,
    ) -> Result<Vec<Change>> {
        let masked = |arguments: &Map<String, Value>| {
            let mut value = Value::Object(arguments.clone());
            self.app.secrets.redact_value(&mut value, Secrets::redact_known);
            value
        };
        let mut changes = Vec::new();
        for member in self.toward_user(Point::Call) {
            let shown = serde_json::from_value(masked(arguments))?;
            let question = OnCall { extension: extension.into(), tool: tool.into(), arguments: shown };
            if let Some(changed) = member.ask(&question, cancel)?.arguments
                && changed != question.arguments
            {
                changes.push(member.change(Point::Call, question.arguments.into(), masked(&changed)));
                *arguments = changed;
            }
        }
        Ok(changes)
    }

    /// Amends a call's `output` in place. `cap` makes new content safe to keep and to send.
    pub fn result(
        &self,
        action: &Action,
        output: &mut ToolOutput,
        cap: impl Fn(ToolResult) -> ToolOutput,
        cancel: &Cancel,
    ) -> Result<Vec<Change>> {
        let members = self.toward_model(Point::Result);
        let mut changes = Vec::new();
        if members.is_empty() {
            return Ok(changes);
        }
        let mut question = OnResult { action: action.clone(), output: ToolOutput::default() };
        question.action.preview.diffs.clear();
        for (at, member) in members.iter().enumerate() {
            question.output = output.clone();
            let change = match member.ask(&question, cancel) {
                Ok(change) => change,
                // The call has run. Its output is kept, unless one that is required has not seen it.
                Err(_) if cancel.is_cancelled() && members[at..].iter().all(|rest| !rest.info.required) => break,
                Err(error) => return Err(error),
            };
            if let Some(content) = change.content {
                *output = cap(ToolResult { content, is_error: output.is_error, ..ToolResult::default() });
            }
            output.is_error = change.is_error.unwrap_or(output.is_error);
            if *output != question.output {
                changes.push(member.change(Point::Result, json!(question.output), Value::Null));
            }
            if let Some(note) = self.note(&change.note) {
                changes.push(member.change(Point::Result, Value::Null, note.as_str().into()));
                output.content.push(Content::text(note));
            }
        }
        Ok(changes)
    }

    /// Adds to `output` what the members say of the files that `action` has written.
    pub fn edit(&self, action: &Action, output: &mut ToolOutput, cancel: &Cancel) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        if output.is_error || action.preview.writes.is_empty() || cancel.is_cancelled() {
            return Ok(changes);
        }
        let edit = OnEdit { paths: action.preview.writes.clone(), diffs: action.preview.diffs.clone() };
        for member in self.toward_model(Point::Edit) {
            let said = match member.ask(&edit, cancel) {
                // The files are written, and the model must hear of that.
                Err(_) if cancel.is_cancelled() => break,
                said => said?,
            };
            if let Some(note) = self.note(&said.text) {
                changes.push(member.change(Point::Edit, Value::Null, note.as_str().into()));
                output.content.push(Content::text(note));
            }
        }
        Ok(changes)
    }

    /// Keeps how a call has ended, for [`stop`](Self::stop).
    pub fn note_outcome(&self, outcome: Outcome) {
        lock(&self.outcomes).push(outcome);
    }

    /// The first summary of `messages` that a member writes.
    pub fn compact(
        &self,
        messages: impl FnOnce() -> Vec<Message>,
        cancel: &Cancel,
    ) -> Result<Option<(String, Change)>> {
        let members = self.toward_model(Point::Compact);
        if members.is_empty() {
            return Ok(None);
        }
        let question = OnCompact { messages: messages() };
        for member in members {
            let summary = member.ask(&question, cancel)?.text;
            if !summary.trim().is_empty() {
                let change = member.change(Point::Compact, Value::Null, Value::Null);
                return Ok(Some((self.app.secrets.redact(&summary).into_owned(), change)));
            }
        }
        Ok(None)
    }

    /// The ids of those that have a say when the model wants to stop, in order.
    pub fn at_stop(&self) -> Vec<String> {
        let members = self.members().into_iter();
        let at_stop = members.filter(|member| member.takes_part() && member.info.points.contains(&Point::Stop));
        at_stop.map(|member| member.info.id.clone()).collect()
    }

    pub fn stop(&self, id: &str, answer: &str, times_sent_back: u64, cancel: &Cancel) -> Result<AtStop> {
        let Some(member) = self.members().into_iter().find(|member| member.info.id == id) else {
            return Ok(AtStop::Pass);
        };
        let task = lock(&self.task).clone();
        let outcomes = lock(&self.outcomes).clone();
        let decision = member.ask(&OnStop { text: answer.into(), times_sent_back, task, outcomes }, cancel)?;
        if let Some(reason) = decision.end {
            return Ok(AtStop::End(format!("{id}: {reason}")));
        }
        Ok(match decision.go_on {
            Some(reason) => AtStop::GoOn(self.note(&reason).unwrap_or_else(|| "Go on.".into())),
            None => AtStop::Pass,
        })
    }
}
