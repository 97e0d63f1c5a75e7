//! Reading the events of ConverseStream.

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_sdk::adapt::{Draft, text};
use brant_sdk::chat::{ToolCall, Usage};
use brant_sdk::http::{self, Response};
use brant_sdk::provider::{ChatReply, Finish, Stream};
use brant_sdk::{Context, Error, ErrorKind, Result};
use serde_json::{Value, json};

use crate::frames::Frame;

/// Limit: a whole reply from Bedrock, in bytes. Past it: the request fails.
const MAX_REPLY_BYTES: usize = 256 << 20;

pub fn read(mut response: Response, stream: &mut Stream<'_>) -> Result<ChatReply> {
    let (mut draft, mut bytes) = (Draft::new(stream), 0);
    // Encrypted reasoning comes as bytes, whose pieces cannot be joined as base64.
    let mut redacted = Vec::new();
    loop {
        let frame = match Frame::read(&mut response) {
            Ok(Some(frame)) => frame,
            Err(error) if draft.finish.is_none() || error.kind != ErrorKind::Transient => return Err(error),
            _ if draft.finish.is_none() => return Err(Error::transient("the reply ended before it was complete")),
            _ => return Ok(draft.into_reply()),
        };
        bytes += frame.payload.len();
        if bytes > MAX_REPLY_BYTES {
            return Err(Error::other(format_args!("the server's reply is over {} MB", MAX_REPLY_BYTES >> 20)));
        }
        if frame.header(":message-type") != "event" {
            return Err(exception(&frame));
        }
        take_event(&mut draft, &mut redacted, frame.header(":event-type"), &http::parse(&frame.payload)?)?;
    }
}

fn take_event(draft: &mut Draft<'_, '_>, redacted: &mut Vec<u8>, kind: &str, event: &Value) -> Result<()> {
    let block = event["contentBlockIndex"].as_u64().unwrap_or_default();
    let (call, delta) = (&event["start"]["toolUse"], &event["delta"]);
    let thought = &delta["reasoningContent"];
    match kind {
        "contentBlockStart" if call.is_object() => {
            let (id, name) = (text(&call["toolUseId"]).into(), text(&call["name"]).into());
            draft.call(block, ToolCall { id, name, ..ToolCall::default() })?;
        }
        "contentBlockDelta" => {
            if let Some(more) = delta["text"].as_str() {
                draft.text(block, more)?;
            } else if let Some(more) = delta["toolUse"]["input"].as_str() {
                draft.arguments(block, more)?;
            } else if let Some(more) = thought["text"].as_str() {
                draft.reasoning(block, more)?;
            } else if let Some(more) = thought["signature"].as_str() {
                draft.sign(block, "signature", more)?;
            } else if let Some(more) = thought["redactedContent"].as_str() {
                BASE64_STANDARD.decode_vec(more, redacted).context("cannot read the model's encrypted reasoning")?;
                draft.reasoning(block, "")?;
            }
        }
        "contentBlockStop" if !redacted.is_empty() => {
            draft.sign(block, "redacted", &BASE64_STANDARD.encode(std::mem::take(redacted)))?;
        }
        "messageStop" => draft.finish = Some(finish(text(&event["stopReason"]))?),
        "metadata" => draft.usage = usage(&event["usage"]),
        _ => {}
    }
    Ok(())
}

fn finish(reason: &str) -> Result<Finish> {
    match reason {
        "max_tokens" | "model_context_window_exceeded" => Ok(Finish::Length),
        "guardrail_intervened" | "content_filtered" | "refusal" => Ok(Finish::Refusal),
        "malformed_model_output" | "malformed_tool_use" => {
            Err(Error::transient(format_args!("the model wrote a reply that the server cannot read ({reason})")))
        }
        _ => Ok(Finish::Stop),
    }
}

/// `inputTokens` leaves out what was cached.
fn usage(usage: &Value) -> Usage {
    let [fresh, output_tokens, cache_read_tokens, cache_write_tokens] =
        ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"]
            .map(|key| usage[key].as_u64().unwrap_or_default());
    let input_tokens = fresh.saturating_add(cache_read_tokens).saturating_add(cache_write_tokens);
    Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd: None }
}

/// The kind of a fault in mid-stream is in a header, and its words are in the payload or in another header.
fn exception(frame: &Frame) -> Error {
    let payload: Value = serde_json::from_str(&frame.payload).unwrap_or_default();
    let kind = [frame.header(":exception-type"), frame.header(":error-code")].concat();
    let words = [text(&payload["message"]), text(&payload["Message"]), frame.header(":error-message")].concat();
    http::failure(None, &json!({"message": format!("{kind}: {words}")}).to_string())
}
