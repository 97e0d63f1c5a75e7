//! Reading a reply. Compatible servers leave fields out or send them empty, so nothing is required of a chunk.

use serde_json::{Map, Value};

use super::reasoning::Thoughts;
use super::words;
use crate::chat::{Part, ToolCall, Usage};
use crate::http::{Response, failure};
use crate::provider::{ChatEvent, ChatReply, Finish, Stream};
use crate::sse::{self, JsonEvent, Reached};
use crate::{Error, Result};

/// Limit: tool calls in one reply of Chat Completions. Past it: the request fails.
const MAX_CALLS: usize = 1000;
/// Where Gemini's signature rides on a call: from Google, through LiteLLM, and on Databricks.
const CALL_EXTRAS: [&str; 3] = ["extra_content", "provider_specific_fields", "thoughtSignature"];

/// Reads a reply, streamed or whole, passing on the pieces. A failed status or a cut stream is the right [`Error`].
pub fn read_reply(response: Response, stream: &mut Stream<'_>) -> Result<ChatReply> {
    let mut draft = Draft::default();
    sse::read_json(response, |event| match event {
        JsonEvent::Data(chunk) => draft.take_in(&chunk, stream),
        JsonEvent::Whole(answer) if answer["choices"][0].is_object() => {
            draft.take_in(&answer, stream).map(|_| Reached::End)
        }
        JsonEvent::Whole(other) => Err(failure(None, &other.to_string())),
    })?;
    if draft.promises_calls && draft.calls.is_empty() {
        return Err(Error::transient("the reply stopped for a tool call, but held none"));
    }
    Ok(draft.into_reply())
}

#[derive(Default)]
struct Draft {
    thoughts: Thoughts,
    text: String,
    /// Each with the index that the server gave it.
    calls: Vec<(Option<u64>, ToolCall)>,
    refused: bool,
    /// Its reason for stopping is a call. If the server has lost that, the text before it is no answer.
    promises_calls: bool,
    finish: Option<Finish>,
    usage: Option<Usage>,
}

impl Draft {
    fn take_in(&mut self, chunk: &Value, stream: &mut Stream<'_>) -> Result<Reached> {
        let choice = &chunk["choices"][0];
        if let Some(failed) = [chunk, choice].into_iter().find(|value| reports_error(value)) {
            return Err(failure(None, &failed.to_string()));
        }
        let usages = [&chunk["usage"], &chunk["x_groq"]["usage"], &choice["usage"]];
        self.usage = usages.into_iter().find_map(usage).or(self.usage);
        self.take_delta(if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] }, stream)?;
        self.promises_calls |= choice["finish_reason"] == "tool_calls";
        self.finish = words(&choice["finish_reason"]).map(finish).transpose()?.or(self.finish);
        Ok(self.finish.is_some().into())
    }

    fn take_delta(&mut self, delta: &Value, stream: &mut Stream<'_>) -> Result<()> {
        let thought = self.thoughts.text.len();
        let said = self.text.len();
        self.thoughts.take_in(delta);
        self.take_content(&delta["content"]);
        if let Some(refusal) = words(&delta["refusal"]) {
            self.refused = true;
            self.text += refusal;
        }
        if self.thoughts.text.len() > thought {
            stream.send(ChatEvent::Reasoning { text: self.thoughts.text[thought..].into() })?;
        }
        if self.text.len() > said {
            stream.send(ChatEvent::Text { text: self.text[said..].into() })?;
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            if self.take_call(piece)? {
                stream.send(ChatEvent::Working)?;
            }
        }
        Ok(())
    }

    /// Mistral and Databricks send a list of blocks, with the thinking among them.
    fn take_content(&mut self, content: &Value) {
        self.text.extend(words(content));
        for block in content.as_array().into_iter().flatten() {
            self.text.extend(words(&block["text"]));
            let thoughts = [&block["thinking"], &block["summary"]].into_iter().filter_map(Value::as_array).flatten();
            self.thoughts.text.extend(thoughts.filter_map(|thought| words(&thought["text"])));
            self.thoughts.take_summary(&block["summary"]);
        }
    }

    /// Merges a piece into its call, an empty value never winning. Says whether there was anything in it.
    fn take_call(&mut self, piece: &Value) -> Result<bool> {
        let id = words(&piece["id"]);
        let name = words(&piece["function"]["name"]);
        let arguments = match &piece["function"]["arguments"] {
            whole @ Value::Object(_) => Some(whole.to_string()),
            part => words(part).map(String::from),
        };
        let extras = CALL_EXTRAS.iter().filter(|key| piece[key].is_object() || words(&piece[key]).is_some());
        let extras: Map<_, _> = extras.map(|&key| (key.into(), piece[key].clone())).collect();
        if id.is_none() && name.is_none() && arguments.is_none() && extras.is_empty() {
            return Ok(false);
        }
        let call = self.call_for(piece["index"].as_u64(), id, name.is_some())?;
        for (field, new) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                field.extend(new);
            }
        }
        call.arguments.extend(arguments);
        if !extras.is_empty() {
            call.opaque = Some(extras.into());
        }
        Ok(true)
    }

    /// Some servers give no index, or the same for all calls: a name then starts a new call, unless the id is known.
    fn call_for(&mut self, index: Option<u64>, id: Option<&str>, named: bool) -> Result<&mut ToolCall> {
        let in_place = |at: &Option<u64>| index.is_none() || *at == index;
        let by_id = self.calls.iter().rposition(|(at, call)| in_place(at) && id == Some(&call.id));
        let by_place = self.calls.iter().rposition(|(at, _)| in_place(at)).filter(|&found| {
            let call = &self.calls[found].1;
            !named || call.name.is_empty() || (index.is_some() && (id.is_none() || call.id.is_empty()))
        });
        let found = by_id.or(by_place).unwrap_or(self.calls.len());
        if found == MAX_CALLS {
            return Err(Error::other(format_args!("the model made over {MAX_CALLS} tool calls at once")));
        }
        if found == self.calls.len() {
            self.calls.push((index, ToolCall::default()));
        }
        Ok(&mut self.calls[found].1)
    }

    fn into_reply(self) -> ChatReply {
        let text = (!self.text.is_empty()).then(|| Part::text(self.text));
        let calls = self.calls.into_iter().map(|(_, call)| Part::ToolCall(call));
        let parts = self.thoughts.into_part().into_iter().chain(text).chain(calls).collect();
        let finish = if self.refused { Finish::Refusal } else { self.finish.unwrap_or_default() };
        ChatReply { parts, finish, usage: self.usage }
    }
}

fn reports_error(value: &Value) -> bool {
    let error = &value["error"];
    let named = value["object"] == "error" || value["type"] == "error";
    named || words(error).is_some() || error.as_object().is_some_and(|fields| !fields.is_empty())
}

fn finish(reason: &str) -> Result<Finish> {
    match reason {
        "length" | "model_length" | "max_tokens" | "model_context_window_exceeded" => Ok(Finish::Length),
        "content_filter" | "refusal" | "sensitive" => Ok(Finish::Refusal),
        "error" | "abort" | "network_error" | "insufficient_system_resource" => {
            Err(Error::transient(format_args!("the server broke off its reply ({reason})")))
        }
        _ => Ok(Finish::Stop),
    }
}

fn usage(usage: &Value) -> Option<Usage> {
    usage.as_object()?;
    let count = |places: &[&str]| places.iter().filter_map(|place| usage.pointer(place)?.as_u64()).max().unwrap_or(0);
    let input_tokens = count(&["/prompt_tokens"]);
    // xAI and Gemini count reasoning only in the total.
    let output_tokens = count(&["/completion_tokens"]).max(count(&["/total_tokens"]).saturating_sub(input_tokens));
    (input_tokens > 0 || output_tokens > 0).then(|| Usage {
        input_tokens,
        output_tokens,
        cache_read_tokens: count(&[
            "/prompt_tokens_details/cached_tokens",
            "/prompt_cache_hit_tokens",
            "/cache_read_input_tokens",
            "/cached_tokens",
        ]),
        cache_write_tokens: count(&["/prompt_tokens_details/cache_write_tokens", "/cache_creation_input_tokens"]),
        cost_usd: usage["cost"].as_f64(),
    })
}
