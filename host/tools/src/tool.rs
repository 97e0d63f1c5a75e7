//! One tool of a session.

use std::sync::Arc;

use brant_sdk::mcp::{ToolInfo, ToolMarks};
use brant_sdk::provider::ToolSpec;
use serde_json::{Map, json};

use crate::Extension;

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
        if self.marks.main_arguments.is_empty() {
            return spec;
        }
        let mut properties = Map::new();
        // Some templates sort the properties by name, and a model then takes their order from this list.
        let mut required = Vec::new();
        for entry in &self.marks.main_arguments {
            let names = entry.trim_end_matches('?');
            let (own, shown) = names.split_once(" as ").unwrap_or((names, names));
            properties.insert(shown.into(), spec.input_schema["properties"][own].clone());
            if !entry.ends_with('?') {
                required.push(shown);
            }
        }
        spec.input_schema = json!({"type": "object", "properties": properties, "required": required});
        spec
    }
}
