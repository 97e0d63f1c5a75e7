//! The `shell` and `job` tools.

mod capture;
mod interpreter;
mod job;
mod jobs;
mod report;
mod screen;
mod storage;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use brant_sdk::mcp::{CallTool, Offer};
use brant_sdk::{Call, Error, Preview, Result, Tool, ToolResult};
pub use interpreter::Interpreter;
pub use jobs::Jobs;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Developer;
use crate::number::Number;
use job::{Job, Until};

const DEFAULT_WAIT: Duration = Duration::from_secs(30);
/// How long the pipes may stay open after the shell exits before something is taken to be left running.
const SETTLE: Duration = Duration::from_millis(100);
/// Limit: input that `job` sends at once, in bytes. Past it: refused.
/// A terminal drops what a line has beyond 4,095 bytes.
const MAX_INPUT_BYTES: usize = 4000;
/// Ctrl-C and Ctrl-D.
const CONTROL_KEYS: [&str; 2] = ["\x03", "\x04"];

/// Run a command in a new shell.
#[derive(Deserialize, JsonSchema)]
pub struct Shell {
    command: String,
    /// Folder to run in
    cwd: Option<String>,
    /// After this it keeps running as a job; default 30
    timeout_secs: Option<Number>,
    /// Give it a terminal, to type into with `job`; otherwise it has no input
    tty: Option<bool>,
}

impl Tool<Developer> for Shell {
    const NAME: &'static str = "shell";
    const OFFER: Offer = Offer::First;
    const MAIN_ARGUMENTS: &'static [&'static str] = &["command"];

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let folder = self.folder(developer)?;
        if let Some(cwd) = self.cwd.as_ref().filter(|_| folder.is_some())
            && !developer.locate_existing(cwd)?.is_dir()
        {
            return Err(Error::invalid(format_args!("`cwd` must be a folder, and {cwd} is none")));
        }
        let has_terminal = self.tty == Some(true);
        let child = developer.shell.start(&self.command, folder.as_deref(), has_terminal, call)?;
        let job = developer.jobs.watch(Job::new(child, &self.command, folder, has_terminal))?;
        if settle(&job, wait_time(self.timeout_secs), call).is_err() {
            job.kill()?;
            return Ok(job.last_report().interrupted());
        }
        let report = job.report();
        let id = (!report.over).then(|| developer.jobs.keep(job)).transpose()?;
        Ok(report.for_shell(id))
    }

    fn preview(self, developer: &Developer, _call: &Call) -> Result<Preview> {
        let line = developer.shell.in_folder(self.folder(developer)?.as_deref(), &self.command);
        Ok(Preview { summary: line.clone(), command: Some(line), shell: developer.shell.name(), ..Preview::default() })
    }
}

impl Shell {
    /// None for the working folder.
    fn folder(&self, developer: &Developer) -> Result<Option<PathBuf>> {
        let folder = self.cwd.as_deref().filter(|cwd| !cwd.is_empty()).map(|cwd| developer.locate(cwd)).transpose()?;
        Ok(folder.filter(|folder| *folder != developer.working_dir))
    }
}

/// Waits for the job to end or to ask for input, and then for its last output.
fn settle(job: &Job, limit: Duration, call: &Call) -> Result<()> {
    if job.wait(call, Until::Pause, limit)? {
        job.wait(call, Until::Silence, SETTLE)?;
    }
    Ok(())
}

/// Get a shell job's new output, type into it, wait for its end, or stop it.
#[derive(Deserialize, JsonSchema)]
pub struct JobControl {
    id: Number,
    action: Option<Action>,
    /// Typed into its terminal, then Enter. Or \u0003 or \u0004 alone
    input: Option<String>,
    /// Longest wait
    timeout_secs: Option<Number>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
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
        let Number(id) = self.id;
        let action = self.action.unwrap_or_default();
        let limit = wait_time(self.timeout_secs);
        let job = developer.jobs.find(id)?;
        let keys = self.keys(&job)?;
        if let Some(keys) = keys.as_ref().filter(|_| job.is_running()) {
            job.type_in(keys, call)?;
        }
        match action {
            Action::Read if keys.is_some() || self.timeout_secs.is_some() => settle(&job, limit, call)?,
            Action::Read => {}
            Action::Wait => drop(job.wait(call, Until::Silence, limit)?),
            Action::Stop => {
                job.kill()?;
                job.wait(call, Until::Silence, Duration::from_secs(2))?;
            }
        }
        let report = job.report();
        if report.over {
            developer.jobs.forget(id);
        }
        Ok(report.for_job(id, action == Action::Stop))
    }

    fn preview(self, developer: &Developer, _call: &Call) -> Result<Preview> {
        let Number(id) = self.id;
        let job = self.input.as_ref().map(|_| developer.jobs.find(id)).transpose()?;
        let keys = job.as_ref().map(|job| self.keys(job)).transpose()?.flatten();
        let (Some(job), Some(keys)) = (job, keys.filter(|keys| !CONTROL_KEYS.contains(&keys.as_str()))) else {
            let summary = match self.input.as_deref() {
                Some("\x03") => format!("press Ctrl-C in {id}"),
                Some("\x04") => format!("press Ctrl-D in {id}"),
                _ => format!("{:?} {id}", self.action.unwrap_or_default()).to_lowercase(),
            };
            return Ok(Preview { summary, ..Preview::default() });
        };
        // The job may be a shell, so what is typed is judged as a command.
        let typed = keys.trim_end_matches('\r').replace('\r', "\n");
        let line = developer.shell.in_folder(job.folder.as_deref(), &typed);
        let arguments = [("command".into(), line.as_str().into())].into_iter().collect();
        Ok(Preview {
            summary: format!("type into job {id} ({}): {typed}", job.title),
            command: Some(line),
            shell: developer.shell.name(),
            is_typed: true,
            counts_as: Some(CallTool { name: Shell::NAME.into(), arguments }),
            ..Preview::default()
        })
    }
}

impl JobControl {
    /// What is sent to the terminal. It is whole lines with no key that edits them, so the gate sees what will be read.
    fn keys(&self, job: &Job) -> Result<Option<String>> {
        // Some models fill in every argument. For them, nothing to type is empty text.
        let Some(input) = self.input.as_deref().filter(|input| !input.is_empty()) else { return Ok(None) };
        if !job.has_terminal {
            return Err(Error::invalid("this job has no input; start the command with `tty: true` to type into it"));
        }
        if CONTROL_KEYS.contains(&input) {
            return Ok(Some(input.into()));
        }
        let input = input.replace("\r\n", "\n").replace('\r', "\n");
        if input.len() > MAX_INPUT_BYTES || input.contains(|c: char| c.is_control() && c != '\n') {
            return Err(Error::invalid(format_args!(
                "`input` is lines of text with no tabs, {MAX_INPUT_BYTES} bytes at most, or \\u0003 or \\u0004 alone"
            )));
        }
        Ok(Some(input.strip_suffix('\n').unwrap_or(&input).replace('\n', "\r") + "\r"))
    }
}

fn wait_time(seconds: Option<Number>) -> Duration {
    seconds.map_or(DEFAULT_WAIT, |seconds| Duration::from_secs(seconds.0.into()))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
