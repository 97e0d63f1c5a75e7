//! Getting the model's next message, and putting it in the log.

use std::time::Duration;

use brant_base::Cancel;
use brant_config::secrets::MaskedStream;
use brant_config::settings::Mode;
use brant_context::Event;
use brant_providers::{Model, Piece, Prompt};
use brant_sdk::chat::{Message, Part, Role, Usage};
use brant_sdk::guard::Observation;
use brant_sdk::provider::{ChatEvent, ChatReply, Finish};
use brant_sdk::{Error, ErrorKind, Result};
use brant_store::entry::{Entry, Meta, ModelId};
use brant_store::rewind::{Intent, Unseen};

use super::Agent;
use super::compact::Keep;
use super::context::model_only;
use crate::Scope;

/// How often a reply with no answer and no call is asked for again.
const EMPTY_RETRIES: u32 = 2;
const WAS_EMPTY: &str = "Your reply was empty. Go on with the task or, if it is done, say what you did.";

impl Agent {
    /// Gets and records a message that says or does something, unless it was refused or cut.
    pub(super) fn next_reply(&mut self, cancel: &Cancel) -> Result<(Message, Finish)> {
        let mut retries = 0;
        loop {
            let (message, finish) = self.with_fallbacks(cancel, |agent| agent.fitting_reply(cancel))?;
            if finish != Finish::Stop || !is_empty(&message) {
                return Ok((message, finish));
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

    /// If the conversation does not fit, compacts it, harder each time.
    fn fitting_reply(&mut self, cancel: &Cancel) -> Result<(Message, Finish)> {
        self.make_room(cancel)?;
        let mut remedies = [Keep::Recent, Keep::Least].into_iter();
        loop {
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
                Ok((id, reply)) => return self.record_reply(&model, id, reply),
                Err(error) if error.kind == ErrorKind::ContextLength => error,
                Err(error) => return Err(error),
            };
            let Some(keep) = remedies.next() else { return Err(overflow) };
            if !self.context.can_shrink() {
                return Err(overflow);
            }
            scope.emit(Event::Retry { error: &overflow, delay: Duration::ZERO });
            self.summarise(keep, cancel)?;
        }
    }

    /// Makes one request, and gives the reply with the id that its fragments bore.
    fn stream(&mut self, model: &Model, cancel: &Cancel) -> Result<(String, ChatReply)> {
        let scope = &*self.scope;
        // Some vendors refuse a history of tool calls unless tools are on offer.
        let offers_tools = scope.mode() != Mode::Chat || self.context.has_tool_calls();
        let tools = if offers_tools { self.toolset.specs.as_slice() } else { &[] };
        let prompt = Prompt { system: &self.system, tools, messages: self.context.json() };
        let request = || {
            let ModelId { provider, model } = model.id.clone();
            Observation { provider, model, ..Observation::of("model_request") }
        };
        self.tell_guards(request, cancel);
        let mut fragments = Fragments::new(scope);
        let reply = model.chat(&prompt, cancel, &mut |piece| match piece {
            Piece::Event(ChatEvent::Text { text }) => fragments.text(&text),
            Piece::Event(ChatEvent::Reasoning { text }) => fragments.reasoning(&text),
            Piece::Event(_) => {}
            Piece::Restart => fragments = Fragments::new(scope),
        });
        let (id, shown) = fragments.finish();
        let usage = reply.as_ref().ok().and_then(|reply| reply.usage);
        let is_error = reply.is_err();
        self.tell_guards(|| Observation { usage, is_error, ..Observation::of("model_reply") }, cancel);
        if cancel.is_cancelled() && is_error && !shown.is_empty() {
            // The user has read this much, and may well refer to it.
            self.record(vec![Entry { id, ..Entry::new(Message::assistant(&shown), Meta::default()) }])?;
            return Err(Error::cancelled());
        }
        let reply = reply?;
        if let Some(usage) = usage.filter(|usage| reply.finish == Finish::Length && is_full(model, usage, cancel)) {
            model.learn_limit(usage.total_tokens());
            self.scope.ledger.count_aside(usage)?;
            return Err(Error::new(ErrorKind::ContextLength, "the context window filled up during the reply"));
        }
        let text = Message { role: Role::Assistant, parts: reply.parts.clone() }.text();
        if shown.is_empty() && !text.is_empty() {
            // A provider need not stream.
            self.scope.emit(Event::Text { id: &id, text: &self.scope.app.secrets.redact_known(&text) });
        }
        Ok((id, reply))
    }

    /// Gives the message as the model wrote it. In the log it has masks for any secrets that the model has come by.
    fn record_reply(&mut self, model: &Model, id: String, reply: ChatReply) -> Result<(Message, Finish)> {
        let mut message = Message { role: Role::Assistant, parts: reply.parts };
        if reply.finish == Finish::Refusal {
            // A vendor's filter may have stopped the reply for these very calls.
            message.parts.retain(|part| !matches!(part, Part::ToolCall(_)));
        }
        for part in &mut message.parts {
            if let Part::ToolCall(call) = part {
                self.context.claim_id(&mut call.id);
            }
        }
        if is_empty(&message) {
            self.scope.ledger.count_aside(reply.usage.unwrap_or_default())?;
            return Ok((message, reply.finish));
        }
        let secrets = &self.scope.app.secrets;
        let mut logged = message.clone();
        for part in &mut logged.parts {
            match part {
                Part::ToolCall(call) => call.arguments = secrets.redact_arguments(&call.arguments),
                // Signed reasoning must go back as it came.
                Part::Reasoning(text) if text.opaque.is_some() => {}
                Part::Text(text) | Part::Reasoning(text) => text.text = secrets.redact_known(&text.text).into_owned(),
                _ => {}
            }
        }
        let meta = Meta { origin: Some(model.id.clone()), usage: reply.usage, ..Meta::default() };
        self.record(vec![Entry { id, ..Entry::new(logged, meta) }])?;
        Ok((message, reply.finish))
    }
}

/// Passes the fragments of one reply to the front end, without secrets.
struct Fragments<'a> {
    scope: &'a Scope,
    id: String,
    shown: String,
    text: MaskedStream,
    reasoning: MaskedStream,
}

impl<'a> Fragments<'a> {
    fn new(scope: &'a Scope) -> Self {
        Self {
            scope,
            id: Entry::new_id(),
            shown: String::new(),
            text: MaskedStream::default(),
            reasoning: MaskedStream::default(),
        }
    }

    fn text(&mut self, piece: &str) {
        self.end_reasoning();
        let text = self.text.push(piece, &self.scope.app.secrets);
        self.show(&text);
    }

    fn reasoning(&mut self, piece: &str) {
        let text = self.reasoning.push(piece, &self.scope.app.secrets);
        self.show_reasoning(&text);
    }

    /// The id of the fragments, and all their text.
    fn finish(mut self) -> (String, String) {
        self.end_reasoning();
        let rest = self.text.finish(&self.scope.app.secrets);
        self.show(&rest);
        (self.id, self.shown)
    }

    fn end_reasoning(&mut self) {
        let rest = self.reasoning.finish(&self.scope.app.secrets);
        self.show_reasoning(&rest);
    }

    fn show(&mut self, text: &str) {
        if !text.is_empty() {
            self.scope.emit(Event::Text { id: &self.id, text });
            self.shown += text;
        }
    }

    fn show_reasoning(&self, text: &str) {
        if !text.is_empty() {
            self.scope.emit(Event::Reasoning { id: &self.id, text });
        }
    }
}

fn is_empty(message: &Message) -> bool {
    message.text().trim().is_empty() && message.tool_calls().next().is_none()
}

/// Whether a reply that was cut short met the end of the context window, and not the limit on output.
fn is_full(model: &Model, usage: &Usage, cancel: &Cancel) -> bool {
    /// No real model has a smaller window, nor a lower limit on output unless it is asked to.
    const SMALLEST: u64 = 2048;
    let total = usage.total_tokens();
    let cap = model.options.max_tokens;
    let far_below_cap = usage.output_tokens < cap.unwrap_or(SMALLEST) / 2;
    let at_known_limit = total >= model.limit(cancel).tokens / 100 * 98;
    cap.is_none_or(|cap| usage.output_tokens < cap) && (at_known_limit || (far_below_cap && total >= SMALLEST))
}
