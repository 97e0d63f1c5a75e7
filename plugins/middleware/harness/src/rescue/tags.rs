//! Calls whose arguments stand between tags. Nothing in them is escaped, so no XML parser could read them.

use serde_json::{Map, Value};

use super::formats::{self, Parsed};
use super::{Written, is_name};

const KEY: [&str; 2] = ["<arg_key>", "</arg_key>"];
const VALUE: [&str; 2] = ["<arg_value>", "</arg_value>"];
const END: &str = "</tool_call>";

/// What follows `<function=`: Qwen's parameters, or Llama's JSON.
pub fn function(text: &str) -> Parsed<'_> {
    let (name, mut rest) = text.split_once('>')?;
    if rest.trim_start().starts_with('{') {
        return formats::with_json(name, rest);
    }
    let mut arguments = Map::new();
    while let Some(parameter) = rest.trim_start().strip_prefix("<parameter=") {
        let (key, body) = parameter.split_once('>')?;
        let ends = |(at, tag): &(usize, &str)| is_between_parameters(&body[at + tag.len()..]);
        let (end, tag) = body.match_indices("</parameter>").find(ends)?;
        // The template puts a line break after the one tag and before the other.
        let value = body[..end].strip_prefix('\n').unwrap_or(&body[..end]);
        arguments.insert(key.into(), value.strip_suffix('\n').unwrap_or(value).into());
        rest = &body[end + tag.len()..];
    }
    let call = Written { name: name.into(), arguments, is_untyped: true };
    (is_between_parameters(rest) && !name.contains('\n')).then(|| (vec![call], rest))
}

/// A value may hold the very tag that ends it, so the one that counts is followed by more of the call.
fn is_between_parameters(rest: &str) -> bool {
    ["<parameter=", "</function>", END].iter().any(|tag| rest.trim_start().starts_with(tag))
}

/// GLM's name, keys and values. It often leaves a tag out, so each piece is known by the tag on either of its sides.
pub fn pairs(text: &str) -> Parsed<'_> {
    let (body, rest) = text.split_once(END).unwrap_or((text, ""));
    let (head, mut tag, mut remainder) = up_to_tag(body);
    let mut keys = Vec::new();
    let mut values = Vec::new();
    let mut name = head.trim();
    if tag == KEY[1] {
        let (own, key) = name.split_once(char::is_whitespace)?;
        name = own;
        keys.push(key.trim());
    }
    while !tag.is_empty() {
        let (piece, next_tag, after) = up_to_tag(remainder);
        if tag == VALUE[0] {
            values.push(piece);
        } else if tag == KEY[0] || next_tag == KEY[1] {
            keys.push(piece.trim());
        } else if next_tag == VALUE[1] {
            values.push(piece.trim_start());
        }
        // With no end, only a closed value is known to be whole.
        if next_tag.is_empty() && tag != VALUE[1] && body == text {
            return None;
        }
        (tag, remainder) = (next_tag, after);
    }
    let is_whole = keys.len() == values.len() && (body != text || !keys.is_empty());
    let arguments = keys.into_iter().zip(values).map(|(key, value)| (key.into(), Value::from(value))).collect();
    (is_whole && is_name(name)).then(|| (vec![Written { name: name.into(), arguments, is_untyped: true }], rest))
}

/// The text before the next of GLM's tags, that tag, and the rest.
fn up_to_tag(text: &str) -> (&str, &'static str, &str) {
    let tag_at = |(at, _)| Some((at, KEY.into_iter().chain(VALUE).find(|tag| text[at..].starts_with(tag))?));
    match text.match_indices('<').find_map(tag_at) {
        Some((at, tag)) => (&text[..at], tag, &text[at + tag.len()..]),
        None => (text, "", ""),
    }
}
