//! The sessions of other agents, which keep one JSON object on each line.

mod claude_code;
mod codex;
mod pi;
mod rows;

use std::path::Path;

use brant_sdk::chat::{Media, Message, Part, Role, Text, ToolCall, ToolOutput};
use brant_sdk::mcp::Content;
use brant_sdk::{Error, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use self::rows::{Link, Rows, branch};
use super::Session;
use super::goose::pair;
use super::input::Input;
use super::spool::{Spool, Staged};
use super::store::Outline;
use crate::entry::{Audience, Entry, Meta};

const MAX_NAME_CHARS: usize = 60;

/// What each format gives besides its entries.
struct Transcript {
    id: String,
    title: Option<String>,
    working_dir: String,
}

/// The entries so far.
struct Log {
    spool: Spool,
    /// The last, if it is a reply, which the next row may go on with.
    reply: Option<Entry>,
}

impl Log {
    /// Adds `entry`, or joins it to the last one if both are pieces of one reply.
    fn push(&mut self, entry: Entry) -> Result<()> {
        match (entry.message.role, &mut self.reply) {
            _ if entry.message.parts.is_empty() => {}
            (Role::Assistant, Some(reply)) => reply.message.parts.extend(entry.message.parts),
            (Role::Assistant, None) => self.reply = Some(entry),
            (Role::User, _) => {
                self.end_reply()?;
                self.spool.push(&entry)?;
            }
        }
        Ok(())
    }

    fn end_reply(&mut self) -> Result<()> {
        self.reply.take().map_or(Ok(()), |reply| self.spool.push(&reply))
    }
}

/// The session, and what tells it from any other import. None if `input` is in none of these formats.
pub(super) fn read(input: &mut Input, scratch: &Path) -> Result<Option<(String, Staged)>> {
    let read_rows = match type_of_first_row(input)?.as_deref() {
        Some("session_meta") => codex::read,
        Some("session") => pi::read,
        Some(_) => claude_code::read,
        None => return Ok(None),
    };
    let mut log = Log { spool: Spool::new(scratch), reply: None };
    let Transcript { id, title, working_dir } = read_rows(&mut Rows::new(input)?, &mut log)?;
    log.end_reply()?;
    let mut log = pair(log.spool)?;
    let Some(last) = log.count().checked_sub(1) else {
        return Err(Error::invalid("these JSON lines hold no conversation of Claude Code, Codex or pi"));
    };
    let opening = log.entries().find(|entry| entry.as_ref().is_ok_and(Entry::starts_turn)).transpose()?;
    let name = title.or(opening.map(|entry| entry.message.text())).unwrap_or_default();
    let session = Session {
        name: name.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_NAME_CHARS).collect(),
        working_dir: working_dir.into(),
        created: log.get(0)?.created,
        updated: log.get(last)?.created,
        ..Session::default()
    };
    let origin = format!("{id} {} {}", log.count(), session.updated);
    Ok(Some((origin, Staged::new(Outline { session, ..Outline::default() }, log)?)))
}

/// The line may be a whole export, so nothing else of it is kept.
fn type_of_first_row(input: &mut Input) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Row {
        r#type: String,
    }
    let Some((offset, b'{')) = input.first_byte()? else { return Ok(None) };
    Ok(serde_json::from_reader(input.line_at(offset)?).ok().map(|row: Row| row.r#type))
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

/// Without its signature, so that any model accepts the history.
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
