//! The `openai` plugin and the HTTP service beneath it.

mod files;
pub mod network;
mod reasoning;
mod streams;

use serde_json::{Value, json};

use crate::support::server::Response;

/// The flags for a model that is served through Responses.
const RESPONSES: &[&str] = &["--model", "gpt-5"];

/// A Responses stream that finishes these items, as sparse as llama.cpp's.
fn items(items: &[Value]) -> Response {
    let done = items.iter().map(|item| json!({"type": "response.output_item.done", "item": item}));
    Response::events(done.chain([json!({"type": "response.completed", "response": {"output": []}})]))
}

fn said(text: &str) -> Value {
    json!({"type": "message", "content": [{"type": "output_text", "text": text}]})
}

fn shell_item(id: &str, command: &str) -> Value {
    json!({"type": "function_call", "call_id": id, "name": "shell", "arguments": json!({"command": command}).to_string()})
}
