//! Getting the model's next message, and putting it in the log.

use std::time::Duration;

use brant_base::Cancel;
use brant_config::settings::Mode;
use brant_context::Event;
use brant_context::event::LimitSource;
use brant_providers::{Model, Piece, Prompt, as_written};
use brant_sdk::chat::{Message, Part, Role, Text};
use brant_sdk::guard::Observation;
use brant_sdk::provider::{ChatEvent, ChatReply, Finish};
use brant_sdk::{Error, ErrorKind, Result};
use brant_store::entry::{Audience, Entry, Meta, ModelId, Note};
use brant_store::rewind::{Intent, Unseen};

use super::Agent;
use super::compact::Keep;
use super::context::model_only;
use super::fragments::Fragments;

/// How often a reply with no answer and no call is asked for again.
const EMPTY_RETRIES: u32 = 2;
const WAS_EMPTY: &str = "Your reply was empty. Go on with the task or, if it is done, say what you did.";

/// A reply as it has come, before middleware.
struct Streamed {
    /// The id that its fragments bore.
    id: String,
    reply: ChatReply,
    /// As much of its text as the front end has had.
    shown: String,
}

/// A reply that is in the log.
pub(super) struct Replied {
    pub message: Message,
    pub finish: Finish,
    /// Middleware has ended the turn with it.
    pub ends_turn: bool,
}

impl Agent {
    /// Gets and records a message that says or does something, unless it was refused or cut.
    pub(super) fn next_reply(&mut self, cancel: &Cancel) -> Result<Replied> {
        let mut retries = 0;
        loop {
            let replied = self.accepted_reply(cancel)?;
            if replied.finish != Finish::Stop || replied.ends_turn || !is_empty(&replied.message) {
                return Ok(replied);
            }
            let error = Error::other(format_args!("{}: the model's reply was empty", self.scope.model()?.id.provider));
            if retries == EMPTY_RETRIES {
                return Err(error);
            }
            retries += 1;
            self.scope.emit(Event::Retry { error: &error, delay: Duration::ZERO });
            if retries == 1 && self.context.ends_with_tool_output() {
                self.record(vec![model_only(Message::user(WAS_EMPTY))])?;
            }
        }
    }

    /// Asks until middleware has no more wish for another reply.
    fn accepted_reply(&mut self, cancel: &Cancel) -> Result<Replied> {
        let mut retries = 0;
        loop {
            let streamed = self.with_fallbacks(cancel, |agent| agent.fitting_reply(cancel))?;
            if let Some(accepted) = self.review(streamed, retries, cancel)? {
                return Ok(accepted);
            }
            retries += 1;
        }
    }

    /// If the conversation does not fit, compacts it, harder each time.
    fn fitting_reply(&mut self, cancel: &Cancel) -> Result<Streamed> {
        // Middleware may shorten the conversation, and so spare a compaction.
        self.prepare_request(cancel)?;
        self.make_room(cancel)?;
        let mut remedies = [Keep::Recent, Keep::Least].into_iter();
        loop {
            // A compaction has made another conversation of it.
            if self.context.news.is_restart() {
                self.prepare_request(cancel)?;
            }
            let scope = self.scope.clone();
            let model = scope.model()?;
            // An agent that stands in for the model runs its own tools as it replies.
            let by_agent = Intent { unseen: Unseen::Maybe, ..Intent::default() };
            let step = if model.provider.has_own_tools() {
                scope.checkpoints.before(&*scope.user, by_agent, cancel)
            } else {
                None
            };
            let streamed = self.stream(&model, cancel);
            if let Some(step) = step {
                scope.checkpoints.after(&*scope.user, step);
            }
            let overflow = match streamed {
                Ok(streamed) => return Ok(streamed),
                Err(error) if error.kind == ErrorKind::ContextLength => error,
                Err(error) => return Err(error),
            };
            let Some(keep) = remedies.next() else { return Err(overflow) };
            if !self.context.can_shrink() {
                return Err(overflow);
            }
            scope.emit(Event::Retry { error: &overflow, delay: Duration::ZERO });
            self.summarise(keep, "", cancel)?;
        }
    }

    /// Makes one request.
    fn stream(&mut self, model: &Model, cancel: &Cancel) -> Result<Streamed> {
        let scope = &*self.scope;
        // Some vendors refuse a history of tool calls unless tools are on offer.
        let offers_tools = scope.mode() != Mode::Chat || self.context.has_tool_calls();
        let tools = if offers_tools { self.toolset.specs.as_slice() } else { &[] };
        let messages = self.request.json().unwrap_or_else(|| self.context.json());
        let prompt = Prompt { system: self.request.system(&self.system), tools, messages };
        let request = || {
            let ModelId { provider, model } = model.id.clone();
            Observation { provider, model, ..Observation::of("model_request") }
        };
        self.tell_guards(request, cancel);
        let mut fragments = Fragments::new(scope);
        // What middleware has made of the reply so far: nothing, a failure, or the end at which it cut it off.
        let mut watched = Ok(None);
        let cut_off = cancel.child();
        let mut reply = model.chat(&prompt, &cut_off, &mut |piece| {
            match &piece {
                _ if cut_off.is_cancelled() => return,
                Piece::Event(ChatEvent::Text { text }) => fragments.text(text),
                Piece::Event(ChatEvent::Reasoning { text }) => fragments.reasoning(text),
                Piece::Event(_) => {}
                Piece::Restart => fragments = Fragments::new(scope),
            }
            if let Piece::Event(ChatEvent::Text { text } | ChatEvent::Reasoning { text }) = &piece {
                watched = fragments.watch(text, cancel);
                if !matches!(watched, Ok(None)) {
                    cut_off.cancel();
                }
            }
        });
        let (id, shown, thinking) = fragments.finish();
        if let Some(end) = watched.transpose() {
            reply = end.map(|end| ChatReply { parts: vec![Part::text(end)], finish: Finish::Length, usage: None });
        }
        let usage = reply.as_ref().ok().and_then(|reply| reply.usage);
        let is_error = reply.is_err();
        self.tell_guards(|| Observation { usage, is_error, ..Observation::of("model_reply") }, cancel);
        if cancel.is_cancelled() && is_error && !thinking.is_empty() {
            let parts = vec![Part::Reasoning(Text { text: thinking, opaque: None })];
            scope.user.notes.add(Note::Thought, Message { role: Role::Assistant, parts });
        }
        if cancel.is_cancelled() && is_error && !shown.is_empty() {
            // The user has read this much, and may well refer to it.
            self.record(vec![Entry { id, ..Entry::new(Message::assistant(&shown), Meta::default()) }])?;
            return Err(Error::cancelled());
        }
        let reply = reply?;
        if let Some(usage) = usage.filter(|_| model.has_filled_window(&reply, cancel)) {
            model.learn_limit(usage.total_tokens());
            self.scope.ledger.count_aside(usage)?;
            return Err(Error::new(ErrorKind::ContextLength, "the context window filled up during the reply"));
        }
        Ok(Streamed { id, reply, shown })
    }

    /// Passes a reply through middleware, and records it. None if the model must reply again.
    ///
    /// Unless middleware changes it, the message is as the model wrote it. In the log it has masks for any secrets that
    /// the model has come by.
    fn review(&mut self, streamed: Streamed, retries: u32, cancel: &Cancel) -> Result<Option<Replied>> {
        let Streamed { id, reply: ChatReply { parts, finish, usage }, mut shown } = streamed;
        let scope = self.scope.clone();
        let mut message = Message { role: Role::Assistant, parts };
        let written = self.masked(&message);
        scope.middleware.begin_reply();
        let reviewed = scope.middleware.reply(&written, finish == Finish::Length, retries, cancel);
        if reviewed.is_err() {
            scope.ledger.count_aside(usage.unwrap_or_default())?;
        }
        let reviewed = reviewed?;
        let unsays = |changed: &Message| !changed.text().starts_with(shown.trim_end());
        if let Some(change) = reviewed.changes.last()
            && (reviewed.retry.is_some() || reviewed.message.as_ref().is_some_and(unsays))
        {
            let first_sentence = reviewed.retry.as_deref().and_then(|told| told.split(['\n', '.']).next());
            let reason = first_sentence.map(|sentence| format!(": {sentence}")).unwrap_or_default();
            let error = Error::other(format_args!("the middleware `{}` has withdrawn the reply{reason}", change.by));
            scope.emit(Event::Retry { error: &error, delay: Duration::ZERO });
            shown.clear();
        }
        message = reviewed.message.unwrap_or(message);
        // A vendor's filter may have stopped the reply for these very calls.
        let ends_turn = reviewed.end.is_some();
        if finish == Finish::Refusal || reviewed.retry.is_some() || ends_turn {
            message.parts.retain(|part| !matches!(part, Part::ToolCall(_)));
        }
        for part in &mut message.parts {
            if let Part::ToolCall(call) = part {
                self.context.claim_id(&mut call.id);
            }
        }
        if is_empty(&message) && reviewed.changes.is_empty() {
            scope.ledger.count_aside(usage.unwrap_or_default())?;
            return Ok(Some(Replied { message, finish, ends_turn }));
        }

        let mut changes = self.take_request_changes();
        changes.extend(reviewed.changes);
        let model = scope.model()?;
        let limit = model.limit_so_far();
        let window = matches!(limit.source, LimitSource::Server | LimitSource::OverflowError).then_some(limit.tokens);
        let meta = Meta { origin: Some(model.id.clone()), usage, changes, window, ..Meta::default() };
        let mut entry = Entry { id, ..Entry::new(self.masked(&message), meta) };
        if is_empty(&message) {
            entry.meta.audience = Audience::Nobody;
        } else if reviewed.retry.is_some() {
            entry.meta.audience = Audience::Model;
        }
        if let Some(reason) = reviewed.retry {
            self.record(vec![entry, model_only(Message::user(reason))])?;
            return Ok(None);
        }
        // A provider need not stream, and middleware may have held text back.
        let rest = unshown(&entry.message, &shown);
        if !rest.is_empty() {
            scope.emit(Event::Text { id: &entry.id, text: &rest });
        }
        self.record(vec![entry])?;
        if let Some(reason) = reviewed.end {
            scope.warn(reason);
        }
        Ok(Some(Replied { message, finish, ends_turn }))
    }

    fn masked(&self, message: &Message) -> Message {
        let secrets = &self.scope.app.secrets;
        let mut masked = message.clone();
        for part in &mut masked.parts {
            match part {
                Part::ToolCall(call) => call.arguments = secrets.redact_arguments(&call.arguments),
                // Signed reasoning must go back as it came.
                Part::Reasoning(text) if text.opaque.is_some() && as_written(text).is_none() => {}
                Part::Text(text) | Part::Reasoning(text) => text.text = secrets.redact_known(&text.text).into_owned(),
                _ => {}
            }
        }
        masked
    }
}

/// The text of `message` that follows `shown`. Several parts stream with nothing between them.
fn unshown(message: &Message, shown: &str) -> String {
    if let Some(rest) = message.text().strip_prefix(shown) {
        return rest.into();
    }
    let texts =
        message.parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(&*text.text) } else { None });
    texts.collect::<String>().strip_prefix(shown).unwrap_or_default().into()
}

fn is_empty(message: &Message) -> bool {
    message.text().trim().is_empty() && message.tool_calls().next().is_none()
}
