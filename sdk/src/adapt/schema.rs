//! JSON Schema for servers that know only its plainest part.

use serde_json::{Map, Value, json};

/// How often one reference is expanded inside itself.
const MAX_RECURSION: usize = 2;
/// Limit: nesting of a tool's schema, for vendors that need it plain, in levels. Past it: deeper parts are left out.
const MAX_DEPTH: usize = 12;
/// Limit: parts of a tool's schema, for vendors that need it plain. Past it: references are not expanded.
/// A few lines can stand for billions.
const MAX_SCHEMAS: usize = 2000;

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const TEXTS: [&str; 3] = ["description", "format", "pattern"];
const NUMBERS: [&str; 2] = ["minimum", "maximum"];
const COUNTS: [&str; 4] = ["minItems", "maxItems", "minLength", "maxLength"];

type Schema = Map<String, Value>;

/// A tool's schema as an object with `properties`, in which every schema is an object with at most `type`,
/// `description`, `enum`, `anyOf`, `properties`, `required`, `items`, `format`, `pattern` and simple bounds.
///
/// References are inlined; one that is unknown or lies too deep keeps only its type. The result may allow more than
/// the original, which the tool still checks.
pub fn plain_schema(schema: &Value) -> Value {
    let plain = Inliner { root: schema, open: Vec::new(), schemas: 0 }.schema(schema, 0);
    crate::completions::parameters(&plain.into())
}

struct Inliner<'a> {
    root: &'a Value,
    /// The references being expanded.
    open: Vec<&'a str>,
    schemas: usize,
}

impl<'a> Inliner<'a> {
    fn schema(&mut self, schema: &'a Value, depth: usize) -> Schema {
        self.schemas += 1;
        let mut plain = own_keywords(schema);
        if depth >= MAX_DEPTH {
            return plain;
        }
        if let Some(properties) = schema["properties"].as_object() {
            let inner = |(name, property): (&String, _)| (name.clone(), self.schema(property, depth + 1).into());
            plain.insert("properties".into(), Value::Object(properties.iter().map(inner).collect()));
        }
        let items = [&schema["items"], &schema["items"][0], &schema["prefixItems"][0]];
        if let Some(items) = items.into_iter().find(|items| items.is_object()) {
            plain.insert("items".into(), self.schema(items, depth + 1).into());
        }
        if let Some(choices) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            plain.insert("anyOf".into(), choices.iter().map(|choice| self.schema(choice, depth + 1)).collect());
        }
        for part in schema["allOf"].as_array().into_iter().flatten() {
            merge(&mut plain, self.schema(part, depth + 1));
        }
        if let Some(reference) = schema["$ref"].as_str() {
            merge(&mut plain, self.follow(reference, depth));
        }
        plain
    }

    fn follow(&mut self, reference: &'a str, depth: usize) -> Schema {
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(target) = target else { return Schema::new() };
        let recursion = self.open.iter().filter(|open| **open == reference).count();
        if recursion >= MAX_RECURSION || self.open.len() >= MAX_DEPTH || self.schemas >= MAX_SCHEMAS {
            return own_keywords(target);
        }
        self.open.push(reference);
        let plain = self.schema(target, depth);
        self.open.pop();
        plain
    }
}

/// The keywords that hold no schema, if their values are of the right kind.
fn own_keywords(schema: &Value) -> Schema {
    let is_type = |kind: &Value| kind.as_str().is_some_and(|kind| TYPES.contains(&kind));
    let all = |list: &Value, test: &dyn Fn(&Value) -> bool| {
        list.as_array().is_some_and(|list| !list.is_empty() && list.iter().all(test))
    };
    let kept = schema.as_object().into_iter().flatten().filter_map(|(keyword, value)| {
        let is_right = match keyword.as_str() {
            "const" => return Some(("enum".into(), json!([value]))),
            "type" => is_type(value) || all(value, &is_type),
            "enum" => all(value, &|_| true),
            "required" => all(value, &Value::is_string),
            text if TEXTS.contains(&text) => value.is_string(),
            number if NUMBERS.contains(&number) => value.is_number(),
            count => COUNTS.contains(&count) && value.as_i64().is_some_and(|count| count >= 0),
        };
        is_right.then(|| (keyword.clone(), value.clone()))
    });
    kept.collect()
}

fn merge(schema: &mut Schema, other: Schema) {
    for (keyword, value) in other {
        match (schema.get_mut(&keyword), value) {
            (None, value) => drop(schema.insert(keyword, value)),
            (Some(Value::Object(own)), Value::Object(more)) if keyword == "properties" => own.extend(more),
            (Some(Value::Array(own)), Value::Array(mut more)) if keyword == "required" => {
                more.retain(|name| !own.contains(name));
                own.append(&mut more);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemas_become_plain() {
        let tree = |child: Value| json!({"type": "object", "properties": {"child": child}});
        let definitions = json!({"text": {"type": "string"}, "tree": tree(json!({"$ref": "#/$defs/tree"}))});
        for (property, expected) in [
            (json!(true), json!({})),
            (json!({"$ref": "#/$defs/text", "description": "d"}), json!({"description": "d", "type": "string"})),
            (json!({"$ref": "#/$defs/tree"}), tree(tree(json!({"type": "object"})))),
            (json!({"$ref": "https://example.com/other.json"}), json!({})),
            (json!({"oneOf": [{"const": 1}, false]}), json!({"anyOf": [{"enum": [1]}, {}]})),
            (json!({"allOf": [{"required": ["a"]}, {"required": ["a", "b"]}]}), json!({"required": ["a", "b"]})),
            (json!({"type": "text", "required": true, "description": 5, "x-note": 1}), json!({})),
        ] {
            let schema = json!({"$defs": definitions, "properties": {"x": property}});
            assert_eq!(plain_schema(&schema), json!({"type": "object", "properties": {"x": expected}}), "{property}");
        }
    }

    #[test]
    fn references_that_multiply_stay_small() {
        let level = |number: usize| {
            let next = (0..20).map(|name| (name.to_string(), json!({"$ref": format!("#/$defs/{}", number + 1)})));
            json!({"type": "object", "properties": Value::from_iter(next)})
        };
        let schema = json!({"$defs": Value::from_iter((0..30).map(level)), "$ref": "#/$defs/0"});
        assert!(plain_schema(&schema).to_string().len() < 100_000);
    }
}
