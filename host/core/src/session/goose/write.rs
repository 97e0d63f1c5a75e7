//! From our types to goose's JSON.

use brant_sdk::chat::{Part, ToolCall, ToolOutput};
use serde_json::{Value, json};

use crate::entry::Entry;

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
