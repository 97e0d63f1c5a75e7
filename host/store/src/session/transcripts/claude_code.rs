//! A file of `~/.claude/projects`. Its rows form a tree, and a reply has a row for each block.

use std::collections::HashSet;

use brant_sdk::chat::{Part, Role};
use serde_json::Value;

use super::{Transcript, branch, call, entry, image, output, parts, push, reasoning, string, summary, text};
use crate::entry::Audience;

pub fn read(rows: &[Value]) -> Transcript {
    let is_message = |row: &&Value| (row["type"] == "user" || row["type"] == "assistant") && row["uuid"].is_string();
    let messages = || rows.iter().filter(is_message);
    // A subagent's own file has side chains alone.
    let last = messages().rfind(|row| row["isSidechain"] != true).or_else(|| messages().next_back());
    // A compaction has no parent, and names the row before it apart.
    let branch = branch(rows, last, "uuid", |row| row["parentUuid"].as_str().or(row["logicalParentUuid"].as_str()));
    let mut kept: HashSet<_> = branch.iter().filter_map(|row| row["uuid"].as_str()).collect();
    let replies: HashSet<_> = branch.iter().filter_map(|row| row["message"]["id"].as_str()).collect();

    let mut entries = Vec::new();
    for row in messages() {
        let message = &row["message"];
        let id = row["uuid"].as_str().unwrap_or_default();
        // Calls that ran side by side, and their results, hang beside the branch.
        let is_of_reply = message["id"].as_str().is_some_and(|id| replies.contains(id));
        let is_result = message["content"][0]["type"] == "tool_result"
            && row["parentUuid"].as_str().is_some_and(|parent| kept.contains(parent));
        if !(kept.contains(id) || is_of_reply || is_result) || row["isApiErrorMessage"] == true {
            continue;
        }
        kept.insert(id);
        let parts = parts(&message["content"], part);
        if row["isCompactSummary"] == true {
            push(&mut entries, summary(row, parts));
            continue;
        }
        let mut entry = entry(row, if row["type"] == "user" { Role::User } else { Role::Assistant }, parts);
        if row["isMeta"] == true {
            entry.meta.audience = Audience::Model;
        }
        push(&mut entries, entry);
    }
    let first = |key: &str| messages().find_map(|row| row[key].as_str()).unwrap_or_default().to_owned();
    let title = rows.iter().rfind(|row| row["customTitle"].is_string()).map(|row| string(&row["customTitle"]));
    Transcript { id: first("uuid"), title, working_dir: first("cwd"), entries }
}

fn part(block: &Value) -> Option<Part> {
    match block["type"].as_str()? {
        "text" => text(&block["text"]),
        "thinking" => reasoning(&block["thinking"]),
        "image" => Some(image(block["source"]["data"].as_str()?, block["source"]["media_type"].as_str()?)),
        "tool_use" => Some(call(&block["id"], &block["name"], block["input"].to_string())),
        "tool_result" => Some(output(&block["tool_use_id"], parts(&block["content"], part), block["is_error"] == true)),
        _ => None,
    }
}
