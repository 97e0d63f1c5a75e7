//! Reading a reply. Kinds of events and blocks that are not known here are skipped, as the format asks.

use brant_sdk::adapt::{Draft, text};
use brant_sdk::chat::{Part, ToolCall};
use brant_sdk::http::{Response, failure};
use brant_sdk::provider::{ChatReply, Finish, Stream};
use brant_sdk::sse::{self, JsonEvent};
use brant_sdk::{Error, Result};
use serde_json::Value;

/// Reads a reply, streamed or whole, passing on the pieces. A failed status or a cut stream is the right error.
pub fn read_reply(response: Response, stream: &mut Stream<'_>) -> Result<ChatReply> {
    let mut draft = Draft::new(stream);
    sse::read_json(response, |event| {
        match event {
            JsonEvent::Data(event) => take_event(&mut draft, &event)?,
            JsonEvent::Whole(message) if message["content"].is_array() => take_message(&mut draft, &message)?,
            JsonEvent::Whole(other) => return Err(failure(None, &other.to_string())),
        }
        Ok(draft.finish.is_some())
    })?;
    // The format leaves cached tokens out of its count of the input.
    let usage = &mut draft.usage;
    usage.input_tokens =
        usage.input_tokens.saturating_add(usage.cache_read_tokens).saturating_add(usage.cache_write_tokens);
    Ok(draft.into_reply())
}

fn has_call(draft: &Draft<'_, '_>) -> bool {
    draft.parts().iter().any(|(_, part)| matches!(part, Part::ToolCall(_)))
}

fn take_event(draft: &mut Draft<'_, '_>, event: &Value) -> Result<()> {
    let index = event["index"].as_u64().unwrap_or_default();
    let delta = &event["delta"];
    match text(&event["type"]) {
        "message_start" => take_message(draft, &event["message"]),
        "content_block_start" => take_block(draft, index, &event["content_block"]),
        "content_block_delta" => match text(&delta["type"]) {
            "text_delta" => draft.text(index, text(&delta["text"])).map(drop),
            "thinking_delta" => draft.reasoning(index, text(&delta["thinking"])).map(drop),
            "signature_delta" => draft.sign(index, "signature", text(&delta["signature"])),
            "input_json_delta" => draft.arguments(index, text(&delta["partial_json"])),
            _ => Ok(()),
        },
        "message_delta" if delta["stop_reason"] == "tool_use" && !has_call(draft) => {
            Err(Error::transient("the reply stopped for a tool call, but held none"))
        }
        "message_delta" => {
            take_end(draft, &delta["stop_reason"], &event["usage"]);
            Ok(())
        }
        "message_stop" => {
            draft.finish.get_or_insert_default();
            Ok(())
        }
        _ if !event["error"].is_null() => Err(failure(None, &event.to_string())),
        _ => Ok(()),
    }
}

fn take_message(draft: &mut Draft<'_, '_>, message: &Value) -> Result<()> {
    for (index, block) in (0..).zip(message["content"].as_array().into_iter().flatten()) {
        take_block(draft, index, block)?;
    }
    take_end(draft, &message["stop_reason"], &message["usage"]);
    Ok(())
}

fn take_block(draft: &mut Draft<'_, '_>, index: u64, block: &Value) -> Result<()> {
    match text(&block["type"]) {
        "text" => draft.text(index, text(&block["text"])).map(drop),
        "thinking" => {
            draft.reasoning(index, text(&block["thinking"]))?;
            draft.sign(index, "signature", text(&block["signature"]))
        }
        "redacted_thinking" => draft.sign(index, "redacted", text(&block["data"])),
        "tool_use" => {
            let is_whole = block["input"].as_object().is_some_and(|input| !input.is_empty());
            let arguments = if is_whole { block["input"].to_string() } else { String::new() };
            let id = text(&block["id"]).into();
            let name = text(&block["name"]).into();
            draft.call(index, ToolCall { id, name, arguments, opaque: None })
        }
        _ => Ok(()),
    }
}

/// Counts are running totals, and an event may leave out those that have not changed.
fn take_end(draft: &mut Draft<'_, '_>, reason: &Value, usage: &Value) {
    for (key, total) in [
        ("input_tokens", &mut draft.usage.input_tokens),
        ("output_tokens", &mut draft.usage.output_tokens),
        ("cache_read_input_tokens", &mut draft.usage.cache_read_tokens),
        ("cache_creation_input_tokens", &mut draft.usage.cache_write_tokens),
    ] {
        *total = usage[key].as_u64().filter(|count| *count > 0).unwrap_or(*total);
    }
    draft.finish = match text(reason) {
        "" => draft.finish,
        "max_tokens" | "model_context_window_exceeded" => Some(Finish::Length),
        "refusal" => Some(Finish::Refusal),
        _ => Some(Finish::Stop),
    };
}
