//! Released messages may gain methods, optional fields and, where old readers have a fallback, kinds. Nothing else.

use serde_json::{Value, json};

/// The released choices whose readers take an unknown kind in their stride.
const OPEN_CHOICES: [&str; 6] = ["ChatEvent", "Content", "ErrorKind", "Finish", "Level", "Part"];

fn released() -> Value {
    serde_json::from_str(&super::read("tests/abi-1/messages.schema.json")).unwrap()
}

/// The changes from `old` to `new` that would break a plugin or a host built against `old`.
fn breaks(old: &Value, new: &Value) -> Vec<String> {
    let (old, new) = (inline(old, old), inline(new, new));
    let mut found = Vec::new();
    for part in ["manifest", "request", "reply"] {
        compare(&old[part], &new[part], part, &mut found);
    }
    for (name, method) in old["methods"].as_object().unwrap() {
        let Some(present) = new["methods"].get(name) else {
            found.push(format!("{name} is gone"));
            continue;
        };
        for (part, schema) in method.as_object().unwrap() {
            compare(schema, &present[part], &format!("{name} {part}"), &mut found);
        }
    }
    found
}

/// Puts each definition in the place of its references: a type's name is not on the wire.
fn inline(schema: &Value, root: &Value) -> Value {
    match schema {
        Value::Array(items) => items.iter().map(|item| inline(item, root)).collect(),
        Value::Object(fields) => {
            let mut whole: Value = fields.iter().map(|(key, value)| (key.clone(), inline(value, root))).collect();
            if let Some(Value::String(reference)) = whole.as_object_mut().unwrap().remove("$ref") {
                let name = reference.trim_start_matches("#/$defs/");
                merge(&mut whole, inline(&root["$defs"][name], root));
                whole["title"] = name.into();
            }
            whole
        }
        other => other.clone(),
    }
}

fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (into, from) => *into = from,
    }
}

fn compare(old: &Value, new: &Value, place: &str, found: &mut Vec<String>) {
    let (Some(old_keys), Some(new_keys)) = (old.as_object(), new.as_object()) else {
        // Any JSON is `true` without a description, and an object with one.
        let is_anything = |schema: &Value| *schema == true || schema.is_object() && !constrains(schema);
        return found
            .extend((old != new && !(is_anything(old) && is_anything(new))).then(|| format!("{place} changed")));
    };
    for key in old_keys.keys().chain(new_keys.keys().filter(|key| !old_keys.contains_key(*key))) {
        match key.as_str() {
            "description" | "title" => {}
            // An object's default is made of its fields', which are compared in their turn.
            "default" if old[key].is_object() && new[key].is_object() => {}
            "properties" => {
                for (name, field) in old[key].as_object().into_iter().flatten() {
                    match new[key].get(name) {
                        Some(present) => compare(field, present, &format!("{place}.{name}"), found),
                        None => found.push(format!("{place}.{name} is gone")),
                    }
                }
            }
            "items" | "additionalProperties" => compare(&old[key], &new[key], &format!("{place}[]"), found),
            "oneOf" | "anyOf" | "enum" => compare_choices(old, new, key, place, found),
            _ if old[key] != new[key] => found.push(format!("{place}: {key} was {}, is {}", old[key], new[key])),
            _ => {}
        }
    }
}

fn constrains(schema: &Value) -> bool {
    schema.as_object().into_iter().flatten().any(|(key, _)| !["description", "default"].contains(&key.as_str()))
}

fn compare_choices(old: &Value, new: &Value, key: &str, place: &str, found: &mut Vec<String>) {
    let kinds = |schema: &Value| schema[key].as_array().cloned().unwrap_or_default();
    let tag = |kind: &Value| {
        let tags = [kind.get("const"), kind.pointer("/properties/type/const"), kind.get("type"), Some(kind)];
        tags[..if kind.is_object() { 3 } else { 4 }].iter().flatten().next().map_or("any".into(), ToString::to_string)
    };
    for kind in kinds(old) {
        match kinds(new).iter().find(|present| tag(present) == tag(&kind)) {
            Some(present) => compare(&kind, present, place, found),
            None => found.push(format!("{place} lost {}", tag(&kind))),
        }
    }
    if kinds(new).len() > kinds(old).len() && !OPEN_CHOICES.iter().any(|name| old["title"] == *name) {
        found.push(format!("{place} gained a kind that old readers refuse"));
    }
}

#[test]
fn released_messages_keep_their_meaning() {
    assert_eq!(breaks(&released(), &super::schema::messages()), [""; 0]);
}

/// Sets or, given null, removes the value at a place in the released schema.
#[track_caller]
fn check(parent: &str, key: &str, value: Value, first_break: Option<&str>) {
    let mut changed = released();
    match changed.pointer_mut(parent).unwrap() {
        Value::Array(items) if value.is_null() => drop(items.remove(key.parse().unwrap())),
        Value::Array(items) => items.insert(key.parse().unwrap(), value),
        Value::Object(fields) if value.is_null() => drop(fields.remove(key).unwrap()),
        parent => parent[key] = value,
    }
    assert_eq!(breaks(&released(), &changed).first().map(String::as_str), first_break);
}

#[test]
fn additions_pass() {
    check("/methods", "tools/new", json!({"params": true, "result": true}), None);
    check("/$defs/Usage/properties", "joules", json!({"type": "number"}), None);
    check("/$defs/Close", "properties", json!({"reason": {"type": "string"}}), None);
    check("/$defs/Finish/oneOf", "0", json!({"type": "string", "const": "paused"}), None);
    check("/$defs/Open", "description", json!("Other words"), None);
}

#[test]
fn other_changes_fail() {
    check("/methods", "tools/list", Value::Null, Some("tools/list is gone"));
    check("/$defs/Open/properties", "id", Value::Null, Some("open params.id is gone"));
    check(
        "/$defs/Usage/properties",
        "input_tokens",
        Value::Null,
        Some("provider/chat result.usage.input_tokens is gone"),
    );
    check("/$defs/ToolCall/properties", "id", Value::Null, Some("provider/chat params.messages[].parts[].id is gone"));
    check("/$defs/Open", "required", json!(["new"]), Some(r#"open params: required was null, is ["new"]"#));
    let retyped = r#"manifest.name: type was "string", is "array""#;
    check("/$defs/Manifest/properties/name", "type", json!("array"), Some(retyped));
    let loosened = r#"guard/check result.verdict: default was "ask", is "allow""#;
    check("/$defs/Judgement/properties/verdict", "default", json!("allow"), Some(loosened));
    check("/$defs/ErrorKind/oneOf", "0", Value::Null, Some(r#"reply.error.kind lost "auth""#));
    let closed = "guard/check result.verdict gained a kind that old readers refuse";
    check("/$defs/Verdict/oneOf", "0", json!({"type": "string", "const": "maybe"}), Some(closed));
}
