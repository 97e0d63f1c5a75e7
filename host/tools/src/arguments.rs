//! A tool call's arguments, from the text that a model wrote.

use brant_sdk::{Error, Result};
use serde_json::{Map, Value};

/// Reads the arguments as an object. Models write nothing at all for a tool that takes none.
pub fn parse(text: &str) -> Result<Map<String, Value>> {
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    let parsed = serde_json::from_str::<Option<_>>(text).map(Option::unwrap_or_default);
    parsed.map_err(|error| Error::invalid(format_args!("The arguments are not a JSON object: {error}. Call it again.")))
}

/// Unquotes each argument that `schema` wants as a number, boolean, list or object, and that came as a string of one.
pub fn unquote(arguments: &mut Map<String, Value>, schema: &Value) {
    for (name, value) in arguments {
        let wanted = &schema["properties"][name.as_str()]["type"];
        let wants =
            |kind: &str| wanted == kind || wanted.as_array().is_some_and(|all| all.iter().any(|one| one == kind));
        let Some(text) = value.as_str() else { continue };
        if wanted.is_null() || wants("string") {
            continue;
        }
        let Ok(inner) = serde_json::from_str::<Value>(text) else { continue };
        let fits = match &inner {
            Value::Bool(_) => wants("boolean"),
            Value::Number(_) => wants("number") || wants("integer"),
            Value::Array(_) => wants("array"),
            Value::Object(_) => wants("object"),
            Value::Null | Value::String(_) => false,
        };
        if fits {
            *value = inner;
        }
    }
}
