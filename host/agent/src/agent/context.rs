//! What the model sees of a session's log: always a history that a vendor accepts, with each message serialised once.

use std::collections::HashSet;

use brant_base::tickets::Ticketed;
use brant_context::estimate_tokens;
use brant_middleware::{Conversation, News};
use brant_providers::{NO_REPLY, as_written, picture};
use brant_sdk::chat::{Message, Part, Role, ToolCall, ToolOutput};
use brant_sdk::{Content, Result};
use brant_store::entry::{Audience, Entry, Meta, ModelId};

use super::log::Log;

/// Roughly what vendors charge for a picture or a page, whatever its size in bytes.
const MEDIA_TOKENS: u64 = 1_500;
const MAX_TOOL_NAME: usize = 64;

/// One message of a request.
pub struct Item {
    pub message: Ticketed,
    pub tokens: u64,
    /// How much of the context's JSON is its.
    bytes: usize,
}

#[derive(Default)]
pub struct Context {
    model: ModelId,
    items: Vec<Item>,
    /// The JSON of each item, after a comma. It is in one piece, as every request copies all of it. Pictures are in
    /// it as tickets.
    json: String,
    /// The calls that still lack an output.
    open: Vec<ToolCall>,
    call_ids: HashSet<String>,
    /// The provider's last count, and how many items it covers.
    counted: Option<(u64, usize)>,
    /// The estimated tokens of the other items.
    uncounted: u64,
    /// Whether the user's latest message had waited in the inbox.
    has_waited: bool,
    /// What middleware has yet to hear of.
    pub news: News,
}

impl Context {
    /// The log as `model` sees it.
    pub fn read(log: &Log, model: ModelId) -> Result<Self> {
        let mut context = Self { model, ..Self::default() };
        for entry in log.window()? {
            context.push(&entry?);
        }
        Ok(context)
    }

    /// What `model` would see of these entries alone.
    pub fn of(entries: &[Entry], model: ModelId) -> Self {
        let mut context = Self { model, ..Self::default() };
        for entry in entries {
            context.push(entry);
        }
        context
    }

    pub fn push(&mut self, entry: &Entry) {
        if entry.meta.restarts_context {
            *self = Self { model: std::mem::take(&mut self.model), ..Self::default() };
        }
        if !entry.model_sees() {
            return;
        }
        for output in entry.message.tool_outputs() {
            if entry.meta.replaces_output { self.replace_output(output) } else { self.add_output(output) }
        }
        let own = entry.meta.origin.as_ref() == Some(&self.model);
        let mut parts: Vec<_> = entry.message.parts.iter().filter_map(|part| for_model(part, own)).collect();
        if parts.iter().all(|part| matches!(part, Part::Reasoning(_))) {
            return;
        }
        for output in &self.missing_outputs() {
            self.add_output(output);
        }
        // Some chat templates insist that roles alternate. So the turn's context joins the user's message (first, as
        // small models answer whatever comes last), messages that have waited join their neighbours, and a message
        // whose request failed gets a stand-in for its reply.
        let has_waited = entry.meta.settles.is_some();
        let joins = entry.message.role == Role::User && (entry.meta.turn_context || has_waited || self.has_waited);
        if !entry.meta.turn_context {
            self.has_waited = has_waited;
        }
        if let Some(prompt) = self.items.pop_if(|item| joins && is_prompt(item)) {
            self.json.truncate(self.json.len() - prompt.bytes);
            self.uncounted -= self.uncounted_part(self.items.len(), &prompt);
            let at = if entry.meta.turn_context { parts.len() } else { 0 };
            parts.splice(at..at, prompt.message.parts.iter().cloned());
        } else if entry.message.role == Role::User && self.items.last().is_some_and(is_prompt) {
            self.add(Message::assistant(NO_REPLY));
        }
        let message = Message { role: entry.message.role, parts };
        self.open.extend(message.tool_calls().cloned());
        self.call_ids.extend(message.tool_calls().map(|call| call.id.clone()));
        self.add(message);
        if let Some(usage) = entry.meta.usage.filter(|usage| usage.input_tokens > 0) {
            self.counted = Some((usage.total_tokens(), self.items.len()));
            self.uncounted = 0;
        }
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// The JSON of each item, with commas between.
    pub fn json(&self) -> &str {
        self.json.strip_prefix(',').unwrap_or_default()
    }

    /// An output for each call that has none, as happens when the process is killed.
    pub fn missing_outputs(&self) -> Vec<ToolOutput> {
        let interrupted = |call: &ToolCall| ToolOutput {
            id: call.id.clone(),
            name: call.name.clone(),
            content: vec![Content::text("Interrupted: the session ended during this call, which may have partly run.")],
            is_error: true,
            structured: None,
        };
        self.open.iter().map(interrupted).collect()
    }

    /// Makes `id` one that no other call has. Some servers send none, or the same each time.
    pub fn claim_id(&mut self, id: &mut String) {
        while id.is_empty() || !self.call_ids.insert(id.clone()) {
            *id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
    }

    /// The size of the next request: the provider's last count, and an estimate of the rest.
    pub fn tokens(&self, prefix_tokens: u64) -> u64 {
        self.counted.map_or(prefix_tokens, |(counted, _)| counted).saturating_add(self.uncounted)
    }

    /// What `item` adds to `uncounted`, as the item at `index`.
    fn uncounted_part(&self, index: usize, item: &Item) -> u64 {
        if self.counted.is_some_and(|(_, covered)| index < covered) { 0 } else { item.tokens }
    }

    pub fn awaits_reply(&self) -> bool {
        self.items.last().is_some_and(|item| item.message.role == Role::User)
    }

    pub fn has_tool_calls(&self) -> bool {
        !self.call_ids.is_empty()
    }

    pub fn ends_with_tool_output(&self) -> bool {
        let before_any_hint = self.items.iter().rev().take_while(|item| item.message.role == Role::User).last();
        before_any_hint.is_some_and(|item| item.message.tool_outputs().count() > 0)
    }

    /// Whether there is more to it than the message that awaits an answer.
    pub fn can_shrink(&self) -> bool {
        self.items.len() > 1
    }

    fn add(&mut self, message: Message) {
        let (item, json) = Item::with_json(message);
        self.news.add(self.items.len());
        self.uncounted += self.uncounted_part(self.items.len(), &item);
        self.items.push(item);
        self.json += &json;
    }

    fn add_output(&mut self, output: &ToolOutput) {
        if let Some(at) = self.open.iter().position(|call| call.id == output.id) {
            let name = self.open.remove(at).name;
            self.add(message_of(output, name));
        }
    }

    fn replace_output(&mut self, summary: &ToolOutput) {
        let answers = |item: &Item| item.message.tool_outputs().any(|output| output.id == summary.id);
        let Some(at) = self.items.iter().rposition(answers) else { return };
        let (item, json) = Item::with_json(message_of(summary, summary.name.clone()));
        let old = &self.items[at];
        let start = self.json.len() - self.items[at..].iter().map(|item| item.bytes).sum::<usize>();
        self.json.replace_range(start..start + old.bytes, &json);
        self.uncounted = self.uncounted + self.uncounted_part(at, &item) - self.uncounted_part(at, old);
        if let Some((counted, _)) = self.counted.as_mut().filter(|(_, covered)| at < *covered) {
            *counted = counted.saturating_add(item.tokens).saturating_sub(old.tokens);
        }
        self.items[at] = item;
        self.news.add(at);
    }
}

impl Conversation for Context {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn message(&self, index: usize) -> &Message {
        &self.items[index].message
    }

    fn with_tickets(&self, index: usize) -> &Message {
        self.items[index].message.with_tickets()
    }
}

impl Item {
    fn with_json(message: Message) -> (Self, String) {
        let message = Ticketed::new(message);
        let json = serde_json::to_string(message.with_tickets()).expect("a message has only string keys");
        let media = message.with_tickets().parts.iter().flat_map(|part| match part {
            Part::Image(media) | Part::Document(media) => vec![media.data.len()],
            Part::ToolOutput(output) => output.content.iter().filter_map(image_size).collect(),
            _ => Vec::new(),
        });
        let (count, bytes) = media.fold((0, 0), |(count, bytes), size| (count + 1, bytes + size));
        let tokens = estimate_tokens(json.len() - bytes) + count * MEDIA_TOKENS;
        let json = format!(",{json}");
        (Self { message, tokens, bytes: json.len() }, json)
    }
}

fn message_of(output: &ToolOutput, name: String) -> Message {
    let mut content: Vec<_> = output.content.iter().filter_map(block_for_model).collect();
    if content.is_empty() {
        content.push(Content::text("(no output)"));
    }
    let output = ToolOutput { id: output.id.clone(), name, content, is_error: output.is_error, structured: None };
    Message { role: Role::User, parts: vec![Part::ToolOutput(output)] }
}

/// Whether it is in the user's name, and no tool's output.
pub fn is_prompt(item: &Item) -> bool {
    item.message.role == Role::User && item.message.tool_outputs().count() == 0
}

/// An entry that the user is not shown.
pub fn model_only(message: Message) -> Entry {
    Entry::new(message, Meta { audience: Audience::Model, ..Meta::default() })
}

fn image_size(block: &Content) -> Option<usize> {
    match block {
        Content::Image { data, .. } => Some(data.len()),
        _ => None,
    }
}

/// A part as it is sent. Reasoning and opaque values go only to the model that made them.
fn for_model(part: &Part, own: bool) -> Option<Part> {
    let mut part = match part {
        Part::ToolOutput(_) | Part::Unknown => return None,
        Part::Reasoning(_) if !own => return None,
        Part::Reasoning(text) => as_written(text).map_or_else(|| part.clone(), Part::text),
        Part::Image(media) => picture::checked_part(media),
        part => part.clone(),
    };
    match &mut part {
        Part::Text(text) => {
            text.opaque.take_if(|_| !own);
            if text.text.is_empty() && text.opaque.is_none() {
                return None;
            }
        }
        Part::ToolCall(call) => {
            call.opaque.take_if(|_| !own);
            // Servers refuse a history with a name that no tool could have, even their own model's.
            let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
            call.name = call.name.chars().map(plain).take(MAX_TOOL_NAME).collect();
            if !call.has_object_arguments() {
                call.arguments = "{}".into();
            }
        }
        _ => {}
    }
    Some(part)
}

fn block_for_model(block: &Content) -> Option<Content> {
    match block {
        Content::Text { text, annotations } => {
            let audience = annotations.as_ref().map_or(&[][..], |annotations| &annotations.audience);
            let wanted = !text.is_empty() && (audience.is_empty() || audience.contains(&Role::Assistant));
            wanted.then(|| Content::text(text))
        }
        Content::Image { data, mime_type } => Some(picture::checked_block(data, mime_type)),
        Content::Audio { mime_type, .. } => {
            Some(Content::text(format!("[{mime_type} content, which cannot be shown to you]")))
        }
        Content::Resource { resource } if resource.uri.starts_with("ui://") => None,
        Content::Resource { resource } => {
            Some(Content::text(resource.text.clone().unwrap_or_else(|| format!("[binary resource {}]", resource.uri))))
        }
        Content::ResourceLink(link) => Some(Content::text(format!("[{}]({})", link.name, link.uri))),
        _ => None,
    }
}
