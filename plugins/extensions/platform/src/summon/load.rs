//! The `load` tool.

use brant_sdk::agent::{ListTasks, WaitForTask};
use brant_sdk::{Call, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Summon, list_tasks, report, status};

/// Wait for a background task's result, or read an agent or recipe. With no source, list them.
#[derive(Deserialize, JsonSchema)]
pub struct Load {
    /// A task id or a name.
    source: Option<String>,
    /// Do not wait.
    peek: Option<bool>,
    cancel: Option<bool>,
}

impl Tool<Summon> for Load {
    const NAME: &'static str = "load";
    /// Stopping a task changes nothing of the user's.
    const READ_ONLY: bool = true;

    fn run(self, summon: &Summon, call: &Call) -> Result<ToolResult> {
        let Some(name) = self.source.filter(|name| !name.trim().is_empty()) else {
            let lists = format!("{}\n{}", summon.list_sources(), list_tasks(call)?);
            return Ok(ToolResult::text(Some(lists.trim()).filter(|it| !it.is_empty()).unwrap_or("There are none.")));
        };
        let Some(task) = call.request(&ListTasks {})?.tasks.into_iter().find(|task| task.id == name) else {
            return Ok(ToolResult::text(&summon.source(&name)?.text));
        };
        let cancel = self.cancel.unwrap_or_default();
        if self.peek.unwrap_or_default() && !cancel {
            return Ok(ToolResult::text(status(&task)));
        }
        let result = report(call.request(&WaitForTask { id: name, cancel })?);
        Ok(ToolResult { is_error: result.is_error && !cancel, ..result })
    }

    fn preview(self, _summon: &Summon, _call: &Call) -> Result<Preview> {
        let summary = self.source.filter(|_| self.cancel != Some(true)).unwrap_or_default();
        Ok(Preview { summary, ..Preview::default() })
    }
}
