//! Running a recipe's checks, and its `on_failure`.

use std::time::Duration;

use brant_agent::Scope;
use brant_base::Cancel;
use brant_config::settings::Mode;
use brant_os::process::{JoinedOutput, STDERR, STDOUT};
use brant_sdk::chat::ToolOutput;
use brant_sdk::guard::Action;
use brant_sdk::{Content, Context, Error, Preview, Result};
use brant_shell::{Dialect, Shell};
use brant_tools::docker;
use tokio::io::AsyncReadExt;

use super::command::Line;
use super::{Command, windows_line};

/// Limit: the output of a recipe's check that the model gets, in bytes. Past it: the end is kept.
const KEPT: usize = 8 << 10;
/// How long its output is read once it has ended, as something that it started may hold the pipe open.
const LINGER: Duration = Duration::from_millis(100);

/// A command that did not succeed.
pub struct Failure {
    /// The command, and how it ended.
    pub summary: String,
    pub output: String,
}

impl Command {
    /// Fails in plan mode, or if a policy or a rule denies this line to the shell tool. Nobody is asked: the user
    /// chose the recipe.
    pub(super) fn permit(&self, scope: &Scope) -> Result<()> {
        if scope.mode() == Mode::Plan {
            return Err(Error::denied(format_args!("the recipe's command `{self}` cannot run in plan mode")));
        }
        let (shell, line) = self.line(scope)?;
        scope.gate.check_not_denied(&line.action(&shell)).context(format_args!("the recipe's command `{self}`"))
    }

    /// Runs it as the session's tools run, and gives why it failed, if it did. The audit trail has each run.
    pub(super) fn run(&self, scope: &Scope, seconds: u64, cancel: &Cancel) -> Result<Option<Failure>> {
        let (shell, line) = self.line(scope)?;
        let action = line.action(&shell);
        scope.gate.admit_and_record(&action).context(format_args!("the recipe's command `{self}`"))?;
        let outcome = line.execute(&shell, scope, seconds, cancel);
        let failed =
            |text: &str| ToolOutput { content: vec![Content::text(text)], is_error: true, ..Default::default() };
        let output = match &outcome {
            Ok(None) => ToolOutput::default(),
            Ok(Some(failure)) => failed(&failure.output),
            Err(error) => failed(&error.message),
        };
        scope.user.trail.tool_result(&action, &output);
        outcome
    }

    /// The shell that runs it, and its line for that shell.
    fn line(&self, scope: &Scope) -> Result<(Shell, Line)> {
        let shell = match scope.extensions.container() {
            Some(_) => Shell::exactly("sh"),
            None => Shell::for_scripts(scope.settings.text("SHELL").as_deref()),
        };
        let line = match shell.dialect {
            Dialect::Posix | Dialect::Other => Ok(self.for_sh.clone()),
            dialect => windows_line::spell(&self.parts, dialect),
        };
        Ok((shell, line.context(format_args!("the recipe's command `{self}`"))?))
    }
}

impl Line {
    fn action(&self, shell: &Shell) -> Action {
        let preview = Preview { command: Some(self.shown.clone()), shell: shell.name(), ..Preview::default() };
        let arguments = [("command".into(), self.shown.as_str().into())].into_iter().collect();
        Action { extension: "developer".into(), tool: "shell".into(), arguments, preview, ..Action::default() }
    }

    fn execute(&self, shell: &Shell, scope: &Scope, seconds: u64, cancel: &Cancel) -> Result<Option<Failure>> {
        let mut spawn = match shell.dialect {
            // One pipe keeps the two outputs in their order.
            Dialect::Posix => shell.spawn(&format!("exec 2>&1\n{}", self.script))?.output(STDOUT),
            _ => shell.spawn(&self.script)?.output(STDOUT).output(STDERR),
        };
        spawn.env.extend(self.variables.clone());
        let mut child = scope.launcher.spawn(&match scope.extensions.container() {
            Some(id) => docker::inside(id, spawn),
            None => spawn,
        })?;
        let mut pipe = JoinedOutput::of(&mut child);
        let mut output = Vec::new();
        let exit = cancel.wait_for(Duration::from_secs(seconds), async {
            let mut read = std::pin::pin!(async {
                let mut buffer = [0; 4096];
                while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
                    output.extend(&buffer[..count]);
                    // A secret is redacted whole, so the cut comes after that.
                    output.drain(..output.len().saturating_sub(2 * KEPT));
                }
            });
            tokio::select! {
                () = &mut read => {}
                _ = child.wait() => drop(tokio::time::timeout(LINGER, read).await),
            }
            child.wait().await
        })?;
        let ending = match exit {
            Some(exit) if exit.success() => return Ok(None),
            Some(exit) => format!("failed with {exit}"),
            None => format!("did not end within {seconds} s"),
        };
        let redact = |text: &str| scope.app.secrets.redact(text).into_owned();
        let output = redact(String::from_utf8_lossy(&output).trim_end());
        let output = match brant_sdk::text::ceil_word_boundary(&output, output.len().saturating_sub(KEPT)) {
            0 => output,
            cut => format!("[...]{}", &output[cut..]),
        };
        Ok(Some(Failure { summary: redact(&format!("`{}` {ending}", self.shown.trim())), output }))
    }
}
