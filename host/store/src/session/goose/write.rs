//! From our types to goose's JSON.

use brant_sdk::chat::{Part, ToolCall, ToolOutput};
use serde_json::{Value, json};

use super::Brief;
use crate::entry::{Entry, Note};
use crate::session::store::Outline;
use brant_config::goose::EXTENSIONS_STATE;

/// A Session without its conversation. What goose's shapes have no place for is under keys named `native`.
pub fn outline_json(Outline { session, state, plugins }: &Outline) -> Value {
    let mut value = json!(Brief::from(session));
    value["extension_data"] = json!(state);
    if let Some(extensions) = &session.extensions {
        value["extension_data"][EXTENSIONS_STATE] = json!({"extensions": extensions});
    }
    value["native"] = json!({"version": 1, "plugins": plugins, "usage": session.usage, "other": session.other});
    value
}

/// An item of `native.notes`, which stands `before` the message with that index.
pub fn note_json(Entry { id, created, message, .. }: &Entry, note: Note, before: usize) -> Value {
    json!({"before": before, "kind": note, "id": id, "created": created, "message": message})
}

/// An item of `conversation`.
pub fn full_message(entry: &Entry, in_context: bool) -> Value {
    let mut value = message_json(entry);
    value["content"] = entry.message.parts.iter().filter_map(full_block).collect();
    value["metadata"]["agentVisible"] = json!(in_context && entry.model_sees() && !entry.meta.replaces_output);
    value["native"] = json!({"created": entry.created, "meta": entry.meta});
    value
}

fn full_block(part: &Part) -> Option<Value> {
    let mut value = block(part)?;
    let mut native = serde_json::Map::new();
    let opaque = match part {
        Part::Text(text) | Part::Reasoning(text) => text.opaque.as_ref(),
        Part::ToolCall(call) => {
            native.insert("name".into(), json!(call.name));
            // The model's own spelling is part of the prompt that a vendor has cached.
            if value.pointer("/toolCall/value/arguments").map(Value::to_string).as_ref() != Some(&call.arguments) {
                native.insert("arguments".into(), json!(call.arguments));
            }
            call.opaque.as_ref()
        }
        Part::ToolOutput(output) => {
            native.insert("name".into(), json!(output.name));
            None
        }
        _ => None,
    };
    native.extend(opaque.map(|opaque| ("opaque".into(), opaque.clone())));
    if !native.is_empty() {
        value["native"] = native.into();
    }
    Some(value)
}

/// An entry as a Message: `{id, role, created, content, metadata}`.
pub fn message_json(entry: &Entry) -> Value {
    json!({
        "id": entry.id,
        "role": entry.message.role,
        "created": entry.created.as_second(),
        "content": entry.message.parts.iter().filter_map(block).collect::<Vec<_>>(),
        "metadata": metadata(entry),
    })
}

fn metadata(entry: &Entry) -> Value {
    let mut metadata = json!({"userVisible": entry.user_sees(), "agentVisible": entry.model_sees()});
    if entry.meta.turn_context {
        metadata["turnContext"] = true.into();
    }
    if let Some(origin) = &entry.meta.origin {
        metadata["inference"] = json!({"provider": origin.provider, "requestedModel": origin.model});
    }
    if let Some(usage) = entry.meta.usage {
        metadata["usage"] = json!({
            "inputTokens": usage.input_tokens,
            "outputTokens": usage.output_tokens,
            "totalTokens": usage.total_tokens(),
            "cacheReadTokens": usage.cache_read_tokens,
            "cacheWriteTokens": usage.cache_write_tokens,
            "cost": usage.cost_usd,
        });
    }
    metadata
}

fn block(part: &Part) -> Option<Value> {
    Some(match part {
        Part::Text(text) => json!({"type": "text", "text": text.text}),
        Part::Reasoning(text) => json!({"type": "thinking", "thinking": text.text, "signature": ""}),
        Part::Image(media) => json!({"type": "image", "data": media.data, "mimeType": media.mime_type}),
        Part::Document(media) => {
            json!({"type": "document", "data": media.data, "mimeType": media.mime_type, "name": media.name})
        }
        Part::ToolCall(call) => json!({"type": "toolRequest", "id": call.id, "toolCall": tool_call(call)}),
        Part::ToolOutput(output) => json!({"type": "toolResponse", "id": output.id, "toolResult": tool_result(output)}),
        _ => return None,
    })
}

fn tool_call(call: &ToolCall) -> Value {
    match serde_json::from_str::<Value>(if call.arguments.trim().is_empty() { "{}" } else { &call.arguments }) {
        Ok(arguments) => json!({"status": "success", "value": {"name": call.name, "arguments": arguments}}),
        Err(error) => {
            json!({"status": "error", "error": format!("the arguments of `{}` are not JSON: {error}", call.name)})
        }
    }
}

fn tool_result(output: &ToolOutput) -> Value {
    let mut value = json!({"content": output.content, "isError": output.is_error});
    if let Some(structured) = &output.structured {
        value["structuredContent"] = structured.clone();
    }
    json!({"status": "success", "value": value})
}
