//! What the agent says and does in answer to one prompt.

use std::collections::HashMap;
use std::path::Path;

use brant_sdk::adapt::list;
use brant_sdk::chat::{Part, Text, Usage};
use brant_sdk::provider::{ChatEvent, ChatReply, Finish, Stream};
use brant_sdk::service::Progress;
use brant_sdk::{Call, Error, Result};
use serde_json::Value;

use crate::connection::Listener;
use crate::permission;

pub struct Turn<'a, 's> {
    call: &'a Call,
    stream: &'a mut Stream<'s>,
    dir: &'a Path,
    may_use_tools: bool,
    text: String,
    thoughts: String,
    /// Whether a tool has been called since the last text.
    is_interrupted: bool,
    /// Each tool call as it stands, by its id: an update holds only what has changed.
    tools: HashMap<String, Value>,
    /// The last `usage_update`.
    meter: Value,
}

impl<'a, 's> Turn<'a, 's> {
    pub fn new(call: &'a Call, stream: &'a mut Stream<'s>, dir: &'a Path) -> Self {
        let (text, thoughts, tools, meter) = Default::default();
        Self { call, stream, dir, may_use_tools: true, text, thoughts, is_interrupted: false, tools, meter }
    }

    pub fn without_tools(self) -> Self {
        Self { may_use_tools: false, ..self }
    }

    pub fn has_used_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    pub fn text(&self) -> String {
        self.text.clone()
    }

    /// `spent` is the session's cost before this turn, and becomes its cost after.
    pub fn reply(&self, result: &Value, spent: &mut f64) -> Result<ChatReply> {
        let finish = match result["stopReason"].as_str() {
            Some("cancelled") => return Err(Error::other("the agent broke off its turn")),
            Some("max_tokens" | "max_turn_requests") => Finish::Length,
            Some("refusal") => Finish::Refusal,
            _ => Finish::Stop,
        };
        let thoughts = Part::Reasoning(Text { text: self.thoughts.clone(), opaque: None });
        let parts =
            [(!self.thoughts.is_empty()).then_some(thoughts), (!self.text.is_empty()).then(|| Part::text(self.text()))];
        Ok(ChatReply {
            parts: parts.into_iter().flatten().collect(),
            finish,
            usage: self.usage(&result["usage"], spent),
        })
    }

    /// The host takes the total for how full the context is. A turn's counts may add up many requests, so the
    /// agent's own measure of that comes first.
    fn usage(&self, counts: &Value, spent: &mut f64) -> Option<Usage> {
        let total = self.meter["used"].as_u64().or(counts["totalTokens"].as_u64())?;
        let output_tokens = counts["outputTokens"].as_u64().unwrap_or(0).min(total);
        let cost = Some(&self.meter["cost"]).filter(|cost| cost["currency"] == "USD");
        let cost_usd =
            cost.and_then(|cost| cost["amount"].as_f64()).map(|now| (now - std::mem::replace(spent, now)).max(0.0));
        Some(Usage { input_tokens: total - output_tokens, output_tokens, cost_usd, ..Usage::default() })
    }

    fn merge(&mut self, change: &Value) -> &Value {
        self.is_interrupted = true;
        let tool = self.tools.entry(change["toolCallId"].to_string()).or_default();
        for (key, value) in change.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            tool[key] = value.clone();
        }
        tool
    }
}

impl Listener for Turn<'_, '_> {
    fn update(&mut self, update: &Value) -> Result<()> {
        let event = match (update["sessionUpdate"].as_str(), update["content"]["text"].as_str()) {
            (Some("agent_message_chunk"), Some(text)) => {
                let is_new_paragraph = std::mem::take(&mut self.is_interrupted) && !self.text.is_empty();
                let text = if is_new_paragraph { format!("\n\n{text}") } else { text.into() };
                self.text.push_str(&text);
                ChatEvent::Text { text }
            }
            (Some("agent_thought_chunk"), Some(text)) => {
                self.thoughts.push_str(text);
                ChatEvent::Reasoning { text: text.into() }
            }
            (Some("tool_call" | "tool_call_update"), _) => {
                let message = permission::title(self.merge(update)).into();
                let output = list(&update["content"]).iter().filter_map(|item| item["content"]["text"].as_str());
                self.call.progress(&Progress { message, output: output.collect(), ..Progress::default() });
                ChatEvent::Working
            }
            (Some("usage_update"), _) => {
                self.meter = update.clone();
                ChatEvent::Working
            }
            _ => ChatEvent::Working,
        };
        self.stream.send(event)
    }

    fn permit(&mut self, request: &Value) -> Option<Value> {
        let tool = self.merge(&request["toolCall"]).clone();
        let is_allowed = self.may_use_tools && permission::is_allowed(self.call, &tool, self.dir);
        self.call.check_cancelled().ok()?;
        // Never "always": the agent would remember that, and the gate would not be asked again.
        let kind = if is_allowed { "allow_once" } else { "reject_once" };
        list(&request["options"]).iter().find(|option| option["kind"] == kind).map(|option| option["optionId"].clone())
    }
}
