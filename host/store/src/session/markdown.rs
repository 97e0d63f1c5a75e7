//! A session for people to read.

use brant_sdk::chat::{Message, Part, Role, ToolCall};
use brant_sdk::{Content, Result};
use serde_json::Value;

use super::Export;
use crate::attachment;
use crate::entry::{Audit, Ending, Entry, Note};
use crate::history::{Call, Item, Reader, without_colours};

/// Gives `write` what the user saw of a session, and each of the gate's verdicts, as Markdown, a section at a time.
pub fn markdown(export: &Export<'_>, write: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
    let mut whole = Reader::default();
    let mut count = 0;
    export.read_back(|entry| {
        whole.read(entry);
        count += usize::from(entry.user_sees() || is_action(entry));
        Ok(())
    })?;
    let name = export.field("name");
    write(&format!("# Session Export: {}\n\n*Total messages: {count}*\n", line(name.as_str().unwrap_or_default())))?;
    let taken_back = whole.taken_back();
    let mut reader = Reader::default();
    export.read_back(|entry| {
        let mut blocks = Vec::from_iter(reader.read(entry).iter().map(item));
        if let Some(remark) = taken_back.remark(reader.turn()).filter(|_| entry.starts_turn()) {
            blocks.insert(0, format!("*{remark}*"));
        }
        if is_action(entry) {
            blocks.push(format!("#### Action:\n{}", fenced("", &entry.message.text())));
        }
        blocks.extend(entry.meta.audit.as_ref().map(verdict));
        if blocks.is_empty() { Ok(()) } else { write(&format!("\n---\n\n{}\n", blocks.join("\n\n"))) }
    })
}

/// Whether it is the verdict on something that a plugin did by itself.
fn is_action(entry: &Entry) -> bool {
    entry.meta.audit.is_some() && !entry.user_sees()
}

fn verdict(audit: &Audit) -> String {
    let verdict = if audit.allowed { "Allowed" } else { "Refused" };
    format!("**{verdict}** by {}: {}", span(&audit.by), span(&audit.rule))
}

fn item(item: &Item<'_>) -> String {
    match item {
        Item::Message(message) if message.role == Role::User => format!("### User:\n{}", parts(message)),
        Item::Message(message) => format!("### Assistant:\n{}", parts(message)),
        Item::Call(call) => response(call),
        Item::Rewind(text, _) => format!("#### Rewind:\n{}", fenced("", text)),
        Item::Note(note, message) => {
            let heading = match note {
                Note::Thought => return format!("### Assistant:\n{}", parts(message)),
                Note::Command => "Command",
                Note::Answer => "Answer",
                Note::Warning => "Warning",
                Note::Error => "Error",
                Note::Stop | Note::Restart | Note::Notice => "Note",
            };
            format!("#### {heading}:\n{}", fenced("", &message.text()))
        }
    }
}

fn parts(message: &Message) -> String {
    let block = |part: &Part| match part {
        Part::Text(text) => match attachment::read(&text.text).filter(|_| message.role == Role::User) {
            Some(attached) => format!("**Attached:** {}\n{}", span(&attached.name), fenced("", &attached.text)),
            None => text.text.clone(),
        },
        Part::Reasoning(text) if !text.text.is_empty() => {
            format!("**Thinking:**\n> {}", text.text.replace('\n', "\n> "))
        }
        Part::ToolCall(call) => request(call),
        Part::Image(_) => left_out("image"),
        Part::Document(_) => left_out("document"),
        _ => String::new(),
    };
    message.parts.iter().map(block).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn request(call: &ToolCall) -> String {
    let written = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
    let arguments: Value = serde_json::from_str(written).unwrap_or_else(|_| written.into());
    format!("#### Tool Call: {}\n{}", span(&call.name), fenced("json", &format!("{arguments:#}")))
}

fn response(Call { output, ending, .. }: &Call<'_>) -> String {
    let how = if *ending == Ending::Done { String::new() } else { format!(" ({})", ending.label().to_lowercase()) };
    let block = |content: &Content| match content {
        Content::Text { text, .. } => fenced("", &without_colours(text)),
        Content::Resource { resource } => fenced("", resource.text.as_ref().unwrap_or(&resource.uri)),
        Content::ResourceLink(link) => fenced("", &link.uri),
        Content::Image { .. } => left_out("image"),
        Content::Audio { .. } => left_out("audio"),
        _ => left_out("content"),
    };
    format!("#### Tool Response{how}:\n{}", Vec::from_iter(output.content.iter().map(block)).join("\n\n"))
}

fn left_out(kind: &str) -> String {
    format!("*({kind} left out)*")
}

/// Code within a line, which nothing in `text` can close.
fn span(text: &str) -> String {
    format!("`{}`", line(text).replace('`', "'"))
}

/// A code block that nothing in `body` can close.
pub fn fenced(language: &str, body: &str) -> String {
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", body.trim_end_matches('\n'))
}

fn line(text: &str) -> String {
    text.replace(['\r', '\n'], " ")
}
