//! A file of `~/.codex/sessions`. Its `response_item` rows are the conversation; the others repeat it for the screen.

use brant_sdk::Result;
use brant_sdk::chat::{Part, Role};
use serde_json::{Value, json};

use super::{Log, Rows, Transcript, call, entry, image, output, parts, reasoning, string, summary, text};

/// How the texts start that Codex sends in the user's name. A session here has its own.
const INJECTED: [&str; 3] = ["<environment_context>", "<user_instructions>", "# AGENTS.md instructions"];

pub fn read(rows: &mut Rows<'_>, log: &mut Log) -> Result<Transcript> {
    for index in 0..rows.count() {
        let row = &rows.get(index)?;
        let payload = &row["payload"];
        if row["type"] == "compacted" {
            // Where the summary is encrypted there is no text, and the whole history stays.
            log.push(summary(row, parts(&payload["message"], part)))?;
        } else if row["type"] == "response_item"
            && let Some((role, parts)) = item(payload)
        {
            log.push(entry(row, role, parts))?;
        }
    }
    let head = &rows.get(0)?["payload"];
    Ok(Transcript { id: string(&head["id"]), title: None, working_dir: string(&head["cwd"]) })
}

fn item(item: &Value) -> Option<(Role, Vec<Part>)> {
    let calling = |arguments| (Role::Assistant, vec![call(&item["call_id"], &item["name"], arguments)]);
    Some(match item["type"].as_str()? {
        "message" if item["role"] == "user" => (Role::User, parts(&item["content"], users_part)),
        "message" if item["role"] == "assistant" => (Role::Assistant, parts(&item["content"], part)),
        "reasoning" => (Role::Assistant, parts(&item["summary"], part)),
        "function_call" => calling(string(&item["arguments"])),
        "custom_tool_call" => calling(json!({"input": item["input"]}).to_string()),
        "function_call_output" | "custom_tool_call_output" => {
            (Role::User, vec![output(&item["call_id"], parts(&item["output"], part), false)])
        }
        _ => return None,
    })
}

fn users_part(block: &Value) -> Option<Part> {
    let text = block["text"].as_str().unwrap_or_default();
    if INJECTED.iter().any(|start| text.starts_with(start)) { None } else { part(block) }
}

fn part(block: &Value) -> Option<Part> {
    match block["type"].as_str()? {
        "input_text" | "output_text" => text(&block["text"]),
        "summary_text" => reasoning(&block["text"]),
        "input_image" => {
            let (mime_type, data) = block["image_url"].as_str()?.strip_prefix("data:")?.split_once(";base64,")?;
            Some(image(data, mime_type))
        }
        _ => None,
    }
}
