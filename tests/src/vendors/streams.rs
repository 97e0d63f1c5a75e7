//! One reply, as each vendor streams it. Everything that can come in pieces does.

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Reply {
    pub thinks: bool,
    pub text: &'static str,
    pub calls: Vec<(&'static str, Value)>,
    /// It stops for lack of room.
    pub is_cut_short: bool,
    /// The whole prompt. 30 of them were read from the cache and 20 written to it; the output is 10.
    pub prompt_tokens: u64,
}

impl Reply {
    pub fn text(text: &'static str) -> Self {
        Self { thinks: false, text, calls: Vec::new(), is_cut_short: false, prompt_tokens: 100 }
    }

    pub fn call(name: &'static str, arguments: Value) -> Self {
        Self { calls: vec![(name, arguments)], ..Self::text("On it.") }
    }

    /// What `Wire::replayed` describes.
    pub fn thoughtful() -> Self {
        let calls = ["one", "two"].map(|word| ("shell", json!({"command": format!("echo {word}")})));
        Self { thinks: true, calls: calls.into(), ..Self::text("On it.") }
    }

    fn thoughts(&self) -> Vec<String> {
        if self.thinks { halves("Let me think.") } else { Vec::new() }
    }

    fn reason(&self, [stop, calls, length]: [&'static str; 3]) -> &'static str {
        match self.calls.is_empty() {
            _ if self.is_cut_short => length,
            true => stop,
            false => calls,
        }
    }
}

fn halves(text: &str) -> Vec<String> {
    <[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2))).map(String::from).into()
}

pub fn data(event: Value) -> Vec<u8> {
    format!("data: {event}\r\n\r\n").into()
}

pub fn named(event: Value) -> Vec<u8> {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()).into()
}

pub fn chat(reply: &Reply) -> Vec<Vec<u8>> {
    let mut deltas: Vec<_> = reply.thoughts().iter().map(|piece| json!({"reasoning_content": piece})).collect();
    deltas.extend(halves(reply.text).iter().map(|piece| json!({"content": piece})));
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        // Kimi's ids, which other vendors refuse.
        let start = json!({"index": index, "id": format!("functions.{name}:{index}"), "function": {"name": name}});
        let pieces = halves(&arguments.to_string()).into_iter();
        let pieces = pieces.map(|piece| json!({"index": index, "function": {"arguments": piece}}));
        deltas.extend([start].into_iter().chain(pieces).map(|call| json!({"tool_calls": [call]})));
    }
    let usage = json!({"prompt_tokens": reply.prompt_tokens, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 30}});
    let end = json!({"choices": [{"delta": {}, "finish_reason": reply.reason(["stop", "tool_calls", "length"])}], "usage": usage});
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain([end]);
    chunks.map(data).chain([b"data: [DONE]\n\n".into()]).collect()
}

pub fn reasoning_item() -> Value {
    let summary = json!([{"type": "summary_text", "text": "Let me think."}]);
    json!({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "c2lnbmVk"})
}

pub fn responses(reply: &Reply) -> Vec<Vec<u8>> {
    let delta = |kind: &str, piece: &String| json!({"type": format!("response.{kind}.delta"), "delta": piece});
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    let mut events: Vec<_> = reply.thoughts().iter().map(|piece| delta("reasoning_summary_text", piece)).collect();
    events.extend(reply.thinks.then(|| done(reasoning_item())));
    events.extend(halves(reply.text).iter().map(|piece| delta("output_text", piece)));
    events.push(done(json!({"type": "message", "content": [{"type": "output_text", "text": reply.text}]})));
    events.extend(reply.calls.iter().enumerate().map(|(index, (name, arguments))| {
        done(json!({"type": "function_call", "call_id": format!("call_{index}"), "name": name, "arguments": arguments.to_string()}))
    }));
    let status = reply.reason(["completed", "completed", "incomplete"]);
    let usage = json!({"input_tokens": reply.prompt_tokens, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 30}});
    events.push(json!({"type": format!("response.{status}"), "response": {"status": status, "usage": usage}}));
    events.into_iter().map(named).collect()
}

pub fn messages(reply: &Reply) -> Vec<Vec<u8>> {
    let deltas = |kind: &str, key: &str, whole: &str| -> Vec<_> {
        halves(whole).iter().map(|piece| json!({"type": kind, key: piece})).collect()
    };
    let mut blocks = Vec::new();
    if reply.thinks {
        let mut pieces = deltas("thinking_delta", "thinking", "Let me think.");
        pieces.push(json!({"type": "signature_delta", "signature": "c2lnbmVk"}));
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), pieces));
        blocks.push((json!({"type": "redacted_thinking", "data": "c2VjcmV0"}), Vec::new()));
    }
    blocks.push((json!({"type": "text", "text": ""}), deltas("text_delta", "text", reply.text)));
    blocks.extend(reply.calls.iter().enumerate().map(|(index, (name, arguments))| {
        let start = json!({"type": "tool_use", "id": format!("toolu_{index}"), "name": name, "input": {}});
        (start, deltas("input_json_delta", "partial_json", &arguments.to_string()))
    }));
    let usage = json!({"input_tokens": reply.prompt_tokens - 50, "output_tokens": 1, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 20});
    let mut events =
        vec![json!({"type": "message_start", "message": {"content": [], "usage": usage}}), json!({"type": "ping"})];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta = json!({"stop_reason": reply.reason(["end_turn", "tool_use", "model_context_window_exceeded"])});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 10}}));
    events.into_iter().chain([json!({"type": "message_stop"})]).map(named).collect()
}

pub fn gemini(reply: &Reply) -> Vec<Vec<u8>> {
    let mut parts: Vec<_> = reply.thoughts().iter().map(|piece| json!({"text": piece, "thought": true})).collect();
    parts.extend(halves(reply.text).iter().map(|piece| json!({"text": piece})));
    parts.extend(reply.thinks.then(|| json!({"text": "", "thoughtSignature": "c2VjcmV0"})));
    parts.extend(reply.calls.iter().enumerate().map(|(index, (name, args))| match index {
        0 => json!({"functionCall": {"name": name, "args": args}, "thoughtSignature": "c2lnbmVk"}),
        _ => json!({"functionCall": {"id": format!("fc_{index}"), "name": name, "args": args}}),
    }));
    let usage = json!({"promptTokenCount": reply.prompt_tokens, "cachedContentTokenCount": 30, "candidatesTokenCount": 6, "thoughtsTokenCount": 4});
    let last =
        json!({"content": {"parts": [{"text": ""}]}, "finishReason": reply.reason(["STOP", "STOP", "MAX_TOKENS"])});
    let chunks = parts.into_iter().map(|part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}));
    chunks.chain([json!({"candidates": [last], "usageMetadata": usage})]).map(data).collect()
}

pub fn converse(reply: &Reply) -> Vec<Vec<u8>> {
    let thought = |content| json!({"reasoningContent": content});
    let mut blocks = Vec::new();
    if reply.thinks {
        let pieces = reply.thoughts().into_iter().map(|piece| json!({"text": piece}));
        blocks.push((None, pieces.chain([json!({"signature": "c2lnbmVk"})]).map(thought).collect()));
        blocks.push((None, ["cw==", "ZWNyZXQ="].map(|piece| thought(json!({"redactedContent": piece}))).to_vec()));
    }
    blocks.push((None, halves(reply.text).iter().map(|piece| json!({"text": piece})).collect()));
    blocks.extend(reply.calls.iter().enumerate().map(|(index, (name, arguments))| {
        let pieces = halves(&arguments.to_string()).iter().map(|piece| json!({"toolUse": {"input": piece}})).collect();
        (Some(json!({"toolUse": {"toolUseId": format!("tooluse_{index}"), "name": name}})), pieces)
    }));
    let mut events = vec![("messageStart", json!({"role": "assistant"}))];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        events.extend(start.map(|start| ("contentBlockStart", json!({"contentBlockIndex": index, "start": start}))));
        events.extend(
            deltas.iter().map(|delta| ("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta}))),
        );
        events.push(("contentBlockStop", json!({"contentBlockIndex": index})));
    }
    let usage = json!({"inputTokens": reply.prompt_tokens - 50, "outputTokens": 10, "cacheReadInputTokens": 30, "cacheWriteInputTokens": 20});
    events.push((
        "messageStop",
        json!({"stopReason": reply.reason(["end_turn", "tool_use", "model_context_window_exceeded"])}),
    ));
    events.push(("metadata", json!({"usage": usage})));
    events.into_iter().map(|(kind, payload)| frame("event", kind, payload)).collect()
}

/// One message of AWS's event stream; `class` is `event` or `exception`.
pub fn frame(class: &str, kind: &str, payload: Value) -> Vec<u8> {
    let header = |name: &str, value: &str| {
        [&[name.len() as u8], name.as_bytes(), &[7], &(value.len() as u16).to_be_bytes(), value.as_bytes()].concat()
    };
    let headers = [header(":message-type", class), header(&format!(":{class}-type"), kind)].concat();
    seal(&headers, payload.to_string().as_bytes())
}

/// Adds a frame's lengths and checksums.
pub fn seal(headers: &[u8], payload: &[u8]) -> Vec<u8> {
    let checked = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths = [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes());
    checked([&checked(lengths.concat())[..], headers, payload].concat())
}

pub fn ollama(reply: &Reply) -> Vec<Vec<u8>> {
    let mut messages: Vec<_> = reply.thoughts().iter().map(|piece| json!({"content": "", "thinking": piece})).collect();
    messages.extend(halves(reply.text).iter().map(|piece| json!({"content": piece})));
    messages.extend(reply.calls.iter().enumerate().map(|(index, (name, arguments))| {
        json!({"tool_calls": [{"id": format!("call_{index}"), "function": {"name": name, "arguments": arguments}}]})
    }));
    let reason = reply.reason(["stop", "stop", "length"]);
    let end = json!({"done": true, "done_reason": reason, "prompt_eval_count": reply.prompt_tokens, "eval_count": 10});
    let lines = messages.into_iter().map(|message| json!({"message": message, "done": false})).chain([end]);
    lines.map(|line| format!("{line}\n").into()).collect()
}
