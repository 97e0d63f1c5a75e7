//! Running a recipe's checks, and its `on_failure`.

use std::time::Duration;

use brant_agent::Scope;
use brant_base::Cancel;
use brant_config::settings::Mode;
use brant_os::process::{STDOUT, Spawn};
use brant_sdk::chat::ToolOutput;
use brant_sdk::guard::Action;
use brant_sdk::{Content, Context, Error, Preview, Result};
use brant_tools::docker;
use tokio::io::AsyncReadExt;

use super::Command;

/// How much of the end of a command's output is kept, in bytes.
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
        scope.gate.check_not_denied(&self.action()).context(format_args!("the recipe's command `{self}`"))
    }

    /// Runs it as the session's tools run, and gives why it failed, if it did. The audit trail has each run.
    pub(super) fn run(&self, scope: &Scope, seconds: u64, cancel: &Cancel) -> Result<Option<Failure>> {
        let action = self.action();
        scope.gate.admit_and_record(&action).context(format_args!("the recipe's command `{self}`"))?;
        let outcome = self.execute(scope, seconds, cancel);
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

    fn action(&self) -> Action {
        let preview = Preview { command: Some(self.to_string()), ..Preview::default() };
        let arguments = [("command".into(), self.to_string().into())].into_iter().collect();
        Action { extension: "developer".into(), tool: "shell".into(), arguments, preview, ..Action::default() }
    }

    fn execute(&self, scope: &Scope, seconds: u64, cancel: &Cancel) -> Result<Option<Failure>> {
        // One pipe keeps the two outputs in their order.
        let args = vec!["-c".into(), format!("exec 2>&1\n{}", self.script)];
        let spawn = Spawn {
            program: "sh".into(),
            args,
            env: self.variables.clone(),
            outputs: vec![STDOUT],
            ..Spawn::default()
        };
        let mut child = scope.launcher.spawn(&match scope.extensions.container() {
            Some(id) => docker::inside(id, spawn),
            None => spawn,
        })?;
        let pipe = child.take_output(STDOUT);
        let mut output = Vec::new();
        let exit = cancel.wait_for(Duration::from_secs(seconds), async {
            let mut read = std::pin::pin!(async {
                let (Some(mut pipe), mut buffer) = (pipe, [0; 4096]) else { return };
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
        Ok(Some(Failure { summary: redact(&format!("`{}` {ending}", self.to_string().trim())), output }))
    }
}
