//! A tool call that a model wrote as text becomes a call. That happens when a server has no parser for its format.

mod formats;
mod json;
mod prose;
mod python;
mod tags;

use std::sync::atomic::{AtomicU32, Ordering};

use brant_sdk::chat::{Message, Part, ToolCall};
use brant_sdk::mcp::{Offer, ToolInfo};
use brant_sdk::middleware::{OnReply, ReplyChange};
use brant_sdk::service::{GetModel, GetTools};
use brant_sdk::{Call, Host, Middleware, Open, Result};
use serde_json::{Map, Value};

/// How often in a row a broken call is asked for again.
const MAX_RETRIES: u32 = 2;
/// Limit: a reply whose text is searched for tool calls, in bytes. Past it: it counts as an answer.
/// No model writes a longer one.
const MAX_REPLY_BYTES: usize = 2 << 20;

const AFTER_BROKEN: &str = "Your tool call was cut or not well formed, so nothing ran. Send one call, with its name and \
    the values of its arguments, and no other text.";
const AFTER_EMPTY: &str = "Your reply was empty, or called a tool that does not exist. Use one of these:";
const AFTER_UNCLEAR: &str = "Nothing ran, as your reply only showed a tool call. To make that call, send it alone, with no \
    other text. If you meant only to show it, give your answer again.";

/// A call as it stood in the text.
#[derive(Debug, PartialEq)]
struct Written {
    name: String,
    arguments: Map<String, Value>,
    /// Its format has no types, so that every value is text so far.
    is_untyped: bool,
}

/// What a reply's text turns out to be.
#[derive(Debug, PartialEq)]
enum Reading<'a> {
    Answer,
    Calls {
        lead_in: &'a str,
        calls: Vec<Written>,
    },
    /// It may make a call or only show one, and only the model can say which.
    Unclear,
    Broken,
}

/// What is known besides the text.
struct Setting<'a> {
    tools: &'a [ToolInfo],
    /// A small model puts the calls that it means to make in code blocks too.
    is_lean: bool,
}

#[derive(Default)]
pub struct Rescue {
    /// How often in a row it has asked for another reply.
    retries: AtomicU32,
}

impl Middleware for Rescue {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self::default())
    }

    fn reply(&self, call: &Call, OnReply { message, is_cut, is_aside }: OnReply) -> Result<ReplyChange> {
        if is_aside {
            return Ok(ReplyChange::default());
        }
        let retries = self.retries.swap(0, Ordering::Relaxed);
        let text = message.text();
        let is_empty = text.trim().is_empty();
        if message.tool_calls().next().is_some()
            || text.len() > MAX_REPLY_BYTES
            || !(is_empty || text.contains(['{', '<', '[']))
        {
            return Ok(ReplyChange::default());
        }
        let tools = call.request(&GetTools {})?.tools;
        if tools.is_empty() {
            return Ok(ReplyChange::default());
        }
        let setting = Setting { tools: &tools, is_lean: call.request(&GetModel {})?.is_lean };
        let ask_again = |words: &str| {
            self.retries.store(retries + 1, Ordering::Relaxed);
            ReplyChange { retry: Some(words.into()), ..ReplyChange::default() }
        };
        // Ollama drops a call to a tool that was not offered, and small models invent many.
        if is_empty && setting.is_lean && retries == 0 && !is_cut {
            let is_core = |tool: &&ToolInfo| crate::marks(tool).offer == Offer::First;
            let names: Vec<_> = tools.iter().filter(is_core).map(|tool| tool.name.as_str()).collect();
            if !names.is_empty() {
                return Ok(ask_again(&format!("{AFTER_EMPTY} {}.", names.join(", "))));
            }
        }
        Ok(match prose::read(&text, &setting) {
            // Tags may be left open, so nothing shows whether more arguments were to come.
            Reading::Calls { calls, .. } if is_cut && calls.iter().any(|call| call.is_untyped) => {
                ReplyChange::default()
            }
            Reading::Calls { lead_in, calls } => {
                ReplyChange { message: Some(with_calls(message, lead_in, calls, &tools)), ..ReplyChange::default() }
            }
            Reading::Unclear if retries == 0 => ask_again(AFTER_UNCLEAR),
            Reading::Broken if retries < MAX_RETRIES => ask_again(AFTER_BROKEN),
            Reading::Broken => {
                ReplyChange { end: Some("the model keeps writing broken tool calls".into()), ..ReplyChange::default() }
            }
            Reading::Unclear | Reading::Answer => ReplyChange::default(),
        })
    }
}

fn with_calls(mut message: Message, lead_in: &str, calls: Vec<Written>, tools: &[ToolInfo]) -> Message {
    message.parts.retain(|part| !matches!(part, Part::Text(_)));
    if !lead_in.trim().is_empty() {
        message.parts.push(Part::text(lead_in));
    }
    for Written { name, mut arguments, is_untyped } in calls {
        if let Some(tool) = find_tool(tools, &name).filter(|_| is_untyped) {
            for (name, value) in &mut arguments {
                give_type(value, &tool.input_schema["properties"][name]);
            }
        }
        message.parts.push(Part::ToolCall(ToolCall {
            name,
            arguments: Value::from(arguments).to_string(),
            ..ToolCall::default()
        }));
    }
    message
}

/// Reads text as the JSON that it spells, if `schema` takes that type.
fn give_type(value: &mut Value, schema: &Value) {
    let takes_directly = |schema: &Value, kind: &str| {
        schema["type"] == kind || schema["type"].as_array().is_some_and(|kinds| kinds.contains(&kind.into()))
    };
    let choices = || schema["anyOf"].as_array().into_iter().flatten().chain([schema]);
    let takes = |kind| choices().any(|choice| takes_directly(choice, kind));
    let Some(text) = value.as_str() else { return };
    let text = if text.eq_ignore_ascii_case("null") { "null" } else { text };
    let Ok(spelled) = serde_json::from_str(text) else { return };
    let fits = match &spelled {
        Value::Null => takes("null") || (schema.get("type").is_some() && !takes("string")),
        Value::Bool(_) => takes("boolean"),
        Value::Number(_) => takes("number") || takes("integer"),
        Value::Array(_) => takes("array"),
        Value::Object(_) => takes("object"),
        Value::String(_) => false,
    };
    if fits {
        *value = spelled;
    }
}

/// The host takes a name without its extension's prefix too.
fn find_tool<'a>(tools: &'a [ToolInfo], name: &str) -> Option<&'a ToolInfo> {
    let without_prefix = || tools.iter().find(|tool| tool.name.split_once("__").is_some_and(|(_, own)| own == name));
    tools.iter().find(|tool| tool.name == name).or_else(without_prefix)
}

/// Whether a tool could have this name.
fn is_name(name: &str) -> bool {
    (1..=128).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}
