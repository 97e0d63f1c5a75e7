//! The `summon` extension: subagents, side by side and in the background. The host runs them.

mod agents;
mod delegate;
mod load;
mod tools;

use std::collections::BTreeMap;

use brant_sdk::agent::{ListSources, ListTasks, Task};
use brant_sdk::mcp::Offer;
use brant_sdk::{Call, Error, Extension, Host, Open, Result, ToolResult, Toolbox};

use self::tools::Tools;
use crate::optional;

pub struct Summon {
    may_delegate: bool,
    sources: BTreeMap<String, Source>,
}

/// What can be delegated to by name.
struct Source {
    description: String,
    text: String,
    /// Whether the host has prepared it. Otherwise `text` is an agent's instructions.
    is_prepared: bool,
    model: Option<String>,
    tools: Tools,
}

impl Extension for Summon {
    fn open(host: &Host, open: Open) -> Result<Self> {
        let list = optional(host.request(&ListSources {}))?;
        let mut sources = if list.may_delegate { agents::find(host, &open.working_dir)? } else { BTreeMap::new() };
        for source in list.sources {
            let (description, text) = (source.description, source.text);
            sources.insert(
                source.name,
                Source { description, text, is_prepared: true, model: None, tools: Tools::default() },
            );
        }
        Ok(Self { may_delegate: list.may_delegate, sources })
    }

    fn tools(&self) -> Toolbox<Self> {
        if self.may_delegate {
            Toolbox::new().offering::<delegate::Delegate>(Offer::UnlessLean).offering::<load::Load>(Offer::OnDemand)
        } else {
            Toolbox::new()
        }
    }

    fn instructions(&self, _call: &Call) -> Result<String> {
        Ok(self.list_sources())
    }

    fn context(&self, call: &Call) -> Result<String> {
        list_tasks(call)
    }

    fn unfinished(&self, call: &Call) -> Result<String> {
        let tasks = optional(call.request(&ListTasks {}))?.tasks;
        let running = tasks.iter().filter(|task| task.activity.is_some());
        Ok(list("Background tasks, which `load` can wait for or cancel:", running.map(status)))
    }
}

impl Summon {
    fn source(&self, name: &str) -> Result<&Source> {
        self.sources.get(name).ok_or_else(|| {
            Error::not_found(format!("There is no source or task `{name}`.\n{}", self.list_sources()).trim_end())
        })
    }

    fn list_sources(&self) -> String {
        let rows = self.sources.iter().map(|(name, source)| format!("{name}: {}", source.description));
        list("Sources that you can delegate to:", rows)
    }
}

fn list_tasks(call: &Call) -> Result<String> {
    let tasks = optional(call.request(&ListTasks {}))?.tasks;
    Ok(list("Background tasks, whose results `load` gives:", tasks.iter().map(status)))
}

/// Empty if there are no rows.
fn list(title: &str, rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.map(|row| format!("\n- {row}")).collect();
    if rows.is_empty() { rows } else { format!("{title}{rows}") }
}

fn status(task: &Task) -> String {
    let state = match (&task.activity, &task.failure) {
        (Some(activity), _) => format!("running ({activity})"),
        (None, Some(failure)) => format!("did not finish: {failure}"),
        (None, None) => "done".into(),
    };
    format!("{} ({}): {state}", task.id, task.name)
}

/// The result of a task that has ended.
fn report(task: Task) -> ToolResult {
    let text = task.output.map_or(task.text, |output| output.to_string());
    match task.failure {
        None if text.is_empty() => ToolResult::text("The subagent finished without a word."),
        None => ToolResult::text(text),
        Some(failure) if text.is_empty() => ToolResult::error(format!("The subagent did not finish: {failure}")),
        Some(failure) => ToolResult::error(format!("The subagent did not finish: {failure}\nIt last said: {text}")),
    }
}
