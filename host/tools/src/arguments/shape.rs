//! Reading a JSON Schema, as far as that is needed to fit a value to it.

use serde_json::{Map, Value};

/// How many references are followed in a row, as they may form a circle.
const MAX_REFERENCES: usize = 8;
const MAX_OUTLINE_DEPTH: usize = 3;

/// One place in a tool's schema.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    root: &'a Value,
    schema: &'a Value,
}

impl<'a> Shape<'a> {
    pub fn of(root: &'a Value) -> Self {
        Self { root, schema: root }.at(root)
    }

    /// Looks through a reference, and through a choice between one schema and null.
    fn at(self, mut schema: &'a Value) -> Self {
        for _ in 0..MAX_REFERENCES {
            let referred = schema["$ref"].as_str().and_then(|address| self.root.pointer(address.strip_prefix('#')?));
            let choices = schema["anyOf"].as_array().filter(|_| schema.get("properties").is_none());
            let choices: Vec<_> = choices.into_iter().flatten().filter(|choice| choice["type"] != "null").collect();
            schema = match (referred, choices.as_slice()) {
                (Some(inner), _) | (None, &[inner]) => inner,
                _ => break,
            };
        }
        Self { schema, ..self }
    }

    /// Empty if it names no type, and so may take anything.
    pub fn types(self) -> Vec<&'a str> {
        match &self.schema["type"] {
            Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
            name => name.as_str().into_iter().collect(),
        }
    }

    pub fn accepts_type_of(self, value: &Value) -> bool {
        let types = self.types();
        let has = |name| types.contains(&name);
        types.is_empty()
            || match value {
                Value::Null => has("null"),
                Value::Bool(_) => has("boolean"),
                Value::Number(number) => has("number") || (has("integer") && !number.is_f64()),
                Value::String(_) => has("string"),
                Value::Array(_) => has("array"),
                Value::Object(_) => has("object"),
            }
    }

    pub fn choices(self) -> &'a [Value] {
        self.schema["enum"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn item(self) -> Self {
        self.at(&self.schema["items"])
    }

    fn properties(self) -> Option<&'a Map<String, Value>> {
        self.schema["properties"].as_object()
    }

    pub fn field_names(self) -> impl Iterator<Item = &'a str> {
        self.properties().into_iter().flatten().map(|(name, _)| name.as_str())
    }

    pub fn field(self, name: &str) -> Option<Self> {
        Some(self.at(self.properties()?.get(name)?))
    }

    pub fn required(self) -> impl Iterator<Item = &'a str> {
        self.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// Whether it lists its fields, and gives no sign that there may be others.
    pub fn lists_all_fields(self) -> bool {
        let has_more = ["patternProperties", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"];
        self.properties().is_some()
            && self.schema.get("additionalProperties").is_none_or(|more| *more == false)
            && has_more.iter().all(|keyword| self.schema.get(keyword).is_none())
    }

    /// Such as `{path: string, limit?: integer}`.
    pub fn outline(self) -> String {
        self.outline_within(MAX_OUTLINE_DEPTH)
    }

    fn outline_within(self, depth: usize) -> String {
        let types = self.types();
        if !self.choices().is_empty() {
            return self.choices().iter().map(Value::to_string).collect::<Vec<_>>().join(" | ");
        }
        if depth > 0 && types.contains(&"array") {
            return format!("[{}]", self.item().outline_within(depth - 1));
        }
        if depth > 0 && self.properties().is_some() {
            let field = |name| {
                let mark = if self.required().any(|required| required == name) { "" } else { "?" };
                Some(format!("{name}{mark}: {}", self.field(name)?.outline_within(depth - 1)))
            };
            return format!("{{{}}}", self.field_names().filter_map(field).collect::<Vec<_>>().join(", "));
        }
        if types.is_empty() { "any".into() } else { types.join(" | ") }
    }
}

/// A tool's arguments in a line.
pub fn outline(schema: &Value) -> String {
    Shape::of(schema).outline()
}
