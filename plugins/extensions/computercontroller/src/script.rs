//! Running a script to its end, and the `automation_script` tool.

use std::io::Write;

use brant_sdk::process::{Exit, STDERR, STDOUT, Spawn};
use brant_sdk::{Call, Content, Error, Preview, Result, Tool, ToolResult};
use brant_shell::Shell;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Computer, cache, files};

/// Limit: a script for `automation_script`, in bytes. Past it: refused.
/// Linux takes no longer argument.
const MAX_SCRIPT_BYTES: usize = (128 << 10) - 1;
/// Limit: the output of `automation_script`, in bytes. Past it: the script is stopped.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// Run a script, with no input, and wait for its end.
#[derive(Deserialize, JsonSchema)]
pub struct AutomationScript {
    pub language: Language,
    pub script: String,
    /// Keep the output in the cache
    #[serde(default)]
    pub save_output: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Shell,
    Batch,
    Ruby,
    Powershell,
    #[serde(skip)]
    AppleScript,
}

impl AutomationScript {
    /// What runs it. Only `cmd` cannot take a script as an argument, and is given a file.
    fn spawn(&self) -> Result<Spawn> {
        if self.script.trim().is_empty() || self.script.len() > MAX_SCRIPT_BYTES {
            return Err(Error::invalid("`script` must hold some code, and less than 128 KB"));
        }
        let program = match self.language {
            Language::Shell => return Shell::bash().spawn(&self.script),
            Language::Batch if cfg!(windows) => return Ok(Spawn::new("cmd").args(["/D", "/Q", "/C"])),
            Language::Batch => return Err(Error::invalid("batch scripts run only on Windows; use `shell`")),
            Language::Ruby => "ruby",
            Language::Powershell => return Shell::powershell().spawn(&self.script),
            Language::AppleScript => "osascript",
        };
        Ok(Spawn::new(program).args(["-e", &self.script]))
    }
}

impl Tool<Computer> for AutomationScript {
    const NAME: &'static str = "automation_script";

    fn run(self, computer: &Computer, call: &Call) -> Result<ToolResult> {
        let spawn = self.spawn()?;
        let finished = if matches!(self.language, Language::Batch) {
            let mut file = tempfile::Builder::new().suffix(".bat").tempfile()?;
            file.write_all(self.script.as_bytes())?;
            let path = file.into_temp_path();
            finish(spawn.args([format!("\"{}\"", path.display())]), call)?
        } else {
            finish(spawn, call)?
        };
        finished.report(computer, self.save_output)
    }

    fn preview(self, _computer: &Computer, _call: &Call) -> Result<Preview> {
        let spawn = self.spawn()?;
        Ok(match self.language {
            Language::Shell => running(self.script),
            Language::Batch => Preview { shell: "cmd".into(), ..running(self.script) },
            Language::Powershell => {
                let flags = ["-NoProfile", "-NonInteractive", "-Command", &self.script];
                running(shell_line(&Spawn::new(spawn.program).args(flags))?)
            }
            Language::Ruby | Language::AppleScript => running(shell_line(&spawn)?),
        })
    }
}

pub fn running(command: String) -> Preview {
    Preview { summary: command.clone(), command: Some(command), shell: "bash".into(), ..Preview::default() }
}

/// The line that would have a shell do the same.
pub fn shell_line(spawn: &Spawn) -> Result<String> {
    shlex::try_join([&spawn.program].into_iter().chain(&spawn.args).map(String::as_str)).map_err(Error::invalid)
}

pub struct Finished {
    pub exit: Exit,
    /// Standard output and error, as they came.
    pub output: String,
}

/// Runs a program until it exits. It is killed if the call is cancelled or it writes without end.
pub fn finish(spawn: Spawn, call: &Call) -> Result<Finished> {
    let child = spawn.output(STDOUT).output(STDERR).start(call)?;
    let collect = || {
        let mut output = Vec::new();
        while output.len() as u64 <= MAX_OUTPUT_BYTES {
            let (received, bytes) = child.read(call, &[STDOUT, STDERR], true, None)?;
            if let Some(exit) = received.exit.filter(|_| bytes.is_empty()) {
                return Ok(Finished { exit, output: brant_sdk::text::decode(&output).into() });
            }
            output.extend(bytes);
        }
        Err(files::too_large("the script was stopped: its output", MAX_OUTPUT_BYTES))
    };
    collect().inspect_err(|_| drop(child.kill()))
}

impl Finished {
    pub fn report(self, Computer { cache, .. }: &Computer, save: bool) -> Result<ToolResult> {
        let mut parts = Vec::new();
        if save {
            let file = cache.keep("script", "txt", self.output.as_bytes())?;
            parts.extend([cache::page(&self.output, 0, &file), format!("Saved {}.", file.display())]);
        } else {
            parts.push(cache.shorten("script", self.output)?);
        }
        parts.retain(|part| !part.is_empty());
        let is_error = !self.exit.success();
        if is_error || parts.is_empty() {
            parts.push(format!("Ended with {}.", self.exit));
        }
        let text = parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n");
        Ok(ToolResult { content: vec![Content::text(text)], is_error, ..ToolResult::default() })
    }
}
