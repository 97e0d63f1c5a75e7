//! Which shell runs commands, and how it is given one.

use std::path::Path;

use brant_sdk::process::{Child, STDERR, STDOUT, Spawn};
use brant_sdk::{Call, Error, ErrorKind, Result};

/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = (128 << 10) - 1;

pub struct Interpreter {
    /// The user's choice.
    chosen: Option<String>,
}

impl Interpreter {
    pub fn new(chosen: Option<String>) -> Self {
        Self { chosen: chosen.filter(|program| !program.is_empty()) }
    }

    pub fn name(&self) -> String {
        Path::new(self.program()).file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    pub fn start(&self, command: &str, call: &Call) -> Result<Child> {
        if command.trim().is_empty() {
            return Err(Error::invalid("`command` is empty; give a command line, such as `ls`"));
        }
        if command.len() > MAX_COMMAND_BYTES {
            return Err(Error::invalid("`command` is over 128 KB; put the long part in a file with `write`"));
        }
        let flags: &[&str] = match self.name().as_str() {
            "powershell" | "pwsh" => &["-NoProfile", "-NonInteractive", "-Command"],
            "cmd" => &["/D", "/C"],
            _ => &["-c"],
        };
        let start =
            |program| Spawn::new(program).args([flags, &[command]].concat()).output(STDOUT).output(STDERR).start(call);
        match start(self.program()) {
            // Small container images have no bash.
            Err(error) if error.kind == ErrorKind::NotFound && self.chosen.is_none() => start("sh").or(Err(error)),
            started => started,
        }
    }

    fn program(&self) -> &str {
        self.chosen.as_deref().unwrap_or(if cfg!(windows) { "powershell" } else { "bash" })
    }
}
