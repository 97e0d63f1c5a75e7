//! Writing a request to `/api/chat`, straight from borrowed text.

use std::borrow::Cow;

use brant_sdk::Result;
use brant_sdk::adapt::{self, Effort};
use brant_sdk::chat::{self, Part, Role, ToolCall};
use brant_sdk::provider::ChatRequest;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::model::Model;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    /// With either of these on, the server drops old messages to make room, and says nothing.
    truncate: bool,
    shift: bool,
    #[serde(skip_serializing_if = "Value::is_null")]
    think: Value,
    options: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    messages: Vec<Message<'a>>,
}

#[derive(Default, Serialize)]
struct Message<'a> {
    role: &'a str,
    content: Cow<'a, str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    thinking: Cow<'a, str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
    #[serde(skip_serializing_if = "str::is_empty")]
    tool_name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    tool_call_id: &'a str,
}

#[derive(Serialize)]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a RawValue,
}

/// The body for a request whose messages alternate and whose tool outputs hold only text.
pub fn body(request: &ChatRequest, model: &Model) -> Result<Vec<u8>> {
    let options = [
        ("num_ctx", json!(request.options.context_limit.or(model.context).filter(|_| !model.is_remote))),
        ("num_predict", json!(request.options.max_tokens)),
        ("temperature", json!(request.options.temperature)),
    ];
    let think = match Effort::parse(request.options.thinking_effort.as_deref())?.filter(|_| model.can("thinking")) {
        None => Value::Null,
        Some(effort) if model.thinks_in_levels => effort.min(Effort::High).level().into(),
        Some(effort) => (effort != Effort::Off).into(),
    };
    // The server keeps only a few keywords, follows no references, and fails on a value of an unexpected kind.
    let tools = request.tools.iter().map(|tool| {
        let parameters = adapt::plain_schema(&tool.input_schema);
        let function = json!({"name": tool.name, "description": tool.description, "parameters": parameters});
        json!({"type": "function", "function": function})
    });
    Ok(serde_json::to_vec(&Body {
        model: &request.model,
        stream: true,
        truncate: false,
        shift: false,
        think,
        options: options.into_iter().filter(|(_, value)| !value.is_null()).collect(),
        tools: tools.collect(),
        messages: messages(request, model)?,
    })?)
}

fn messages<'a>(request: &'a ChatRequest, model: &Model) -> Result<Vec<Message<'a>>> {
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(Message { role: "system", content: Cow::from(&request.system), ..Message::default() });
    }
    for turn in &request.messages {
        messages.extend(turn.tool_outputs().map(|output| Message {
            role: "tool",
            content: output.text().into(),
            tool_name: &output.name,
            tool_call_id: &output.id,
            ..Message::default()
        }));
        if turn.tool_outputs().count() < turn.parts.len() {
            messages.push(message(turn, model)?);
        }
    }
    Ok(messages)
}

fn message<'a>(turn: &'a chat::Message, model: &Model) -> Result<Message<'a>> {
    let mut message =
        Message { role: if turn.role == Role::User { "user" } else { "assistant" }, ..Message::default() };
    for part in &turn.parts {
        match part {
            Part::Text(text) => add_line(&mut message.content, &text.text),
            Part::Reasoning(text) => add_line(&mut message.thinking, &text.text),
            Part::Image(media) if model.can("vision") && media.mime_type != "image/gif" => {
                message.images.push(&media.data);
            }
            Part::Image(_) | Part::Document(_) => {
                add_line(&mut message.content, "[a file that cannot be shown to you]")
            }
            Part::ToolCall(call @ ToolCall { id, name, .. }) => {
                message.tool_calls.push(Call { id, function: Function { name, arguments: adapt::input(call)? } });
            }
            _ => {}
        }
    }
    Ok(message)
}

fn add_line<'a>(text: &mut Cow<'a, str>, line: &'a str) {
    if !text.is_empty() {
        *text += "\n";
    }
    *text += line;
}
