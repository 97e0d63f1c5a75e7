//! Writing a request, straight from borrowed text.

use brant_sdk::chat::{self, Part, Role};
use brant_sdk::provider::ChatRequest;
use brant_sdk::{Content, Result, adapt, completions};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{CACHE_CONTROL, Cache, EAGER_INPUT, Tuning};

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Message<'a> {
    role: Role,
    content: Vec<Marked<'a>>,
}

#[derive(Serialize)]
struct Marked<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: &'a str },
    Thinking { thinking: &'a str, signature: &'a str },
    RedactedThinking { data: &'a str },
    Image { source: Source<'a> },
    Document { source: Source<'a> },
    ToolUse { id: &'a str, name: &'a str, input: &'a RawValue },
    ToolResult { tool_use_id: &'a str, content: Vec<Block<'a>>, is_error: bool },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

/// The JSON body of a request whose messages have been [prepared](crate::prepare).
///
/// `more` holds further fields, which replace ours of the same name; null leaves one out. With `streams_input`, a
/// call's arguments arrive as they are written, and not after minutes of silence.
pub fn body(request: &ChatRequest, cache: Cache, streams_input: bool, more: &Map<String, Value>) -> Result<Vec<u8>> {
    let options = &request.options;
    let tuning = Tuning::of(&request.model, options, &request.messages)?;
    let cache = if options.is_refused(CACHE_CONTROL) { Cache::Off } else { cache };
    let tools = request.tools.iter().map(|tool| {
        let schema = completions::parameters(&tool.input_schema);
        let mut tool = json!({"name": tool.name, "description": tool.description, "input_schema": schema});
        if streams_input && !options.is_refused(EAGER_INPUT) {
            tool[EAGER_INPUT] = true.into();
        }
        tool
    });
    let fields = [
        ("model", json!(request.model)),
        ("stream", json!(true)),
        ("max_tokens", json!(tuning.max_tokens)),
        ("temperature", json!(tuning.temperature)),
        ("tools", (!request.tools.is_empty()).then(|| Value::from_iter(tools)).into()),
    ];
    let mut fields: Map<_, _> = fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
    fields.extend(tuning.thinking.into_iter().chain(more.clone()));
    fields.retain(|name, value| !value.is_null() && name != "messages" && name != "system");

    let system = (!request.system.trim().is_empty()).then_some(Block::Text { text: &request.system });
    let message = |(index, message)| {
        self::message(message, if cache.marks(index, request.messages.len()) { cache } else { Cache::Off })
    };
    let messages = request.messages.iter().enumerate().map(message).collect::<Result<_>>()?;
    Ok(serde_json::to_vec(&Body { fields, system: marked(system.into_iter().collect(), cache), messages })?)
}

fn message(message: &chat::Message, cache: Cache) -> Result<Message<'_>> {
    let blocks = message.parts.iter().filter_map(|part| block(part).transpose()).collect::<Result<_>>()?;
    Ok(Message { role: message.role, content: marked(blocks, cache) })
}

/// Asks for all up to the last of `blocks` to be cached.
fn marked(blocks: Vec<Block<'_>>, cache: Cache) -> Vec<Marked<'_>> {
    let mut blocks: Vec<_> = blocks.into_iter().map(|block| Marked { block, cache_control: None }).collect();
    if let Some(last) = blocks.last_mut() {
        last.cache_control = cache.control();
    }
    blocks
}

fn block(part: &Part) -> Result<Option<Block<'_>>> {
    Ok(Some(match part {
        Part::Text(text) => Block::Text { text: &text.text },
        Part::Reasoning(thought) => {
            let stored = |key: &str| thought.opaque.as_ref()?[key].as_str();
            match stored("redacted") {
                Some(data) => Block::RedactedThinking { data },
                None => Block::Thinking { thinking: &thought.text, signature: stored("signature").unwrap_or_default() },
            }
        }
        Part::Image(media) => Block::Image { source: Source { media_type: &media.mime_type, data: &media.data } },
        Part::Document(media) => Block::Document { source: Source { media_type: &media.mime_type, data: &media.data } },
        Part::ToolCall(call) => Block::ToolUse { id: &call.id, name: &call.name, input: adapt::input(call)? },
        Part::ToolOutput(output) => {
            let content = output.content.iter().filter_map(output_block).collect();
            Block::ToolResult { tool_use_id: &output.id, content, is_error: output.is_error }
        }
        _ => return Ok(None),
    }))
}

fn output_block(content: &Content) -> Option<Block<'_>> {
    match content {
        Content::Text { text, .. } => Some(Block::Text { text }),
        Content::Image { data, mime_type } => Some(Block::Image { source: Source { media_type: mime_type, data } }),
        _ => None,
    }
}
