//! An answer as data: the schema that it must fit, and the tool through which the model gives it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_sdk::ToolResult;
use brant_sdk::mcp::{CallTool, ToolInfo};
use brant_sdk::service::Progress;
use serde::Serialize;
use serde_json::{Value, json};

use crate::extensions::{Backend, Extension};
use crate::settings::ExtensionConfig;
use crate::sync::lock;
use crate::{Cancel, Error, Result};

pub const TOOL: &str = "recipe__final_output";
/// A tool's arguments are an object, so an answer of another type stands under this key.
const WRAPPER: &str = "result";
const ADDRESS: &str = "recipe:///json_schema";

#[derive(Clone, Serialize)]
pub struct Response {
    pub json_schema: Value,
    #[serde(skip)]
    compiled: Arc<(boon::Schemas, boon::SchemaIndex)>,
}

impl fmt::Debug for Response {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.json_schema.fmt(formatter)
    }
}

impl Response {
    /// Fails if this is no JSON Schema, or refers to another file.
    pub fn new(json_schema: Value) -> Result<Self> {
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        let explain = |error: boon::CompileError| match &error {
            boon::CompileError::ValidationError { src, .. } => {
                Error::invalid(format_args!("not a valid JSON Schema: {}", causes(src).join("; ")))
            }
            _ => Error::invalid(format_args!("not a valid JSON Schema, whole in itself: {error:#}")),
        };
        compiler.add_resource(ADDRESS, json_schema.clone()).map_err(explain)?;
        let index = compiler.compile(ADDRESS, &mut schemas).map_err(explain)?;
        Ok(Self { json_schema, compiled: Arc::new((schemas, index)) })
    }

    /// The extension with the one tool, which puts an answer that fits into `output`.
    pub(super) fn extension(&self, output: Arc<Mutex<Option<Value>>>) -> Extension {
        let (config, backend) = (ExtensionConfig::builtin("recipe"), Box::new(Tool { response: self.clone(), output }));
        Extension { config, backend, trusted: true, unprefixed: false, aliases: BTreeMap::new() }
    }

    fn is_wrapped(&self) -> bool {
        self.json_schema["type"].as_str().is_some_and(|kind| kind != "object")
    }
}

fn causes(error: &boon::ValidationError<'_, '_>) -> Vec<String> {
    match error.causes.as_slice() {
        [] => vec![format!("at `/{}`: {}", error.instance_location.to_string().trim_start_matches('/'), error.kind)],
        inner => inner.iter().flat_map(causes).take(20).collect(),
    }
}

struct Tool {
    response: Response,
    output: Arc<Mutex<Option<Value>>>,
}

impl Backend for Tool {
    fn tools(&self, _: &Cancel) -> Result<Vec<ToolInfo>> {
        let mut input_schema = self.response.json_schema.clone();
        if self.response.is_wrapped() {
            input_schema = json!({"properties": {WRAPPER: input_schema}, "required": [WRAPPER]});
            // References start from the root.
            for key in ["$defs", "definitions"] {
                if let Some(definitions) =
                    input_schema["properties"][WRAPPER].as_object_mut().and_then(|it| it.remove(key))
                {
                    input_schema[key] = definitions;
                }
            }
        }
        if let Some(schema) = input_schema.as_object_mut() {
            schema.insert("type".into(), "object".into());
        }
        let description = "Hands in the task's result, and ends the task.".into();
        Ok(vec![ToolInfo { name: "final_output".into(), description, input_schema, ..ToolInfo::default() }])
    }

    fn instructions(&self, _: &Cancel) -> Result<String> {
        Ok(format!("When the work is done, hand in its result with {TOOL}. An answer in words does not count."))
    }

    fn call(&self, call: &CallTool, _: Duration, _: &Cancel, _: &mut dyn FnMut(Progress)) -> Result<ToolResult> {
        let mut answer = Value::Object(call.arguments.clone());
        if self.response.is_wrapped() {
            answer = answer[WRAPPER].take();
        }
        let (schemas, index) = &*self.response.compiled;
        if let Err(error) = schemas.validate(&answer, *index) {
            let causes = causes(&error).join("\n");
            return Ok(ToolResult::error(format!("This does not fit the schema. Mend it and call again.\n{causes}")));
        }
        *lock(&self.output) = Some(answer);
        Ok(ToolResult::text("Accepted."))
    }
}
