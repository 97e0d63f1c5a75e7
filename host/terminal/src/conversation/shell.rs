//! `!COMMAND` and `!!COMMAND`: a command of the user's own.

use brant_base::Cancel;
use brant_context::{Event, Frontend};
use brant_os::process::{STDERR, Spawn};
use brant_sdk::chat::{ToolCall, ToolOutput};
use brant_sdk::service::Progress;
use brant_sdk::{Content, Error, ErrorKind, Preview, Result};
use brant_shell::Shell;
use brant_store::attachment;

use super::{Conversation, Next};
use crate::{programs, tools};

/// Limit: the output of `!COMMAND` that the model gets, in bytes. Past it: the end is kept.
const MAX_OUTPUT_BYTES: usize = 50_000;
/// Secrets are masked in more than is kept, so that the cut never leaves half of one.
const MASKED_BYTES: usize = 2 * MAX_OUTPUT_BYTES;

impl Conversation {
    /// `line` is what follows the first `!`.
    pub(super) fn run_in_shell(&mut self, line: &str, cancel: &Cancel) -> Result<Next> {
        let is_private = line.starts_with('!');
        let command = line.strip_prefix('!').unwrap_or(line).trim();
        if command.is_empty() {
            return Err(Error::invalid("write a command after the `!`"));
        }
        let scope = self.agent.scope().clone();
        let call = ToolCall { id: "!".into(), name: "$".into(), ..ToolCall::default() };
        let preview = Preview { command: Some(command.into()), ..Preview::default() };
        self.terminal.event(Event::ToolStart { call: &call, preview: &preview });
        let spawn = own_shell(scope.settings.text("SHELL").as_deref(), command)?;
        let mut bytes = Vec::new();
        let exit = programs::run(&scope, spawn, cancel, &mut |more| {
            let progress = Progress { output: brant_sdk::text::decode(more).into(), ..Progress::default() };
            self.terminal.event(Event::Progress { call_id: Some(&call.id), progress: &progress });
            bytes.extend(more);
            bytes.drain(..bytes.len().saturating_sub(MASKED_BYTES));
        });
        let ending = match exit {
            Ok(exit) if exit.code == Some(0) => String::new(),
            Ok(exit) => exit.code.map_or("[ended by a signal]".into(), |code| format!("[exit status {code}]")),
            Err(error) if error.kind == ErrorKind::Cancelled => "[stopped]".into(),
            Err(error) => return Err(error),
        };
        let output = console::strip_ansi_codes(&brant_sdk::text::decode(&bytes)).into_owned();
        let content = vec![Content::text(format!("{}\n{ending}", output.trim_end()).trim())];
        self.terminal.view().show_whole(&ToolOutput {
            id: call.id,
            content,
            is_error: !ending.is_empty(),
            ..ToolOutput::default()
        });
        if !is_private {
            scope.app.secrets.learn_from_output(&output);
            let masked = scope.app.secrets.redact_output(&output);
            let start = if masked.len() > MAX_OUTPUT_BYTES { "[the start is left out]\n" } else { "" };
            let kept = tools::last_bytes(&masked, MAX_OUTPUT_BYTES).trim_end();
            let told = format!("$ {command}\n{start}{kept}\n{ending}");
            self.commands_run.push(attachment::described("the output of a command that the user ran", told.trim_end()));
        }
        Ok(Next::Wait)
    }
}

/// What runs `command` in the user's login shell. Windows has none, so there it is the model's.
fn own_shell(chosen: Option<&str>, command: &str) -> Result<Spawn> {
    if cfg!(windows) {
        return Ok(Shell::for_commands(chosen).spawn(command)?.output(STDERR));
    }
    let shell = std::env::var("SHELL").ok().filter(|shell| !shell.is_empty()).unwrap_or_else(|| "sh".into());
    // The outer shell joins the two streams, in words that the user's own may not have.
    Ok(Spawn::new("sh").args(["-c", r#"exec "$0" -c "$1" 2>&1"#, &shell, command]))
}
