//! Reading a Gemini reply. A part's opaque value holds its `signature`, and for a call the server's `id`.

use brant_sdk::adapt::{Draft, list, text};
use brant_sdk::chat::{Part, ToolCall, Usage};
use brant_sdk::http::{Response, failure};
use brant_sdk::provider::{ChatReply, Finish, Stream};
use brant_sdk::sse::{self, JsonEvent};
use brant_sdk::{Error, Result};
use serde_json::{Map, Value, json};

pub fn read(response: Response, stream: &mut Stream<'_>) -> Result<ChatReply> {
    let mut draft = Draft::new(stream);
    sse::read_json(response, |(JsonEvent::Data(chunk) | JsonEvent::Whole(chunk))| {
        take_chunk(&mut draft, &chunk)?;
        Ok(draft.finish.is_some())
    })?;
    Ok(draft.into_reply())
}

fn take_chunk(draft: &mut Draft<'_, '_>, chunk: &Value) -> Result<()> {
    if !chunk["error"].is_null() {
        return Err(failure(None, &chunk.to_string()));
    }
    let candidate = &chunk["candidates"][0];
    for part in list(&candidate["content"]["parts"]) {
        take_part(draft, part)?;
    }
    draft.usage = usage(&chunk["usageMetadata"]).unwrap_or(draft.usage);
    draft.finish = match text(&candidate["finishReason"]) {
        _ if chunk["promptFeedback"]["blockReason"].is_string() => Some(Finish::Refusal),
        "" | "FINISH_REASON_UNSPECIFIED" => draft.finish,
        reason => Some(finish(reason, text(&candidate["finishMessage"]))?),
    };
    Ok(())
}

fn take_part(draft: &mut Draft<'_, '_>, part: &Value) -> Result<()> {
    let (call, signature) = (&part["functionCall"], text(&part["thoughtSignature"]));
    let next = draft.parts().len() as u64;
    if call.is_object() {
        let own = [("signature", signature), ("id", text(&call["id"]))].into_iter();
        let own: Map<_, _> =
            own.filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key.into(), value.into())).collect();
        let arguments = if call["args"].is_object() { call["args"].to_string() } else { "{}".into() };
        let (id, name, opaque) =
            (text(&call["id"]).into(), text(&call["name"]).into(), (!own.is_empty()).then(|| own.into()));
        return draft.call(next, ToolCall { id, name, arguments, opaque });
    }
    let (words, is_thought) = (text(&part["text"]), part["thought"] == true);
    if words.is_empty() && signature.is_empty() {
        return Ok(());
    }
    // A part streams as many chunks, of which one has its signature. A second signature means a second part.
    let block = match (draft.parts().last(), is_thought) {
        (Some((last, Part::Text(open))), false) | (Some((last, Part::Reasoning(open))), true)
            if open.opaque.is_none() || signature.is_empty() =>
        {
            *last
        }
        _ => next,
    };
    let open = if is_thought { draft.reasoning(block, words)? } else { draft.text(block, words)? };
    if !signature.is_empty() {
        open.opaque = Some(json!({"signature": signature}));
    }
    Ok(())
}

fn finish(reason: &str, detail: &str) -> Result<Finish> {
    let words = format!("the server broke off its reply ({reason}) {detail}");
    match reason {
        "STOP" => Ok(Finish::Stop),
        "MAX_TOKENS" | "CONTINUATION" => Ok(Finish::Length),
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER" => {
            Err(Error::transient(words.trim()))
        }
        "MISSING_THOUGHT_SIGNATURE" | "TOO_MANY_TOOL_CALLS" => Err(Error::invalid(words.trim())),
        // The rest, and most that get added, are filters.
        _ => Ok(Finish::Refusal),
    }
}

fn usage(usage: &Value) -> Option<Usage> {
    let count = |key: &str| usage[key].as_u64().unwrap_or_default();
    Some(Usage {
        input_tokens: usage["promptTokenCount"].as_u64()?,
        output_tokens: count("candidatesTokenCount").saturating_add(count("thoughtsTokenCount")),
        cache_read_tokens: count("cachedContentTokenCount"),
        ..Usage::default()
    })
}
