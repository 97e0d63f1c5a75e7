//! The `shell` and `job` tools.

mod capture;
mod interpreter;
mod job;
mod jobs;
mod report;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use brant_sdk::{Call, Preview, Result, Tool, ToolResult};
pub use interpreter::Interpreter;
pub use jobs::Jobs;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Developer;
use crate::number::Number;
use job::Until;

const DEFAULT_WAIT: Duration = Duration::from_secs(30);
/// How long the pipes may stay open after the shell exits before something is taken to be left running.
const SETTLE: Duration = Duration::from_millis(100);

/// Run a command in a new shell, with no input. If it outlasts timeout_secs, it keeps running as a job.
#[derive(Deserialize, JsonSchema)]
pub struct Shell {
    command: String,
    /// Default 30
    timeout_secs: Option<Number>,
}

impl Tool<Developer> for Shell {
    const NAME: &'static str = "shell";

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let job = developer.jobs.watch(developer.shell.start(&self.command, call)?, &self.command)?;
        let waited = job.wait(call, Until::Exit, wait_time(self.timeout_secs));
        let waited = waited.and_then(|exited| if exited { job.wait(call, Until::Silence, SETTLE) } else { Ok(false) });
        if let Err(cancelled) = waited {
            job.kill()?;
            return Err(cancelled);
        }
        let report = job.report();
        let id = (!report.over).then(|| developer.jobs.keep(job)).transpose()?;
        Ok(report.for_shell(id))
    }

    fn preview(self, _developer: &Developer, _call: &Call) -> Result<Preview> {
        Ok(Preview { summary: self.command.clone(), command: Some(self.command), ..Preview::default() })
    }
}

/// Get a shell job's new output, wait for its end, or stop it.
#[derive(Deserialize, JsonSchema)]
pub struct JobControl {
    id: Number,
    action: Option<Action>,
    /// Longest wait
    timeout_secs: Option<Number>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    Read,
    Wait,
    Stop,
}

impl Tool<Developer> for JobControl {
    const NAME: &'static str = "job";

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let (Number(id), action) = (self.id, self.action.unwrap_or_default());
        let job = developer.jobs.find(id)?;
        match action {
            Action::Read => false,
            Action::Wait => job.wait(call, Until::Silence, wait_time(self.timeout_secs))?,
            Action::Stop => job.kill().and_then(|()| job.wait(call, Until::Silence, Duration::from_secs(2)))?,
        };
        let (report, stopped) = (job.report(), matches!(action, Action::Stop));
        if report.over {
            developer.jobs.forget(id);
        }
        Ok(report.for_job(id, stopped))
    }

    fn preview(self, _developer: &Developer, _call: &Call) -> Result<Preview> {
        let summary = format!("{:?} {}", self.action.unwrap_or_default(), self.id.0).to_lowercase();
        Ok(Preview { summary, ..Preview::default() })
    }
}

fn wait_time(seconds: Option<Number>) -> Duration {
    seconds.map_or(DEFAULT_WAIT, |seconds| Duration::from_secs(seconds.0.into()))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
