//! A file of `~/.pi/agent/sessions`: a head, and rows that form a tree.

use brant_sdk::chat::{Part, Role};
use serde_json::Value;

use super::{Transcript, branch, call, entry, image, output, parts, push, reasoning, string, summary, text};

pub fn read(rows: &[Value]) -> Transcript {
    // Its first format is a plain list.
    let is_tree = rows.iter().any(|row| row.get("parentId").is_some());
    let branch =
        if is_tree { branch(rows, rows.last(), "id", |row| row["parentId"].as_str()) } else { rows.iter().collect() };
    // The last summary stands for all before the first row that it kept.
    let compaction = branch.iter().rfind(|row| row["type"] == "compaction" && row["firstKeptEntryId"].is_string());
    let mut entries = Vec::new();
    for row in &branch {
        if let Some(compaction) = compaction.filter(|it| it["firstKeptEntryId"] == row["id"]) {
            push(&mut entries, summary(row, parts(&compaction["summary"], part)));
        }
        if let Some((role, parts)) = message(&row["message"]) {
            push(&mut entries, entry(row, role, parts));
        }
    }
    let title = rows.iter().rfind(|row| row["type"] == "session_info").and_then(|row| row["name"].as_str());
    Transcript {
        id: string(&rows[0]["id"]),
        title: title.map(Into::into),
        working_dir: string(&rows[0]["cwd"]),
        entries,
    }
}

fn message(message: &Value) -> Option<(Role, Vec<Part>)> {
    let content = parts(&message["content"], part);
    Some(match message["role"].as_str()? {
        "user" => (Role::User, content),
        "assistant" => (Role::Assistant, content),
        "toolResult" => (Role::User, vec![output(&message["toolCallId"], content, message["isError"] == true)]),
        "bashExecution" if message["excludeFromContext"] != true => {
            let ran = format!("$ {}\n{}", string(&message["command"]), string(&message["output"]));
            (Role::User, vec![Part::text(ran)])
        }
        _ => return None,
    })
}

fn part(block: &Value) -> Option<Part> {
    match block["type"].as_str()? {
        "text" => text(&block["text"]),
        "thinking" => reasoning(&block["thinking"]),
        "image" => Some(image(block["data"].as_str()?, block["mimeType"].as_str()?)),
        "toolCall" => Some(call(&block["id"], &block["name"], block["arguments"].to_string())),
        _ => None,
    }
}
