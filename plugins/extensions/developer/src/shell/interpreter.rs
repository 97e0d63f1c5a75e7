//! Which shell runs commands, and how it is given one.

use std::path::Path;

use brant_sdk::process::{Child, STDERR, STDOUT, Spawn};
use brant_sdk::{Call, Error, ErrorKind, Result};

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

    /// `command` after a change to `folder`. The rules then follow it there, as they follow any `cd`.
    pub fn in_folder(&self, folder: Option<&Path>, command: &str) -> String {
        let Some(folder) = folder.map(Path::to_string_lossy) else { return command.into() };
        let is_plain = folder.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
        match self.name().as_str() {
            "cmd" => format!("cd /d \"{folder}\" & {command}"),
            _ if is_plain => format!("cd {folder}; {command}"),
            "powershell" | "pwsh" => format!("cd '{}'; {command}", folder.replace('\'', "''")),
            _ => format!("cd '{}'; {command}", folder.replace('\'', r"'\''")),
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
        let flags: &[&str] = match self.name().as_str() {
            "powershell" | "pwsh" => &["-NoProfile", "-NonInteractive", "-Command"],
            "cmd" => &["/D", "/C"],
            _ => &["-c"],
        };
        let mut spawn = Spawn::default().args([flags, &[&command]].concat()).output(STDOUT).output(STDERR);
        spawn.env.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        // Should the `cd` fail, the command must not run in another folder.
        spawn.dir = folder.map(Into::into);
        if has_terminal {
            // Programs then redraw little, and edit no lines.
            spawn = Spawn { terminal: true, ..spawn.env("TERM", "dumb") };
        }
        let start = |program: &str| Spawn { program: program.into(), ..spawn.clone() }.start(call);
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
