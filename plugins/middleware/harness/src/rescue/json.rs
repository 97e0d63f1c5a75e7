//! Calls in JSON.

use serde_json::{Deserializer, Map, Value};

use super::formats::Parsed;
use super::{Written, is_name};

const NAME_KEYS: [&str; 3] = ["name", "tool", "function"];
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "parameters", "args"];

/// The value that `text` starts with, and the rest.
pub fn value(text: &str) -> Option<(Value, &str)> {
    let mut values = Deserializer::from_str(text).into_iter();
    let value = values.next()?.ok()?;
    Some((value, &text[values.byte_offset()..]))
}

/// Arguments, which may have been encoded a second time.
pub fn object(value: Value) -> Option<Map<String, Value>> {
    match value {
        Value::Object(fields) => Some(fields),
        Value::String(text) => serde_json::from_str(&text).ok(),
        Value::Null => Some(Map::new()),
        _ => None,
    }
}

/// One call, or several in a row or in a list.
pub fn calls(text: &str) -> Parsed<'_> {
    let text = text.trim_start();
    let mut rest = text.strip_prefix('[').unwrap_or(text);
    let mut calls = Vec::new();
    loop {
        let next = if calls.is_empty() { rest.trim_start() } else { rest.trim_start_matches([' ', '\n', ',', ';']) };
        if !next.starts_with('{') {
            return (!calls.is_empty()).then_some((calls, rest));
        }
        let (object, after) = value(next)?;
        calls.push(call(object)?);
        rest = after;
    }
}

/// An object with any other field is something else, such as a tool's definition.
fn call(value: Value) -> Option<Written> {
    let Value::Object(mut fields) = value else { return None };
    fields.retain(|key, _| key != "type" && key != "id");
    if fields.len() == 1 && fields.get("function").is_some_and(Value::is_object) {
        return call(fields.remove("function")?);
    }
    let name = NAME_KEYS.iter().find_map(|key| fields.remove(*key))?.as_str()?.to_owned();
    let arguments = object(ARGUMENT_KEYS.iter().find_map(|key| fields.remove(*key)).unwrap_or_default())?;
    (fields.is_empty() && !name.is_empty()).then_some(Written { name, arguments, is_untyped: false })
}

/// `{"NAME": {...}}`.
pub fn keyed_by_name(text: &str) -> Parsed<'_> {
    let (Value::Object(fields), rest) = value(text)? else { return None };
    let [(name, arguments)] = <[_; 1]>::try_from(fields.into_iter().collect::<Vec<_>>()).ok()?;
    let call = Written { name, arguments: object(arguments)?, is_untyped: false };
    (is_name(&call.name) && !text.contains("\"arguments\"")).then(|| (vec![call], rest))
}

/// The name in text that begins as `{"name": "NAME",`.
pub fn leading_name(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('{')?.trim_start().strip_prefix("\"name\"")?.trim_start().strip_prefix(':')?;
    let (name, rest) = rest.trim_start().strip_prefix('"')?.split_once('"')?;
    let key = rest.trim_start().strip_prefix(',')?.trim_start().strip_prefix('"')?;
    ARGUMENT_KEYS.iter().any(|it| key.starts_with(it)).then_some(name)
}

/// Whether `text` begins as a call to a known tool, and is no JSON.
pub fn is_broken_call(text: &str, is_known: impl Fn(&str) -> bool) -> bool {
    leading_name(text).is_some_and(is_known) && value(text).is_none()
}
