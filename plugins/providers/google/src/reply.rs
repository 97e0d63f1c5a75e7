//! Reading a Gemini reply. A part's opaque value holds its `signature`, and for a call the server's `id`.

use brant_sdk::adapt::{Draft, list, text};
use brant_sdk::chat::{Part, ToolCall, Usage};
use brant_sdk::http::{Response, failure};
use brant_sdk::provider::{ChatReply, Finish, Stream};
use brant_sdk::sse::{self, JsonEvent};
use brant_sdk::{Error, Result};
use serde_json::{Map, Value, json};

/// Limit: pauses in one reply from Gemini. Past it: the reply counts as cut by the limit on output.
const MAX_CONTINUATIONS: usize = 20;

/// The server may pause a long reply, and give a token to go on with. `send` makes the request, with that token.
pub fn read(send: impl Fn(Option<&str>) -> Result<Response>, stream: &mut Stream<'_>) -> Result<ChatReply> {
    let mut draft = Draft::new(stream);
    let mut continuation = None;
    let mut output_tokens_in_all = 0;
    for _ in 0..=MAX_CONTINUATIONS {
        draft.finish = None;
        draft.usage.output_tokens = 0;
        let mut is_paused = false;
        sse::read_json(send(continuation.take().as_deref())?, |(JsonEvent::Data(chunk) | JsonEvent::Whole(chunk))| {
            take_chunk(&mut draft, &chunk)?;
            let candidate = &chunk["candidates"][0];
            is_paused |= candidate["finishReason"] == "CONTINUATION";
            if let Some(token) = candidate["continuationToken"].as_str() {
                continuation = Some(token.to_owned());
            }
            Ok(draft.finish.is_some())
        })?;
        output_tokens_in_all = draft.usage.output_tokens.saturating_add(output_tokens_in_all);
        if !is_paused || continuation.is_none() {
            break;
        }
    }
    draft.usage.output_tokens = output_tokens_in_all;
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
