//! From goose's JSON, of any age, to our types. Fields that are missing or null take their defaults.

use std::path::Path;

use brant_sdk::chat::{Media, Message, Part, Role, Text, ToolCall, ToolOutput, Usage};
use brant_sdk::mcp::Content;
use brant_sdk::{Context, Error, Result};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::{Value, json};

use super::pair::pair;
use crate::entry::{Audience, Entry, Meta, ModelId, Note};
use crate::session::Session;
use crate::session::spool::{Spool, Staged};
use crate::session::store::Outline;
use brant_config::goose::EXTENSIONS_STATE;

/// What goose calls a request that it could not read.
const UNREADABLE_CALL: &str = "unparseable_tool_call";

/// It has no `meta`, so that it can be nothing but a note.
#[derive(Deserialize)]
struct ExportedNote {
    /// The index of the message that follows it.
    before: usize,
    kind: Note,
    id: String,
    created: Timestamp,
    message: Message,
}

impl From<ExportedNote> for Entry {
    fn from(ExportedNote { kind, id, created, message, .. }: ExportedNote) -> Self {
        Self { id, created, ..Self::of_note(kind, message) }
    }
}

/// An item of `native.notes`.
pub fn note_entry(note: &Value) -> Result<Entry> {
    Ok(ExportedNote::deserialize(note)?.into())
}

/// Reads a Session's messages one at a time, and then the rest of it.
pub struct Conversation {
    log: Spool,
    /// Where in the log each message starts.
    starts: Vec<usize>,
    /// The first. It is told last, as the rest may show that the file is of a newer version.
    failure: Option<Error>,
}

impl Conversation {
    pub fn new(scratch: &Path) -> Self {
        Self { log: Spool::new(scratch), starts: Vec::new(), failure: None }
    }

    pub fn add(&mut self, message: &Value) {
        if self.failure.is_some() {
            return;
        }
        self.starts.push(self.log.count());
        let added = entries(message).and_then(|all| all.iter().try_for_each(|entry| self.log.push(entry)));
        self.failure = added.context(format_args!("message {}", self.starts.len())).err();
    }

    /// `value` is the Session. Its own `conversation` is not read.
    pub fn finish(mut self, value: &Value) -> Result<Staged> {
        let native = value.get("native");
        if native.is_some_and(|native| native["version"] != 1) {
            return Err(Error::invalid("it was exported by a newer version; upgrade to import it"));
        }
        let notes = Option::<Vec<ExportedNote>>::deserialize(&value["native"]["notes"]).context("`native.notes`")?;
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        self.add_notes(notes.unwrap_or_default())?;
        let mut outline =
            Outline { session: session(value), state: parse(&value["extension_data"]), plugins: Vec::new() };
        let extensions = outline.state.remove(EXTENSIONS_STATE);
        outline.session.extensions = extensions.and_then(|data| data.get("extensions").cloned());
        let Some(native) = native else { return Staged::new(outline, pair(self.log)?) };
        outline.plugins = parse(&native["plugins"]);
        outline.session.usage = parse(&native["usage"]);
        outline.session.other = parse::<Session>(&native["other"]).other;
        Staged::new(outline, self.log)
    }

    /// They keep their order, whatever places they name.
    fn add_notes(&mut self, notes: Vec<ExportedNote>) -> Result<()> {
        let end = self.log.count();
        let mut before = 0;
        for (earlier_notes, note) in notes.into_iter().enumerate() {
            before = note.before.max(before);
            let place = self.starts.get(before).copied().unwrap_or(end);
            self.log.insert(place + earlier_notes, &note.into())?;
        }
        Ok(())
    }
}

fn session(value: &Value) -> Session {
    let created = time(&value["created_at"]).unwrap_or_else(Timestamp::now);
    let kept = ["recipe", "user_recipe_values", "archived_at", "project_id"].into_iter();
    // Older versions, and the database, have a field for each count.
    let usage = |object: &str, prefix: &str| {
        let count =
            |name: &str, flat: &str| parse(value[object].get(name).unwrap_or(&value[format!("{prefix}{flat}")]));
        Usage {
            input_tokens: count("input_tokens", "input_tokens"),
            output_tokens: count("output_tokens", "output_tokens"),
            cache_read_tokens: count("cache_read_input_tokens", "cache_read_tokens"),
            cache_write_tokens: count("cache_write_input_tokens", "cache_write_tokens"),
            cost_usd: value[format!("{prefix}cost")].as_f64(),
        }
    };
    Session {
        id: parse(&value["id"]),
        name: Some(parse::<String>(&value["name"]))
            .filter(|name| !name.is_empty())
            .unwrap_or(parse(&value["description"])),
        user_set_name: value["user_set_name"] == true || value["user_set_name"] == 1,
        kind: parse(&value["session_type"]),
        working_dir: parse(&value["working_dir"]),
        created,
        updated: time(&value["updated_at"]).unwrap_or(created),
        model: model(&value["provider_name"], &value["model_config"]["model_name"]),
        mode: parse(&value["goose_mode"]),
        usage: usage("usage", ""),
        total_usage: usage("accumulated_usage", "accumulated_"),
        parent: parse(&value["parent_session_id"]),
        schedule: parse(&value["schedule_id"]),
        other: kept.filter(|key| !value[key].is_null()).map(|key| (key.into(), value[key].clone())).collect(),
        ..Session::default()
    }
}

/// A message, followed by a note to the user for each error or notice in it.
pub fn entries(message: &Value) -> Result<Vec<Entry>> {
    let role = Role::deserialize(&message["role"]).context("`role`")?;
    let blocks = message["content"].as_array().ok_or_else(|| Error::invalid("`content` is not a list"))?;
    let (created, meta) = match message.get("native") {
        Some(native) => (time(&native["created"]), Meta::deserialize(&native["meta"]).context("`native.meta`")?),
        None => (time(&message["created"]), meta(&message["metadata"])),
    };
    let mut entry = Entry {
        id: message["id"].as_str().map_or_else(Entry::new_id, Into::into),
        created: created.unwrap_or_default(),
        message: Message { role, parts: Vec::new() },
        meta,
    };
    let mut notes = Vec::new();
    let mut unknown = Vec::new();
    for block in blocks {
        match (part(block), notice(block)) {
            (Some(part), _) => entry.message.parts.push(part),
            (None, Some(text)) => notes.push(Part::text(text)),
            (None, None) => unknown.push(block),
        }
    }
    if !unknown.is_empty() {
        entry.meta.other.insert("unknown_blocks".into(), json!(unknown));
    }
    let note = (!notes.is_empty()).then(|| {
        let meta = Meta { audience: Audience::of(entry.user_sees(), false), ..Meta::default() };
        Entry { id: entry.id.clone(), created: entry.created, message: Message { role, parts: notes }, meta }
    });
    if entry.message.parts.is_empty() && message.get("native").is_none() {
        entry.meta.audience = Audience::Nobody;
    }
    let is_only_notes = note.is_some() && entry.message.parts.is_empty() && unknown.is_empty();
    Ok((!is_only_notes).then_some(entry).into_iter().chain(note).collect())
}

fn meta(metadata: &Value) -> Meta {
    let usage = metadata["usage"].is_object().then(|| &metadata["usage"]).map(|usage| Usage {
        input_tokens: parse(&usage["inputTokens"]),
        output_tokens: parse(&usage["outputTokens"]),
        cache_read_tokens: parse(&usage["cacheReadTokens"]),
        cache_write_tokens: parse(&usage["cacheWriteTokens"]),
        cost_usd: usage["cost"].as_f64(),
    });
    Meta {
        audience: Audience::of(metadata["userVisible"] != false, metadata["agentVisible"] != false),
        turn_context: metadata["turnContext"] == true,
        origin: model(&metadata["inference"]["provider"], &metadata["inference"]["requestedModel"]),
        usage,
        ..Meta::default()
    }
}

fn part(block: &Value) -> Option<Part> {
    let text = |key: &str| Text { text: parse(&block[key]), opaque: block["native"].get("opaque").cloned() };
    let media =
        || Media { data: parse(&block["data"]), mime_type: parse(&block["mimeType"]), name: parse(&block["name"]) };
    Some(match block["type"].as_str()? {
        "text" => Part::Text(text("text")),
        "reasoning" => Part::Reasoning(text("text")),
        "thinking" => Part::Reasoning(text("thinking")),
        "image" => Part::Image(media()),
        "document" => Part::Document(media()),
        "toolRequest" | "frontendToolRequest" => Part::ToolCall(tool_call(block)),
        "toolResponse" => Part::ToolOutput(tool_output(block)),
        _ => return None,
    })
}

fn notice(block: &Value) -> Option<&str> {
    match block["type"].as_str()? {
        "error" => block["message"].as_str(),
        "systemNotification" => block["msg"].as_str(),
        _ => None,
    }
}

fn tool_call(block: &Value) -> ToolCall {
    let call = &block["toolCall"]["value"];
    let native = &block["native"];
    let arguments = native["arguments"].as_str().map_or_else(
        || match &call["arguments"] {
            Value::Null => "{}".into(),
            given if given.is_object() || native.is_object() => given.to_string(),
            other => json!({"value": other}).to_string(),
        },
        Into::into,
    );
    ToolCall {
        id: parse(&block["id"]),
        name: call["name"].as_str().or(native["name"].as_str()).unwrap_or(UNREADABLE_CALL).into(),
        arguments,
        opaque: native.get("opaque").cloned(),
    }
}

fn tool_output(block: &Value) -> ToolOutput {
    let result = &block["toolResult"];
    let value = &block["toolResult"]["value"];
    let block_or_text =
        |block: &Value| Content::deserialize(block).unwrap_or_else(|_| Content::text(block.to_string()));
    let content = match &result["error"] {
        Value::Null => {
            value.as_array().or(value["content"].as_array()).into_iter().flatten().map(block_or_text).collect()
        }
        Value::String(error) => vec![Content::text(error)],
        error => vec![Content::text(error.to_string())],
    };
    ToolOutput {
        id: parse(&block["id"]),
        name: parse(&block["native"]["name"]),
        content,
        is_error: result["status"] == "error" || value["isError"] == true,
        structured: parse(&value["structuredContent"]),
    }
}

fn model(provider: &Value, model: &Value) -> Option<ModelId> {
    Some(ModelId { provider: provider.as_str()?.into(), model: model.as_str()?.into() })
}

/// Unix seconds, RFC 3339, or SQLite's form, which is UTC.
fn time(value: &Value) -> Option<Timestamp> {
    let Some(text) = value.as_str() else { return Timestamp::from_second(value.as_i64()?).ok() };
    text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

fn parse<T: Default + for<'a> Deserialize<'a>>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}
