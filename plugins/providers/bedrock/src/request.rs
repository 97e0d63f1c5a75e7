//! Writing a Converse request, straight from borrowed text.

use brant_claude::{self as claude, Cache, Tuning};
use brant_sdk::adapt::{self, Effort};
use brant_sdk::chat::{self, Part, Role, ToolOutput};
use brant_sdk::provider::ChatRequest;
use brant_sdk::{Content, Error, Result, completions};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

/// For other makers' models. Bedrock reserves the limit against the account's quota, so it is a moderate one.
const USUAL_LIMIT: u64 = 16_384;
/// Documents' formats, by how their media type ends.
const DOCUMENTS: [(&str, &str); 9] = [
    ("pdf", "pdf"),
    ("csv", "csv"),
    ("html", "html"),
    ("plain", "txt"),
    ("markdown", "md"),
    ("msword", "doc"),
    ("wordprocessingml.document", "docx"),
    ("ms-excel", "xls"),
    ("spreadsheetml.sheet", "xlsx"),
];

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Block<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Message<'a> {
    role: Role,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Block<'a> {
    Text(&'a str),
    #[serde(rename = "text")]
    Told(String),
    Image {
        format: &'a str,
        source: Source<'a>,
    },
    Document {
        format: &'a str,
        name: String,
        source: Source<'a>,
    },
    ToolUse {
        tool_use_id: &'a str,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Vec<Block<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<&'a str>,
    },
    ReasoningContent(Value),
    CachePoint(Value),
}

#[derive(Serialize)]
struct Source<'a> {
    bytes: &'a str,
}

/// Whether it is Claude or Nova. Only those take cache points, and a status or images in a tool's result.
pub fn is_full_featured(model: &str) -> bool {
    claude::version(model).is_some() || model.contains("amazon.nova")
}

/// Brings the history within the model's rules.
pub fn prepare(request: &mut ChatRequest) {
    claude::prepare(&mut request.messages);
    if is_full_featured(&request.model) {
        return;
    }
    adapt::lift_images(&mut request.messages);
    // The others refuse a message that holds both tool results and anything else.
    for mut message in std::mem::take(&mut request.messages) {
        let outputs = message.tool_outputs().count();
        if outputs > 0 && outputs < message.parts.len() {
            let results = chat::Message { role: Role::User, parts: message.parts.drain(..outputs).collect() };
            request.messages.extend([results, chat::Message::assistant("Noted.")]);
        }
        // R1 refuses its own reasoning.
        message.parts.retain(|part| !(matches!(part, Part::Reasoning(_)) && request.model.contains("deepseek.r1")));
        request.messages.push(message);
    }
}

pub fn body(request: &ChatRequest, cache: Cache) -> Result<Vec<u8>> {
    let cache_point = || match cache {
        Cache::OneHour if claude::version(&request.model) >= Some((4, 5)) => json!({"type": "default", "ttl": "1h"}),
        _ => json!({"type": "default"}),
    };
    let mut system = Vec::new();
    if !request.system.trim().is_empty() {
        system.push(Block::Text(&request.system));
        system.extend((cache != Cache::Off).then(|| Block::CachePoint(cache_point())));
    }
    let mut writer = Writer { request, documents: 0 };
    let mut messages = Vec::new();
    for (index, message) in request.messages.iter().enumerate() {
        let blocks = message.parts.iter().filter_map(|part| writer.block(part).transpose());
        let mut content = blocks.collect::<Result<Vec<_>>>()?;
        // Nova refuses a cache point beside a tool's result, and every model one straight after a document.
        let is_refused = (claude::version(&request.model).is_none() && message.tool_outputs().next().is_some())
            || matches!(content.last(), Some(Block::Document { .. }));
        if cache.marks(index, request.messages.len()) && !is_refused {
            content.push(Block::CachePoint(cache_point()));
        }
        messages.push(Message { role: message.role, content });
    }
    Ok(serde_json::to_vec(&Body { fields: fields(request)?, system, messages })?)
}

fn fields(request: &ChatRequest) -> Result<Map<String, Value>> {
    let options = &request.options;
    let (max_tokens, temperature, own) = if claude::version(&request.model).is_some() {
        let tuning = Tuning::of(&request.model, options, &request.messages)?;
        (Some(tuning.max_tokens), tuning.temperature, tuning.thinking.into())
    } else {
        let effort = Effort::parse(options.thinking_effort.as_deref())?;
        let limit = options.max_tokens.or(options.default_max_tokens).or(options.facts.output_limit_up_to(USUAL_LIMIT));
        (limit, options.temperature.map(|value| value.min(1.0)), reasoning(&request.model, effort))
    };
    let tools = request.tools.iter().map(|tool| {
        let description = if tool.description.is_empty() { &tool.name } else { &tool.description };
        let schema = completions::parameters(&tool.input_schema);
        json!({"toolSpec": {"name": tool.name, "description": description, "inputSchema": {"json": schema}}})
    });
    Ok(filled([
        ("inferenceConfig", filled([("maxTokens", json!(max_tokens)), ("temperature", json!(temperature))]).into()),
        ("additionalModelRequestFields", own),
        ("toolConfig", (!request.tools.is_empty()).then(|| json!({"tools": Value::from_iter(tools)})).into()),
    ]))
}

/// The fields that set the effort of other makers' models.
fn reasoning(model: &str, effort: Option<Effort>) -> Value {
    match effort.map(|effort| effort.min(Effort::High)) {
        Some(effort) if model.contains("openai.gpt-oss") => json!({"reasoning_effort": effort.level()}),
        Some(effort) if model.contains("amazon.nova-2") && effort != Effort::Off => {
            json!({"reasoningConfig": {"type": "enabled", "maxReasoningEffort": effort.level()}})
        }
        _ => Value::Null,
    }
}

fn filled<const N: usize>(fields: [(&str, Value); N]) -> Map<String, Value> {
    let fields = fields.into_iter().filter(|(_, value)| !value.is_null() && *value != json!({}));
    fields.map(|(name, value)| (name.into(), value)).collect()
}

struct Writer<'a> {
    request: &'a ChatRequest,
    documents: usize,
}

impl<'a> Writer<'a> {
    fn block(&mut self, part: &'a Part) -> Result<Option<Block<'a>>> {
        // Calls and results are refused when no tools are on offer, so they are then told as text.
        let no_tools = self.request.tools.is_empty();
        Ok(Some(match part {
            Part::Text(text) => Block::Text(&text.text),
            Part::Reasoning(thought) => Block::ReasoningContent(match &thought.opaque {
                Some(opaque) if opaque["redacted"].is_string() => json!({"redactedContent": opaque["redacted"]}),
                Some(opaque) => json!({"reasoningText": {"text": thought.text, "signature": opaque["signature"]}}),
                None => json!({"reasoningText": {"text": thought.text}}),
            }),
            Part::Image(media) => image(&media.mime_type, &media.data),
            Part::Document(media) => self.document(media)?,
            Part::ToolCall(call) if no_tools => Block::Told(format!("[Called {} with {}]", call.name, call.arguments)),
            Part::ToolCall(call) => {
                Block::ToolUse { tool_use_id: &call.id, name: &call.name, input: adapt::input(call)? }
            }
            Part::ToolOutput(output) if no_tools => Block::Told(format!("[{} gave: {}]", output.name, output.text())),
            Part::ToolOutput(output) => self.result(output),
            _ => return Ok(None),
        }))
    }

    fn result(&self, output: &'a ToolOutput) -> Block<'a> {
        let content = output.content.iter().filter_map(|block| match block {
            Content::Text { text, .. } => Some(Block::Text(text)),
            Content::Image { data, mime_type } => Some(image(mime_type, data)),
            _ => None,
        });
        let status = (output.is_error && is_full_featured(&self.request.model)).then_some("error");
        Block::ToolResult { tool_use_id: &output.id, content: content.collect(), status }
    }

    /// Names must be unique and of few characters, so documents are numbered.
    fn document(&mut self, media: &'a chat::Media) -> Result<Block<'a>> {
        let known = DOCUMENTS.iter().find(|(end, _)| media.mime_type.ends_with(end));
        let refused = || Error::invalid(format_args!("Bedrock takes no document of type {}", media.mime_type));
        self.documents += 1;
        let name = format!("document {}", self.documents);
        Ok(Block::Document { format: known.ok_or_else(refused)?.1, name, source: Source { bytes: &media.data } })
    }
}

fn image<'a>(mime_type: &'a str, bytes: &'a str) -> Block<'a> {
    Block::Image { format: mime_type.trim_start_matches("image/"), source: Source { bytes } }
}
