//! Reading a reply: one JSON object to a line.

use std::io::{BufRead, Read};

use brant_sdk::adapt::{Draft, list, text};
use brant_sdk::chat::ToolCall;
use brant_sdk::http::{self, Response};
use brant_sdk::provider::{ChatReply, Finish, Stream};
use brant_sdk::{Error, Result};
use serde_json::Value;

/// Limit: a whole reply from Ollama, in bytes. Past it: the request fails.
const MAX_REPLY_BYTES: u64 = 256 << 20;

pub fn read(response: Response, stream: &mut Stream<'_>) -> Result<ChatReply> {
    let (mut body, mut draft) = (response.success()?.take(MAX_REPLY_BYTES), Draft::new(stream));
    while draft.finish.is_none() {
        let mut line = Vec::new();
        let ended = body.read_until(b'\n', &mut line)? == 0;
        match String::from_utf8_lossy(&line).trim() {
            _ if body.limit() == 0 => {
                return Err(Error::other(format_args!("the server's reply is over {} MB", MAX_REPLY_BYTES >> 20)));
            }
            _ if ended => return Err(Error::transient("the reply ended before it was complete")),
            "" => {}
            line => take_chunk(&mut draft, &http::parse(line)?)?,
        }
    }
    body.into_inner().finish();
    Ok(draft.into_reply())
}

fn take_chunk(draft: &mut Draft<'_, '_>, chunk: &Value) -> Result<()> {
    if !chunk["error"].is_null() {
        return Err(http::failure(None, &chunk.to_string()));
    }
    let message = &chunk["message"];
    let (thinking, content) = (text(&message["thinking"]), text(&message["content"]));
    if !thinking.is_empty() {
        draft.reasoning(0, thinking)?;
    }
    if !content.is_empty() {
        draft.text(0, content)?;
    }
    for call in list(&message["tool_calls"]) {
        let (id, function) = (text(&call["id"]).into(), &call["function"]);
        let arguments = if function["arguments"].is_object() { function["arguments"].to_string() } else { "{}".into() };
        draft.call(0, ToolCall { id, name: text(&function["name"]).into(), arguments, opaque: None })?;
    }
    if chunk["done"] == true {
        draft.finish = Some(if chunk["done_reason"] == "length" { Finish::Length } else { Finish::Stop });
        draft.usage.input_tokens = chunk["prompt_eval_count"].as_u64().unwrap_or_default();
        draft.usage.output_tokens = chunk["eval_count"].as_u64().unwrap_or_default();
    }
    Ok(())
}
