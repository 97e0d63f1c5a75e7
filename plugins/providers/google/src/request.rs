//! Writing a Gemini request, straight from borrowed text.

use brant_sdk::adapt::{self, Effort};
use brant_sdk::chat::{self, Role, ToolOutput};
use brant_sdk::provider::ChatRequest;
use brant_sdk::{Content, Result};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::schema;

/// What Google says to send with a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";
const UNREADABLE: &str = "[a GIF image, which cannot be shown to you]";

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    fields: Map<String, Value>,
    contents: Vec<Turn<'a>>,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'a str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: Data<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    thought: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Data<'a> {
    Text(&'a str),
    #[serde(rename = "inlineData")]
    Inline {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        args: &'a RawValue,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: Value,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        parts: Vec<Data<'a>>,
    },
}

/// What a model accepts, as far as its name tells.
#[derive(Clone, Copy, PartialEq)]
enum Generation {
    /// Not Gemini, or one that does not think.
    Plain,
    /// 2.5, which thinks within a budget.
    Budget,
    /// 3 and later, which take a level, insist on signatures, and take images inside a tool's result.
    Level,
}

impl Generation {
    fn of(model: &str) -> Self {
        match model.split_once("gemini-").map(|(_, rest)| rest) {
            Some(rest) if rest.starts_with("2.5") => Self::Budget,
            Some(rest) if !rest.starts_with("1.") && !rest.starts_with("2.") => Self::Level,
            _ => Self::Plain,
        }
    }
}

/// Brings the history within the model's rules.
pub fn prepare(request: &mut ChatRequest) {
    adapt::alternate(&mut request.messages);
    brant_claude::name_documents(&mut request.messages);
    if Generation::of(&request.model) != Generation::Level {
        adapt::lift_images(&mut request.messages);
    }
}

/// `continuation` is the token with which the server has paused its reply to this same request.
pub fn body(request: &ChatRequest, continuation: Option<&str>) -> Result<Vec<u8>> {
    let mut fields = Map::from_iter(continuation.map(|token| ("continuationToken".into(), token.into())));
    if !request.system.trim().is_empty() {
        fields.insert("systemInstruction".into(), json!({"parts": [{"text": request.system}]}));
    }
    if !request.tools.is_empty() {
        let declarations = request.tools.iter().map(|tool| {
            let mut declaration = json!({"name": tool.name, "description": tool.description});
            if let Some(parameters) = schema::parameters(&tool.input_schema) {
                declaration["parameters"] = parameters;
            }
            declaration
        });
        fields.insert("tools".into(), json!([{"functionDeclarations": Value::from_iter(declarations)}]));
    }
    let options = [
        ("temperature", json!(request.options.temperature)),
        ("maxOutputTokens", json!(request.options.max_tokens.or(request.options.default_max_tokens))),
        ("thinkingConfig", thinking(request)?),
    ];
    fields.insert("generationConfig".into(), options.into_iter().filter(|(_, value)| !value.is_null()).collect());
    Ok(serde_json::to_vec(&Body { fields, contents: contents(request)? })?)
}

fn thinking(request: &ChatRequest) -> Result<Value> {
    let effort = Effort::parse(request.options.thinking_effort.as_deref())?;
    Ok(match (Generation::of(&request.model), effort) {
        (Generation::Plain, _) => Value::Null,
        // Flash-Lite 2.5 does not think unasked, and then refuses to be asked for its thoughts.
        (Generation::Budget, None) if request.model.contains("-lite") => Value::Null,
        (_, None) => json!({"includeThoughts": true}),
        // Pro cannot stop thinking; this is its least.
        (Generation::Budget, Some(Effort::Off)) => {
            json!({"thinkingBudget": if request.model.contains("-pro") { 128 } else { 0 }})
        }
        (Generation::Budget, Some(effort)) => json!({"includeThoughts": true, "thinkingBudget": effort.budget()}),
        (Generation::Level, Some(effort)) => {
            json!({"includeThoughts": true, "thinkingLevel": effort.min(Effort::High).level().to_uppercase()})
        }
    })
}

fn contents(request: &ChatRequest) -> Result<Vec<Turn<'_>>> {
    let needs_signatures = Generation::of(&request.model) == Generation::Level;
    let mut turns = Vec::new();
    for (index, message) in request.messages.iter().enumerate() {
        // A turn of results may hold nothing else.
        let results = message.tool_outputs().map(|output| result(output, &request.messages[index.saturating_sub(1)]));
        turns.push(Turn { role: "user", parts: results.collect() });

        let mut parts =
            message.parts.iter().filter_map(|part| self::part(part).transpose()).collect::<Result<Vec<_>>>()?;
        let first_call = parts.iter_mut().find(|part| matches!(part.data, Data::FunctionCall { .. }));
        if let Some(call) = first_call.filter(|_| needs_signatures) {
            call.thought_signature.get_or_insert(NO_SIGNATURE);
        }
        turns.push(Turn { role: if message.role == Role::User { "user" } else { "model" }, parts });
    }
    turns.retain(|turn| !turn.parts.is_empty());
    Ok(turns)
}

fn part(part: &chat::Part) -> Result<Option<Part<'_>>> {
    let (data, opaque) = match part {
        chat::Part::Text(text) | chat::Part::Reasoning(text) => (Data::Text(&text.text), &text.opaque),
        chat::Part::Image(media) | chat::Part::Document(media) => {
            (inline(&media.mime_type, &media.data).unwrap_or(Data::Text(UNREADABLE)), &None)
        }
        chat::Part::ToolCall(call) => {
            let id = stored(&call.opaque, "id");
            (Data::FunctionCall { id, name: &call.name, args: adapt::input(call)? }, &call.opaque)
        }
        _ => return Ok(None),
    };
    let thought = matches!(part, chat::Part::Reasoning(_));
    Ok(Some(Part { data, thought, thought_signature: stored(opaque, "signature") }))
}

/// Results pair with calls by their order. An id is sent only if it is the server's own, as some refuse any.
fn result<'a>(output: &'a ToolOutput, calls: &'a chat::Message) -> Part<'a> {
    let id = calls.tool_calls().find(|call| call.id == output.id).and_then(|call| stored(&call.opaque, "id"));
    let (mut text, mut parts) = (output.text(), Vec::new());
    for block in &output.content {
        if let Content::Image { data, mime_type } = block {
            match inline(mime_type, data) {
                Some(image) => parts.push(image),
                None => text += UNREADABLE,
            }
        }
    }
    let response = Value::from_iter([(if output.is_error { "error" } else { "output" }, text)]);
    let data = Data::FunctionResponse { id, name: &output.name, response, parts };
    Part { data, thought: false, thought_signature: None }
}

fn inline<'a>(mime_type: &'a str, data: &'a str) -> Option<Data<'a>> {
    (mime_type != "image/gif").then_some(Data::Inline { mime_type, data })
}

fn stored<'a>(opaque: &'a Option<Value>, key: &str) -> Option<&'a str> {
    opaque.as_ref()?[key].as_str()
}
