//! Tools' schemas as OpenAI takes them.

use serde_json::{Value, json};

/// A tool's schema within OpenAI's rules, since one that breaks them fails the whole request: a plain object at the
/// top, and `items` on every array.
pub fn parameters(schema: &Value) -> Value {
    let mut top = schema.as_object().cloned().unwrap_or_default();
    let mut properties =
        top.get_mut("properties").and_then(Value::as_object_mut).map(std::mem::take).unwrap_or_default();
    let choices = ["allOf", "anyOf", "oneOf", "enum", "not"].map(|keyword| top.shift_remove(keyword));
    let branches = choices.iter().flatten().filter_map(Value::as_array).flatten();
    for (name, property) in branches.filter_map(|branch| branch["properties"].as_object()).flatten() {
        properties.entry(name).or_insert_with(|| property.clone());
    }
    top.insert("type".into(), "object".into());
    top.insert("properties".into(), properties.into());
    let mut schema = top.into();
    add_items(&mut schema);
    schema
}

fn add_items(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    let is_array =
        |kind: &Value| kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&"array".into()));
    if keywords.get("type").is_some_and(is_array) {
        keywords.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => named.values_mut().for_each(add_items),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => list.iter_mut().for_each(add_items),
            ("items" | "additionalProperties", inner) => add_items(inner),
            _ => {}
        }
    }
}
