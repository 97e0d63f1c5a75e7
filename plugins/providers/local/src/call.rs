//! The form of a tool call. Once the model has opened one, it may write only what keeps to this form, so that a call
//! always names a tool that exists and has a JSON object for its arguments.

use brant_sdk::chat::ToolCall;
use brant_sdk::provider::ToolSpec;
use serde_json::Value;

pub const OPEN: &str = "<tool_call>";

/// A model that is refused what it wants to write may write blanks for ever instead.
const MAX_BLANKS: usize = 16;

pub enum State {
    Broken,
    /// With the call so far, once its arguments have begun.
    Unfinished(Option<ToolCall>),
    Finished(ToolCall),
}

/// Whether a reply starts as a call does, but without [`OPEN`], whatever tool it names. None until that can be told.
pub fn lacks_its_tag(reply: &str) -> Option<bool> {
    const BEFORE_NAME: &str = r#"{"name":""#;
    const AFTER_NAME: &str = r#","arguments""#;
    let reply: String = reply.split_ascii_whitespace().collect();
    let Some(name_and_rest) = reply.strip_prefix(BEFORE_NAME) else {
        return if BEFORE_NAME.starts_with(&reply) { None } else { Some(false) };
    };
    let (_name, rest) = name_and_rest.split_once('"')?;
    if rest.starts_with(AFTER_NAME) {
        return Some(true);
    }
    if AFTER_NAME.starts_with(rest) { None } else { Some(false) }
}

/// Judges what follows [`OPEN`]: `{"name": "tool", "arguments": {...}`, perhaps after a `[`.
pub fn judge(text: &str, tools: &[ToolSpec]) -> State {
    let text = text.trim_ascii_start().strip_prefix('[').unwrap_or(text);
    let mut states = tools.iter().map(|tool| judge_for(text, &tool.name));
    states.find(|state| !matches!(state, State::Broken)).unwrap_or(State::Broken)
}

fn judge_for(text: &str, name: &str) -> State {
    // Only within a string, where a run of spaces is indentation, can a letter follow.
    let is_in_string = || serde_json::from_str::<Value>(&format!("{text}x")).is_err_and(|error| error.is_eof());
    let is_idling = || text.len() - text.trim_ascii_end().len() > MAX_BLANKS && !is_in_string();
    let unfinished = |call| if is_idling() { State::Broken } else { State::Unfinished(call) };
    let call = |arguments: &str| ToolCall { name: name.into(), arguments: arguments.into(), ..ToolCall::default() };
    let mut rest = text;
    for word in ["{", "\"name\"", ":", &format!("\"{name}\""), ",", "\"arguments\"", ":"] {
        rest = match rest.trim_ascii_start() {
            begun if word.starts_with(begun) => return unfinished(None),
            rest if rest.starts_with(word) => &rest[word.len()..],
            _ => return State::Broken,
        };
    }
    let rest = rest.trim_ascii_start();
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
    match values.next() {
        None => unfinished(None),
        _ if !rest.starts_with('{') => State::Broken,
        Some(Ok(_)) => State::Finished(call(&rest[..values.byte_offset()])),
        Some(Err(error)) if error.is_eof() => unfinished(Some(call(rest))),
        Some(Err(_)) => State::Broken,
    }
}
