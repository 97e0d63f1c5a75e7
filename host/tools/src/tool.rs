//! One tool of a session.

use std::sync::Arc;

use brant_sdk::mcp::{ToolInfo, ToolMarks};
use brant_sdk::provider::ToolSpec;
use serde_json::{Value, json};

use crate::{Extension, arguments};

pub struct Tool {
    /// The name that the model and the rules use.
    pub name: String,
    pub info: ToolInfo,
    pub marks: ToolMarks,
    pub extension: Arc<Extension>,
}

impl Tool {
    /// Whether both change nothing, or they are one tool that says it can bear it.
    pub fn may_run_beside(&self, other: &Self) -> bool {
        (self.info.annotations.read_only_hint && other.info.annotations.read_only_hint)
            || (self.marks.concurrent && self.name == other.name)
    }

    pub(crate) fn spec(&self) -> ToolSpec {
        let schema = &self.info.input_schema;
        let input_schema = if schema.is_object() { schema.clone() } else { json!({"type": "object"}) };
        ToolSpec { name: self.name.clone(), description: self.info.description.clone(), input_schema }
    }

    /// Its definition with its main arguments alone.
    pub(crate) fn brief_spec(&self) -> ToolSpec {
        let mut spec = self.spec();
        let main = &self.marks.main_arguments;
        if let Some(Value::Object(properties)) = spec.input_schema.get_mut("properties")
            && !main.is_empty()
        {
            properties.retain(|name, _| main.iter().any(|main| main.trim_end_matches('?') == name));
            // Some templates sort the properties by name, and a model then takes their order from this list.
            spec.input_schema["required"] = main.iter().filter(|name| !name.ends_with('?')).cloned().collect();
        }
        spec
    }

    /// Its arguments in a line, for an error.
    pub(crate) fn outline(&self) -> String {
        arguments::outline(&self.info.input_schema)
    }
}
