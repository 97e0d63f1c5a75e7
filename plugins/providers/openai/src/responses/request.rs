//! Writing a request, straight from borrowed text.

use std::borrow::Cow;

use brant_sdk::chat::{Media, Message, Part, Role, Text, ToolOutput};
use brant_sdk::completions::{CallIds, DataUrl, Dialect, parameters};
use brant_sdk::provider::ChatOptions;
use brant_sdk::transcript::{SharedRequest, Transcript};
use brant_sdk::{Content, Error, Result};
use serde::Serialize;
use serde_json::{Value, json};

use crate::choice::Choice;

const CALL_IDS: CallIds = CallIds::UpTo(64);
/// Fields that a request can do without.
const INCLUDE: &str = "include";
const STORE: &str = "store";
const SUMMARY: &str = "summary";

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: Role,
        content: Blocks<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    FunctionCall {
        call_id: Cow<'a, str>,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: Blocks<'a>,
    },
    #[serde(untagged)]
    Reasoning(&'a Value),
}

/// One text goes as a string, since not every server takes a list.
#[derive(Serialize)]
#[serde(untagged)]
enum Blocks<'a> {
    Text(&'a str),
    List(Vec<Block<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum Block<'a> {
    #[serde(rename = "input_text")]
    Text { text: &'a str },
    #[serde(rename = "input_image")]
    Image { image_url: DataUrl<'a>, detail: &'a str },
    #[serde(rename = "input_file")]
    File { filename: &'a str, file_data: DataUrl<'a> },
}

pub fn body(request: &SharedRequest, choice: &Choice, dialect: &Dialect, so_far: &Transcript<()>) -> Result<Vec<u8>> {
    let tools = request.tools.iter().map(|tool| {
        // Left out, `strict` is on, which makes every optional argument required.
        let (name, description, parameters) = (&tool.name, &tool.description, parameters(&tool.input_schema));
        json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
    });
    // A summary needs a verified organisation, so it is asked for only along with an effort.
    let options = &choice.options;
    let reasoning = options.thinking_effort.as_deref().map(|effort| match effort {
        "none" | "minimal" => json!({"effort": effort}),
        _ if options.is_refused(SUMMARY) => json!({"effort": effort}),
        _ => json!({"effort": effort, SUMMARY: "auto"}),
    });
    let fields = json!({
        "model": choice.model,
        "stream": !dialect.no_stream,
        STORE: (!options.is_refused(STORE)).then_some(false),
        // Only OpenAI's reasoning models can be asked for this; others refuse.
        INCLUDE: (choice.is_openai_reasoner && !options.is_refused(INCLUDE)).then_some(["reasoning.encrypted_content"]),
        "reasoning": reasoning,
        "temperature": options.temperature,
        "max_output_tokens": options.max_tokens,
        "instructions": (!request.system.is_empty()).then_some(&request.system),
        "tools": (!request.tools.is_empty()).then(|| Value::from_iter(tools)),
    });
    // Databricks names the model in the address of a chat, but here in the body.
    let mut dialect = dialect.clone();
    dialect.parameters.retain(|name, value| name != "model" || !value.is_null());
    so_far.append(dialect.body(fields, "input", &json!([]))?, request, |stretch, ()| items(stretch))
}

/// Names the field that the server has refused, if the next request can do without it.
pub fn blame(error: Error, options: &ChatOptions) -> Error {
    // Other errors mention these too, and a request without `store` is kept on a server that knows the field.
    let said = error.message.to_lowercase();
    let is_unknown_field =
        ["unsupported", "not supported", "unknown", "unrecognized"].iter().any(|it| said.contains(it));
    let unknown = [INCLUDE, STORE].into_iter().filter(|_| is_unknown_field);
    let summary = said.contains("reasoning.summary").then_some(SUMMARY);
    error.blaming(summary.into_iter().chain(unknown).filter(|field| !options.is_refused(field)))
}

fn items(messages: &[Message]) -> Vec<Item<'_>> {
    let mut input = Vec::with_capacity(messages.len());
    for message in messages {
        match message.role {
            Role::Assistant => assistant(message, &mut input),
            Role::User => user(message, &mut input),
        }
    }
    input
}

fn assistant<'a>(message: &'a Message, input: &mut Vec<Item<'a>>) {
    input.extend(message.parts.iter().filter_map(|part| match part {
        Part::Text(Text { text, opaque }) if !text.is_empty() => {
            let phase = opaque.as_ref().and_then(|opaque| opaque["phase"].as_str());
            Some(Item::Message { role: Role::Assistant, content: Blocks::Text(text), phase })
        }
        Part::Reasoning(Text { opaque: Some(item), .. }) if item["type"] == "reasoning" => Some(Item::Reasoning(item)),
        Part::ToolCall(call) => {
            Some(Item::FunctionCall { call_id: CALL_IDS.fit(&call.id), name: &call.name, arguments: &call.arguments })
        }
        _ => None,
    }));
    // OpenAI refuses reasoning that led to nothing, as it does when a reply is cut short.
    while input.pop_if(|item| matches!(item, Item::Reasoning(_))).is_some() {}
}

fn user<'a>(message: &'a Message, input: &mut Vec<Item<'a>>) {
    input.extend(message.tool_outputs().map(output));
    let blocks = message.parts.iter().filter_map(|part| match part {
        Part::Text(Text { text, .. }) if !text.is_empty() => Some(Block::Text { text }),
        Part::Image(Media { data, mime_type, .. }) => Some(image(mime_type, data)),
        Part::Document(Media { data, mime_type, name }) => {
            let filename = name.as_deref().unwrap_or("document.pdf");
            Some(Block::File { filename, file_data: DataUrl { mime_type, data } })
        }
        _ => None,
    });
    input.extend(gather(blocks).map(|content| Item::Message { role: Role::User, content, phase: None }));
}

fn output(output: &ToolOutput) -> Item<'_> {
    let blocks = output.content.iter().filter_map(|block| match block {
        Content::Text { text, .. } => Some(Block::Text { text }),
        Content::Image { data, mime_type } => Some(image(mime_type, data)),
        _ => None,
    });
    Item::FunctionCallOutput { call_id: CALL_IDS.fit(&output.id), output: gather(blocks).unwrap_or(Blocks::Text("")) }
}

fn image<'a>(mime_type: &'a str, data: &'a str) -> Block<'a> {
    Block::Image { image_url: DataUrl { mime_type, data }, detail: "auto" }
}

fn gather<'a>(blocks: impl Iterator<Item = Block<'a>>) -> Option<Blocks<'a>> {
    let blocks: Vec<_> = blocks.collect();
    match blocks[..] {
        [] => None,
        [Block::Text { text }] => Some(Blocks::Text(text)),
        _ => Some(Blocks::List(blocks)),
    }
}
