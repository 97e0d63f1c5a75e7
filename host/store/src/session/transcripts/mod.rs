//! The sessions of other agents, which keep one JSON object on each line.

mod claude_code;
mod codex;
mod pi;

use std::collections::HashMap;

use brant_sdk::chat::{Media, Message, Part, Role, Text, ToolCall, ToolOutput};
use brant_sdk::mcp::Content;
use brant_sdk::{Error, Result};
use jiff::Timestamp;
use serde_json::Value;

use super::goose::pair;
use super::{Session, Whole};
use crate::entry::{Audience, Entry, Meta};

const MAX_NAME_CHARS: usize = 60;

/// What each format gives.
struct Transcript {
    id: String,
    title: Option<String>,
    working_dir: String,
    entries: Vec<Entry>,
}

/// The session, and what tells it from any other import. None if `text` is in none of these formats.
pub(super) fn read(text: &str) -> Result<Option<(String, Whole)>> {
    let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let first: Value = serde_json::from_str(first).unwrap_or_default();
    let read_rows = match first["type"].as_str() {
        Some("session_meta") => codex::read,
        Some("session") => pi::read,
        Some(_) => claude_code::read,
        None => return Ok(None),
    };
    let Transcript { id, title, working_dir, entries } = read_rows(&rows(text)?);
    let mut entries = pair(entries);
    entries.retain(|entry| !entry.message.parts.is_empty());
    let Some((first, last)) = entries.first().zip(entries.last()) else {
        return Err(Error::invalid("these JSON lines hold no conversation of Claude Code, Codex or pi"));
    };
    let opening = || entries.iter().find(|entry| entry.starts_turn()).map(|entry| entry.message.text());
    let name = title.or_else(opening).unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    let session = Session {
        name: name.chars().take(MAX_NAME_CHARS).collect(),
        working_dir: working_dir.into(),
        created: first.created,
        updated: last.created,
        ..Session::default()
    };
    let origin = format!("{id} {} {}", entries.len(), last.created);
    Ok(Some((origin, Whole { session, entries, ..Whole::default() })))
}

fn rows(text: &str) -> Result<Vec<Value>> {
    let mut rows = Vec::new();
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        rows.push(serde_json::from_str(line).map_err(|error| {
            let fault = if error.is_eof() { "is cut short" } else { "is not JSON" };
            Error::invalid(format_args!("line {} {fault}; remove it from a copy of the file", index + 1))
        })?);
    }
    Ok(rows)
}

/// The rows that lead to `last`, the oldest first. The others are on branches that the user has left.
fn branch<'a>(
    rows: &'a [Value],
    last: Option<&'a Value>,
    id_key: &str,
    parent_of: impl Fn(&'a Value) -> Option<&'a str>,
) -> Vec<&'a Value> {
    let mut by_id: HashMap<_, _> = rows.iter().filter_map(|row| Some((row[id_key].as_str()?, row))).collect();
    if let Some(id) = last.and_then(|row| row[id_key].as_str()) {
        by_id.remove(id);
    }
    // Each row is taken out, so that a circle ends.
    let mut branch: Vec<_> = std::iter::successors(last, |row| by_id.remove(parent_of(row)?)).collect();
    branch.reverse();
    branch
}

fn entry(row: &Value, role: Role, parts: Vec<Part>) -> Entry {
    let created = row["timestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok()).unwrap_or_default();
    Entry { created, ..Entry::new(Message { role, parts }, Meta::default()) }
}

/// The model sees this in place of all that came before.
fn summary(row: &Value, parts: Vec<Part>) -> Entry {
    let meta = Meta { audience: Audience::Model, restarts_context: true, ..Meta::default() };
    Entry { meta, ..entry(row, Role::User, parts) }
}

/// Adds `entry`, or joins it to the last one if both are pieces of one reply.
fn push(entries: &mut Vec<Entry>, entry: Entry) {
    match entries.last_mut() {
        _ if entry.message.parts.is_empty() => {}
        Some(last) if last.message.role == Role::Assistant && entry.message.role == Role::Assistant => {
            last.message.parts.extend(entry.message.parts);
        }
        _ => entries.push(entry),
    }
}

/// A message's content: plain text, or blocks that `part` reads.
fn parts(content: &Value, part: fn(&Value) -> Option<Part>) -> Vec<Part> {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(part).collect(),
        other => text(other).into_iter().collect(),
    }
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn text(value: &Value) -> Option<Part> {
    value.as_str().filter(|text| !text.trim().is_empty()).map(Part::text)
}

fn reasoning(value: &Value) -> Option<Part> {
    let text = value.as_str().filter(|text| !text.trim().is_empty())?;
    Some(Part::Reasoning(Text { text: text.into(), opaque: None }))
}

fn image(data: &str, mime_type: &str) -> Part {
    Part::Image(Media { data: data.into(), mime_type: mime_type.into(), name: None })
}

fn call(id: &Value, name: &Value, arguments: String) -> Part {
    Part::ToolCall(ToolCall { id: string(id), name: string(name), arguments, opaque: None })
}

fn output(id: &Value, parts: Vec<Part>, is_error: bool) -> Part {
    let content = |part| match part {
        Part::Text(text) => Some(Content::text(text.text)),
        Part::Image(Media { data, mime_type, .. }) => Some(Content::Image { data, mime_type }),
        _ => None,
    };
    let content = parts.into_iter().filter_map(content).collect();
    Part::ToolOutput(ToolOutput { id: string(id), name: String::new(), content, is_error, structured: None })
}
