//! An answer as data: the schema that it must fit, and the tool through which the model gives it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_agent::jobs::Ending;
use brant_agent::{Agent, AtStop, TurnRule};
use brant_base::json_schema::Schema;
use brant_base::sync::lock;
use brant_base::{Cancel, files};
use brant_config::settings::ExtensionConfig;
use brant_context::Stop;
use brant_sdk::chat::Message;
use brant_sdk::mcp::{CallTool, ToolInfo};
use brant_sdk::service::Progress;
use brant_sdk::{Context, Error, Result, ToolResult};
use brant_tools::{Backend, Extension};
use serde::Serialize;
use serde_json::{Value, json};

pub const TOOL: &str = "recipe__final_output";
/// How often a model that stops without its result is told to hand it in.
const MAX_REMINDERS: u64 = 2;
/// A tool's arguments are an object, so an answer of another type stands under this key.
const WRAPPER: &str = "result";
const CONSTRAINTS: [&str; 8] = ["type", "properties", "$ref", "allOf", "anyOf", "oneOf", "enum", "const"];

#[derive(Clone, Serialize)]
pub struct Response {
    pub json_schema: Value,
    #[serde(skip)]
    compiled: Arc<Schema>,
}

impl fmt::Debug for Response {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.json_schema.fmt(formatter)
    }
}

impl Response {
    /// Fails if this is no JSON Schema, or refers to another file.
    pub fn new(json_schema: Value) -> Result<Self> {
        Ok(Self { compiled: Arc::new(Schema::new(&json_schema)?), json_schema })
    }

    /// The schema in a file of JSON or YAML.
    pub fn read(path: &Path) -> Result<Self> {
        let schema: Value = files::parse_yaml(&files::read_text(path)?, path)?;
        // A sample answer, or a schema inside a vendor's wrapper, is a valid schema too, and lets anything pass.
        if CONSTRAINTS.iter().all(|keyword| schema.get(keyword).is_none()) {
            let example = r#"{"type": "object", "properties": {...}}"#;
            return Err(Error::invalid(format_args!("{}: expected a JSON Schema, such as {example}", path.display())));
        }
        Self::new(schema).context(path.display())
    }

    /// Has the model do `task`, and hand in a result that fits. It is an error if it does not.
    pub fn ask(&self, agent: &mut Agent, task: Message, cancel: &Cancel) -> Result<Ending> {
        let handed_in = Arc::new(HandedIn::default());
        let stop = self.while_expected(agent, &handed_in, |agent| agent.prompt(task, cancel))?;
        match (stop, handed_in.take()) {
            (Stop::Done, None) => Err(Error::other("the model did not hand in the result that the schema asks for")),
            (stop, output) => Ok(Ending { stop, output: output.filter(|_| stop == Stop::Done) }),
        }
    }

    /// Does `work` while the model has the tool for its result, and may not stop without using it.
    pub(super) fn while_expected<T>(
        &self,
        agent: &mut Agent,
        handed_in: &Arc<HandedIn>,
        work: impl FnOnce(&mut Agent) -> T,
    ) -> T {
        agent.scope().extensions.offer_for_task(Some(self.extension(handed_in.clone())));
        let outcome = agent.under_rule(handed_in.clone(), work);
        agent.scope().extensions.offer_for_task(None);
        outcome
    }

    /// The extension with the one tool, which puts an answer that fits into `output`.
    fn extension(&self, output: Arc<HandedIn>) -> Extension {
        let config = ExtensionConfig::builtin("recipe");
        let backend = Box::new(Tool { response: self.clone(), output });
        Extension { config, backend, trusted: true, unprefixed: false, aliases: BTreeMap::new() }
    }

    fn is_wrapped(&self) -> bool {
        self.json_schema["type"].as_str().is_some_and(|kind| kind != "object")
    }
}

/// Holds the result, and keeps the model from stopping without one.
#[derive(Default)]
pub(super) struct HandedIn {
    result: Mutex<Option<Value>>,
    /// Whether the loop has yet to hear of it.
    is_new: AtomicBool,
}

impl HandedIn {
    pub fn take(&self) -> Option<Value> {
        self.is_new.store(false, Ordering::Relaxed);
        lock(&self.result).take()
    }
}

impl TurnRule for HandedIn {
    fn on_stop(&self, _: &str, times_sent_back: u64, _: &Cancel) -> Result<AtStop> {
        if times_sent_back >= MAX_REMINDERS || lock(&self.result).is_some() {
            return Ok(AtStop::Pass);
        }
        Ok(AtStop::GoOn(format!("The task is not done until you hand in its result with {TOOL}.")))
    }

    fn take_answer(&self) -> Option<String> {
        if !self.is_new.swap(false, Ordering::Relaxed) {
            return None;
        }
        lock(&self.result).as_ref().map(Value::to_string)
    }
}

struct Tool {
    response: Response,
    output: Arc<HandedIn>,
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

    fn takes_answer(&self) -> bool {
        true
    }

    fn instructions(&self, _: &Cancel) -> Result<String> {
        Ok(format!("When the work is done, hand in its result with {TOOL}. An answer in words does not count."))
    }

    fn call(&self, call: &CallTool, _: Duration, _: &Cancel, _: &mut dyn FnMut(Progress)) -> Result<ToolResult> {
        let mut answer = Value::Object(call.arguments.clone());
        if self.response.is_wrapped() {
            answer = answer[WRAPPER].take();
        }
        if let Err(causes) = self.response.compiled.check(&answer) {
            return Ok(ToolResult::error(format!("This does not fit the schema. Mend it and call again.\n{causes}")));
        }
        *lock(&self.output.result) = Some(answer);
        self.output.is_new.store(true, Ordering::Relaxed);
        Ok(ToolResult::text("Accepted."))
    }
}
