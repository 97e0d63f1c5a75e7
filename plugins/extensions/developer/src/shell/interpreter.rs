//! Which shell runs commands, and how it is given one.

use std::path::Path;

use brant_sdk::process::{Child, STDERR, STDOUT, Spawn};
use brant_sdk::{Call, Error, ErrorKind, Result};
use brant_shell::{Dialect, Shell};

/// Limit: a command for `shell`, in bytes. Past it: refused.
/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = (128 << 10) - 1;

/// Nobody is there to close an editor, page through output or type a password.
const UNATTENDED: [(&str, &str); 13] = [
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("AWS_PAGER", ""),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
];

pub struct Interpreter {
    shell: Shell,
    /// Whether the user chose it.
    is_chosen: bool,
}

impl Interpreter {
    pub fn new(chosen: Option<String>) -> Self {
        let chosen = chosen.filter(|program| !program.is_empty());
        Self { shell: Shell::for_commands(chosen.as_deref()), is_chosen: chosen.is_some() }
    }

    pub fn name(&self) -> String {
        self.shell.name()
    }

    /// `command` after a change to `folder`. The rules then follow it there, as they follow any `cd`.
    pub fn in_folder(&self, folder: Option<&Path>, command: &str) -> String {
        let Some(folder) = folder.map(Path::to_string_lossy) else { return command.into() };
        let is_plain = folder.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
        let quoted = self.shell.dialect.quote(&folder);
        match self.shell.dialect {
            Dialect::Cmd => format!("cd /d {quoted} & {command}"),
            _ if is_plain => format!("cd {folder}; {command}"),
            Dialect::PowerShell => format!("cd -LiteralPath {quoted}; {command}"),
            Dialect::Posix | Dialect::Other => format!("cd {quoted}; {command}"),
        }
    }

    pub fn start(&self, command: &str, folder: Option<&Path>, has_terminal: bool, call: &Call) -> Result<Child> {
        if command.trim().is_empty() {
            return Err(Error::invalid("`command` is empty; give a command line, such as `ls`"));
        }
        let command = self.in_folder(folder, command);
        if command.len() > MAX_COMMAND_BYTES {
            return Err(Error::invalid("`command` is over 128 KB; put the long part in a file with `write`"));
        }
        let mut spawn = self.shell.spawn(&command)?.output(STDOUT).output(STDERR);
        spawn.env.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        // Should the `cd` fail, the command must not run in another folder.
        spawn.dir = folder.map(Into::into);
        if has_terminal {
            // Programs then redraw little, and edit no lines.
            spawn = Spawn { terminal: true, ..spawn.env("TERM", "dumb") };
        }
        match spawn.start(call) {
            // Small container images have no bash.
            Err(error) if error.kind == ErrorKind::NotFound && !self.is_chosen && self.shell.program == "bash" => {
                Spawn { program: "sh".into(), ..spawn }.start(call).or(Err(error))
            }
            started => started,
        }
    }
}
