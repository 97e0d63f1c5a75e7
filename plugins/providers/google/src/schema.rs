//! Tools' schemas in the part of OpenAPI that Gemini takes. It refuses a whole request over one unknown keyword.

use brant_sdk::adapt::{self, list, text};
use serde_json::{Map, Value, json};

/// None for a tool without parameters, since an empty object is refused.
pub fn parameters(schema: &Value) -> Option<Value> {
    Some(convert(&adapt::plain_schema(schema))).filter(|schema| schema.get("properties").is_some())
}

/// Every schema has one type, or is `anyOf` and nothing else; null is a flag and not a type.
fn convert(schema: &Value) -> Value {
    let mut choices = Vec::new();
    add_choices(schema, &mut choices);
    let nullable = choices.extract_if(.., |choice| choice["type"] == "null").count() > 0;
    if choices.is_empty() {
        choices.push(of_type(schema, "string"));
    }
    if nullable {
        choices[0]["nullable"] = true.into();
    }
    if choices.len() == 1 { choices.remove(0) } else { json!({"anyOf": choices}) }
}

fn add_choices(schema: &Value, choices: &mut Vec<Value>) {
    let kinds = match &schema["type"] {
        Value::String(kind) => vec![kind.as_str()],
        Value::Array(kinds) => kinds.iter().map(text).collect(),
        _ if list(&schema["anyOf"]).is_empty() || schema["properties"].is_object() => vec![guess_type(schema)],
        _ => Vec::new(),
    };
    choices.extend(kinds.iter().map(|kind| of_type(schema, kind)));
    if kinds.is_empty() {
        let first = choices.len();
        list(&schema["anyOf"]).iter().for_each(|choice| add_choices(choice, choices));
        if let Some(choice) = choices[first..].iter_mut().find(|choice| choice["type"] != "null") {
            describe(choice, text(&schema["description"]), text(&choice["description"].clone()));
        }
    }
}

/// There is no type for "anything", so such a value goes as a string.
fn guess_type(schema: &Value) -> &'static str {
    match &schema["enum"][0] {
        _ if schema["properties"].is_object() => "object",
        _ if schema["items"].is_object() => "array",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        _ => "string",
    }
}

/// `schema` with only the keywords that apply to `kind`.
fn of_type(schema: &Value, kind: &str) -> Value {
    let bounds: &[&str] = match kind {
        "string" if schema["format"] == "date-time" => &["format"],
        "string" => &["pattern", "minLength", "maxLength"],
        "number" | "integer" => &["minimum", "maximum"],
        "array" => &["minItems", "maxItems"],
        _ => &[],
    };
    let mut converted = json!({"type": kind});
    for (keyword, value) in bounds.iter().filter_map(|keyword| Some((keyword, schema.get(keyword)?))) {
        converted[keyword] = value.clone();
    }
    let values: Vec<_> = list(&schema["enum"]).iter().filter(|value| !value.is_null()).collect();
    let mut note = String::new();
    match kind {
        "array" => converted["items"] = convert(&schema["items"]),
        "object" => add_properties(schema, &mut converted),
        _ if values.is_empty() => {}
        "string" if values.iter().all(|value| !text(value).is_empty()) => converted["enum"] = json!(values),
        // Only strings, and no empty one, can be listed.
        _ => note = format!("One of {}.", json!(values)),
    }
    describe(&mut converted, text(&schema["description"]), &note);
    converted
}

fn add_properties(schema: &Value, converted: &mut Value) {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let properties: Map<_, _> = properties.map(|(name, property)| (name.clone(), convert(property))).collect();
    let required = list(&schema["required"]).iter().filter(|name| properties.contains_key(text(name)));
    let required: Vec<_> = required.collect();
    if !required.is_empty() {
        converted["required"] = json!(required);
    }
    if !properties.is_empty() {
        converted["properties"] = properties.into();
    }
}

fn describe(schema: &mut Value, first: &str, second: &str) {
    match format!("{first} {second}").trim() {
        "" => {}
        words => schema["description"] = words.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemas_are_adapted_at_each_depth() {
        let array = |items: Value| json!({"type": "array", "items": items});
        for (property, expected) in [
            (json!({"type": ["integer", "null"], "format": "uint"}), json!({"type": "integer", "nullable": true})),
            (json!({"type": "integer", "enum": [1, 2]}), json!({"type": "integer", "description": "One of [1,2]."})),
            (json!({"const": "a"}), json!({"type": "string", "enum": ["a"]})),
            (json!({"type": "array"}), array(json!({"type": "string"}))),
            (array(json!({"type": "object", "required": ["gone"]})), array(json!({"type": "object"}))),
            (
                json!({"description": "d", "oneOf": [{"type": "null"}, {"type": ["string", "boolean"]}]}),
                json!({"anyOf": [{"type": "string", "description": "d", "nullable": true}, {"type": "boolean"}]}),
            ),
        ] {
            let converted = parameters(&json!({"properties": {"x": property}}));
            assert_eq!(converted, Some(json!({"type": "object", "properties": {"x": expected}})), "{property}");
        }
        assert_eq!(parameters(&json!({"type": "object"})), None);
    }
}
