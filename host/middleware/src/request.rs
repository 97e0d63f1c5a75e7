//! What a model is sent, after middleware has changed it.
//!
//! A member gets each message once, and the host remembers what it made of it. So a turn costs the same however long
//! the conversation is.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use brant_base::{Cancel, tickets};
use brant_sdk::chat::{Message, Part, Role, ToolOutput};
use brant_sdk::middleware::{IndexedMessage, OnReply, OnRequest, Point, RequestChange};
use brant_sdk::{Error, Result};
use brant_store::entry::Change;
use serde_json::{Value, json};

use crate::Chain;
use crate::member::Member;

/// Limit: questions apart from the conversation that are in middleware at once. Past it: the question fails.
/// Members that answer each other's questions with questions would never end.
const MAX_ASIDES: usize = 32;

/// The messages of a request, before any middleware.
pub trait Conversation {
    fn count(&self) -> usize;
    fn message(&self, index: usize) -> &Message;

    /// The same, with [`tickets`] in place of any pictures that have them.
    fn with_tickets(&self, index: usize) -> &Message {
        self.message(index)
    }
}

impl Conversation for Vec<Message> {
    fn count(&self) -> usize {
        self.len()
    }

    fn message(&self, index: usize) -> &Message {
        &self[index]
    }
}

/// How a conversation has changed since the last request.
#[derive(Default)]
pub enum News {
    /// It has begun anew.
    #[default]
    Restart,
    /// The messages with these indexes are new or changed.
    Changed(BTreeSet<usize>),
}

/// What the members have made of one conversation so far.
#[derive(Default)]
pub struct RequestView {
    stages: Vec<Stage>,
    /// The JSON of each message as it is sent, after a comma. It is kept only once a message has been replaced.
    json: String,
    /// Where in `json` each message starts.
    starts: Vec<usize>,
    /// Changes that are not yet in the log.
    pub changes: Vec<Change>,
    /// Outputs that a member wants stored in place of the tools' own.
    pub outputs_to_store: Vec<(ToolOutput, Change)>,
}

/// One member's part in it.
struct Stage {
    member: Arc<Member>,
    /// What it has yet to be told.
    news: News,
    /// [`Member::restarts`] when it was last told.
    restarts: u64,
    /// The system prompt as it was last given it.
    given_system: Option<String>,
    system: Option<String>,
    replaced: BTreeMap<usize, Message>,
}

impl Stage {
    fn new(member: Arc<Member>) -> Self {
        Self { member, news: News::Restart, restarts: 0, given_system: None, system: None, replaced: BTreeMap::new() }
    }
}

impl News {
    pub fn add(&mut self, index: usize) {
        if let Self::Changed(indexes) = self {
            indexes.insert(index);
        }
    }

    pub fn is_restart(&self) -> bool {
        matches!(self, Self::Restart)
    }

    /// Gives the news, and leaves none.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::Changed(BTreeSet::new()))
    }
}

impl RequestView {
    /// The system prompt to send, in place of `own`.
    pub fn system<'a>(&'a self, own: &'a str) -> &'a str {
        system_after(&self.stages, own)
    }

    /// One message of `conversation`, as it is sent.
    pub fn message<'a>(&'a self, conversation: &'a dyn Conversation, index: usize) -> &'a Message {
        message_after(&self.stages, conversation, index)
    }

    /// The messages to send, with commas between; none if they are the conversation's own.
    pub fn json(&self) -> Option<&str> {
        self.json.strip_prefix(',')
    }

    /// Asks the member of the stage `at` about what it has not seen, and tells the later stages what it has changed.
    fn run_stage(&mut self, at: usize, chain: &Chain, input: &Input<'_>, cancel: &Cancel) -> Result<()> {
        let Input { system, conversation, is_aside } = *input;
        let (earlier, rest) = self.stages.split_at_mut(at);
        let Some((stage, later)) = rest.split_first_mut() else { return Ok(()) };
        let system = system_after(earlier, system);
        let restarts = stage.member.restarts();
        if std::mem::replace(&mut stage.restarts, restarts) != restarts {
            stage.news = News::Restart;
        }
        let (is_restart, indexes) = match stage.news.take() {
            News::Restart => (true, (0..conversation.count()).collect()),
            News::Changed(indexes) => (false, indexes),
        };
        let has_new_system = is_restart || stage.given_system.as_deref() != Some(system);
        if indexes.is_empty() && !has_new_system {
            return Ok(());
        }
        let takes_tickets = stage.member.plugin.manifest.picture_tickets;
        let given = if takes_tickets { with_tickets_after } else { message_after };
        let messages =
            indexes.iter().map(|&index| IndexedMessage { index, message: given(earlier, conversation, index).clone() });
        let request = OnRequest {
            is_restart: is_restart && !is_aside,
            is_aside,
            system: has_new_system.then(|| system.into()),
            messages: messages.collect(),
        };
        let mut answer = stage.member.call(&request, cancel).and_then(|change| checked(change, conversation));
        if answer.is_ok() && !is_restart && stage.member.restarts() != restarts {
            answer = Err(Error::other("it was restarted just then, and has lost the conversation"));
        }
        if answer.is_err() {
            // It may have crashed, and forgotten what it knew.
            stage.news = News::Restart;
        }
        let mut touched: BTreeSet<_> = indexes.into_iter().filter(|index| stage.replaced.contains_key(index)).collect();
        let Some(change) = stage.member.unless_failed(answer, cancel)? else { return Ok(()) };

        for index in &touched {
            stage.replaced.remove(index);
        }
        if has_new_system {
            stage.given_system = request.system;
            stage.system = None;
        }
        if let Some(system) = change.system {
            let system = chain.app.secrets.redact(&system).into_owned();
            self.changes.push(stage.member.change(Point::Request, Value::Null, json!({"system": system})));
            stage.system = Some(system);
        }
        for IndexedMessage { index, mut message } in change.messages {
            tickets::redeem_message(&mut message);
            message.edit_text(|text| chain.app.secrets.redact_known(text).into_owned());
            match message.parts.as_slice() {
                [Part::ToolOutput(output)] if change.stores_outputs => {
                    let change = stage.member.change(Point::Request, Value::Null, Value::Null);
                    self.outputs_to_store.push((output.clone(), change));
                }
                _ => self.changes.push(stage.member.change(
                    Point::Request,
                    Value::Null,
                    json!({"index": index, "message": message}),
                )),
            }
            stage.replaced.insert(index, message);
            touched.insert(index);
        }
        for stage in later {
            for &index in &touched {
                stage.news.add(index);
            }
        }
        if let Some(&first) = touched.first() {
            self.forget_json_from(first);
        }
        Ok(())
    }

    fn forget_json_from(&mut self, index: usize) {
        if let Some(&start) = self.starts.get(index) {
            self.json.truncate(start);
            self.starts.truncate(index);
        }
    }

    fn complete_json(&mut self, conversation: &dyn Conversation) -> Result<()> {
        if self.stages.iter().all(|stage| stage.replaced.is_empty()) {
            self.forget_json_from(0);
            return Ok(());
        }
        for index in self.starts.len()..conversation.count() {
            self.starts.push(self.json.len());
            self.json.push(',');
            self.json += &serde_json::to_string(with_tickets_after(&self.stages, conversation, index))?;
        }
        Ok(())
    }

    fn of(members: Vec<Arc<Member>>) -> Self {
        Self { stages: members.into_iter().map(Stage::new).collect(), ..Self::default() }
    }

    /// Gives a stage to each of `members` that has just joined. The others need not hear the conversation again.
    fn admit(&mut self, members: Vec<Arc<Member>>) {
        for (at, member) in members.into_iter().enumerate() {
            if !self.stages.iter().any(|stage| Arc::ptr_eq(&stage.member, &member)) {
                self.stages.insert(at, Stage::new(member));
            }
        }
    }
}

/// A request before any middleware.
#[derive(Clone, Copy)]
struct Input<'a> {
    system: &'a str,
    conversation: &'a dyn Conversation,
    is_aside: bool,
}

impl Chain {
    /// Brings `view` up to date with a conversation. After a failure, the next call makes up for what was missed.
    pub fn request(
        &self,
        view: &mut RequestView,
        system: &str,
        conversation: &dyn Conversation,
        news: News,
        cancel: &Cancel,
    ) -> Result<()> {
        let members = self.toward_model(Point::Request);
        let has_all_stayed =
            view.stages.iter().all(|stage| members.iter().any(|member| Arc::ptr_eq(member, &stage.member)));
        match news {
            News::Changed(indexes) if has_all_stayed => {
                view.admit(members);
                for index in indexes {
                    view.forget_json_from(index);
                    for stage in &mut view.stages {
                        stage.news.add(index);
                    }
                }
            }
            _ => *view = RequestView { changes: std::mem::take(&mut view.changes), ..RequestView::of(members) },
        }
        for at in 0..view.stages.len() {
            view.run_stage(at, self, &Input { system, conversation, is_aside: false }, cancel)?;
        }
        view.complete_json(conversation)
    }

    /// Passes a question that is apart from the conversation through the chain, has `ask` put it to a model, and passes
    /// the answer back. The member `asker`, whose own question it is, is left out.
    pub fn aside(
        &self,
        asker: Option<&str>,
        system: &str,
        messages: Vec<Message>,
        ask: impl FnOnce(&str, &[Message]) -> Result<Vec<Part>>,
        cancel: &Cancel,
    ) -> Result<Vec<Part>> {
        if self.is_closed() {
            return Err(Error::denied("the session is closing, so no model can be asked"));
        }
        let is_other = |member: &Arc<Member>| Some(member.info.id.as_str()) != asker;
        let mut view = RequestView::of(self.toward_model(Point::Request).into_iter().filter(is_other).collect());
        for at in 0..view.stages.len() {
            self.counting_aside(|| {
                view.run_stage(at, self, &Input { system, conversation: &messages, is_aside: true }, cancel)
            })?;
        }
        let sent: Vec<_> =
            (0..messages.len()).map(|index| message_after(&view.stages, &messages, index).clone()).collect();
        let parts = ask(view.system(system), &sent)?;
        self.aside_reply(asker, parts, cancel)
    }

    /// Passes the answer to a question that is apart from the conversation back through the chain.
    pub fn aside_reply(&self, asker: Option<&str>, mut parts: Vec<Part>, cancel: &Cancel) -> Result<Vec<Part>> {
        for member in self.toward_user(Point::Reply) {
            if Some(member.info.id.as_str()) == asker {
                continue;
            }
            let reply = OnReply { message: Message { role: Role::Assistant, parts }, is_cut: false, is_aside: true };
            parts = self.counting_aside(|| member.ask(&reply, cancel))?.message.unwrap_or(reply.message).parts;
        }
        Ok(parts)
    }

    fn counting_aside<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = if self.asides.fetch_add(1, Ordering::Relaxed) < MAX_ASIDES {
            work()
        } else {
            Err(Error::other("middleware keeps asking the model about its own questions; have it pass over `is_aside`"))
        };
        self.asides.fetch_sub(1, Ordering::Relaxed);
        outcome
    }
}

fn system_after<'a>(stages: &'a [Stage], own: &'a str) -> &'a str {
    stages.iter().rev().find_map(|stage| stage.system.as_deref()).unwrap_or(own)
}

fn message_after<'a>(stages: &'a [Stage], conversation: &'a dyn Conversation, index: usize) -> &'a Message {
    replacement(stages, index).unwrap_or_else(|| conversation.message(index))
}

fn with_tickets_after<'a>(stages: &'a [Stage], conversation: &'a dyn Conversation, index: usize) -> &'a Message {
    replacement(stages, index).unwrap_or_else(|| conversation.with_tickets(index))
}

fn replacement(stages: &[Stage], index: usize) -> Option<&Message> {
    stages.iter().rev().find_map(|stage| stage.replaced.get(&index))
}

/// Refuses a change that would make a history which no vendor accepts.
fn checked(change: RequestChange, conversation: &dyn Conversation) -> Result<RequestChange> {
    for IndexedMessage { index, message } in &change.messages {
        if *index >= conversation.count() {
            return Err(Error::invalid(format_args!("it replaced message {index}, which the request does not have")));
        }
        let own = conversation.message(*index);
        let is_alike = message.role == own.role
            && message.tool_calls().map(|call| &call.id).eq(own.tool_calls().map(|call| &call.id))
            && message.tool_outputs().map(|output| &output.id).eq(own.tool_outputs().map(|output| &output.id));
        if !is_alike {
            return Err(Error::invalid(format_args!(
                "it changed the role, or the ids of calls or outputs, of message {index}"
            )));
        }
        let is_broken = |part: &Part| match part {
            Part::Text(text) => text.text.is_empty() && text.opaque.is_none(),
            Part::ToolCall(call) => !call.has_object_arguments(),
            Part::ToolOutput(output) => output.content.is_empty(),
            _ => false,
        };
        if message.parts.is_empty() || message.parts.iter().any(is_broken) {
            return Err(Error::invalid(format_args!(
                "it left message {index} or a part of it empty, or with arguments that are no JSON object"
            )));
        }
    }
    Ok(change)
}
