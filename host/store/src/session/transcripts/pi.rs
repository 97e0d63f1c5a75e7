//! A file of `~/.pi/agent/sessions`: a head, and rows that form a tree.

use std::collections::HashMap;

use brant_sdk::Result;
use brant_sdk::chat::{Part, Role};
use serde_json::Value;

use super::{Link, Log, Rows, Transcript, branch, call, entry, image, output, parts, reasoning, string, summary, text};

pub fn read(rows: &mut Rows<'_>, log: &mut Log) -> Result<Transcript> {
    let mut links = Vec::new();
    // Its first format is a plain list.
    let mut is_tree = false;
    let mut title = None;
    let mut compactions = HashMap::new();
    for index in 0..rows.count() {
        let row = rows.get(index)?;
        links.push(Link::new(&row["id"], row["parentId"].as_str()));
        is_tree |= row.get("parentId").is_some();
        if row["type"] == "session_info" {
            title = row["name"].as_str().map(Into::into);
        } else if row["type"] == "compaction" && row["firstKeptEntryId"].is_string() {
            compactions.insert(index, row);
        }
    }
    let branch = if is_tree { branch(&links, links.len().checked_sub(1)) } else { (0..links.len()).collect() };
    // The last summary stands for all before the first row that it kept.
    let compaction = branch.iter().rev().find_map(|index| compactions.get(index));
    for index in branch {
        let row = &rows.get(index)?;
        if let Some(compaction) = compaction.filter(|it| it["firstKeptEntryId"] == row["id"]) {
            log.push(summary(row, parts(&compaction["summary"], part)))?;
        }
        if let Some((role, parts)) = message(&row["message"]) {
            log.push(entry(row, role, parts))?;
        }
    }
    let head = rows.get(0)?;
    Ok(Transcript { id: string(&head["id"]), title, working_dir: string(&head["cwd"]) })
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
