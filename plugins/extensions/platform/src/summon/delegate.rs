//! The `delegate` tool.

use std::path::PathBuf;

use brant_sdk::agent::RunAgent;
use brant_sdk::{Call, Error, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Summon, report};

const ROLE: &str = "Another agent has given you this task. Nobody can answer your questions, and only your last \
    message is passed on: make it a full report.";
const MAX_NAME_CHARS: usize = 40;

/// Give a task to a subagent, which sees none of this conversation, and get its report. Calls in one reply run in
/// parallel: keep their files apart.
#[derive(Deserialize, JsonSchema)]
pub struct Delegate {
    /// The whole task.
    instructions: Option<String>,
    /// A named agent or recipe.
    source: Option<String>,
    /// The recipe's.
    parameters: Option<Map<String, Value>>,
    /// Some of yours; default all.
    extensions: Option<Vec<String>>,
    provider: Option<String>,
    model: Option<String>,
    temperature: Option<f64>,
    max_turns: Option<u64>,
    context: Option<String>,
    working_dir: Option<String>,
    /// Return a task id at once; `load` it before you finish.
    #[serde(rename = "async")]
    background: Option<bool>,
}

impl Tool<Summon> for Delegate {
    const NAME: &'static str = "delegate";
    const CONCURRENT: bool = true;

    fn run(self, summon: &Summon, call: &Call) -> Result<ToolResult> {
        let task = call.request(&self.request(summon)?)?;
        Ok(match task.id.as_str() {
            "" => report(task),
            id => ToolResult::text(format!("Started {id}. Get its result with load(source: \"{id}\").")),
        })
    }

    fn preview(self, summon: &Summon, _call: &Call) -> Result<Preview> {
        let request = self.request(summon)?;
        // Whoever approves the call must see all that is unusual about it, which only the arguments say.
        let is_plain = request.provider.is_none() && request.model.is_none() && request.working_dir.is_none();
        let summary = if is_plain && request.source.is_none() { request.prompt } else { String::new() };
        Ok(Preview { summary, ..Preview::default() })
    }
}

impl Delegate {
    fn request(self, summon: &Summon) -> Result<RunAgent> {
        // Models fill in arguments that they mean to leave out.
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let (task, name) = (given(self.instructions), given(self.source));
        let source = name.as_deref().map(|name| summon.source(name)).transpose()?;
        let Some(title) = name.as_deref().or(task.as_deref()).map(title) else {
            return Err(Error::invalid("Give `instructions`, a `source`, or both."));
        };
        let agent = source.filter(|source| !source.is_prepared);
        let mut parameters = self.parameters.unwrap_or_default();
        let mut prompt = Vec::from_iter(task.or(agent.map(|_| "Carry out your instructions.".into())));
        if !parameters.is_empty() && !source.is_some_and(|source| source.is_prepared) {
            prompt.push(format!("Parameters: {}", Value::from(std::mem::take(&mut parameters))));
        }
        prompt.extend(given(self.context).map(|context| format!("Context:\n{context}")));
        let tools = agent.map(|agent| agent.tools.clone()).unwrap_or_default();
        Ok(RunAgent {
            name: title,
            prompt: prompt.join("\n\n"),
            instructions: agent.map_or_else(|| ROLE.into(), |agent| format!("{ROLE}\n\n{}", agent.text)),
            source: name.filter(|_| agent.is_none()),
            parameters,
            extensions: self.extensions,
            tools: tools.allowed,
            disallowed_tools: tools.disallowed,
            provider: given(self.provider),
            model: given(self.model).or_else(|| agent?.model.clone()),
            temperature: self.temperature,
            max_turns: self.max_turns,
            working_dir: given(self.working_dir).map(PathBuf::from),
            background: self.background.unwrap_or_default(),
        })
    }
}

fn title(task: &str) -> String {
    let line = task.trim().lines().next().unwrap_or_default();
    match line.char_indices().nth(MAX_NAME_CHARS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.into(),
    }
}
