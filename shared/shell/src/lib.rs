//! Which shell runs a line, and how it is given one. Everything that runs or judges a line asks here, so that all agree.

mod dialect;
mod installed;

use brant_sdk::process::Spawn;
use brant_sdk::{Error, Result};

pub use self::dialect::Dialect;
use self::installed::Installed;

/// Windows PowerShell would use a code page for its pipes. Where a policy forbids the change, it still does.
const POWERSHELL_START: &str = "try { [Console]::OutputEncoding = $OutputEncoding = [Text.UTF8Encoding]::new(); \
    [Console]::InputEncoding = $OutputEncoding } catch {}\n";
/// PowerShell would turn every program's failure into status 1.
const POWERSHELL_END: &str = "\n\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }";
/// Git's bash cuts a longer argument short.
const MAX_GIT_BASH_ARGUMENT_BYTES: usize = 8000;

#[derive(Clone, Debug, PartialEq)]
pub struct Shell {
    pub program: String,
    pub dialect: Dialect,
}

impl Shell {
    /// The shell for the model's commands. `chosen` is the `SHELL` setting.
    pub fn for_commands(chosen: Option<&str>) -> Self {
        Self::exactly(Installed::here().for_commands(chosen))
    }

    /// The shell for hooks and checks. They are written for `sh`, so `chosen` counts only where there is none.
    pub fn for_scripts(chosen: Option<&str>) -> Self {
        Self::exactly(Installed::here().for_scripts(chosen))
    }

    pub fn bash() -> Self {
        Self::for_commands(Some("bash"))
    }

    pub fn powershell() -> Self {
        Self::exactly(Installed::here().powershell())
    }

    /// `program` as it is named, with no look at what is installed.
    pub fn exactly(program: impl Into<String>) -> Self {
        let program = program.into();
        Self { dialect: Dialect::of(&program), program }
    }

    /// Such as `bash` or `pwsh`.
    pub fn name(&self) -> String {
        dialect::name_of(&self.program)
    }

    /// What runs `line`, and ends with the status of its last command.
    pub fn spawn(&self, line: &str) -> Result<Spawn> {
        let spawn = Spawn::new(&self.program);
        Ok(match self.dialect {
            Dialect::PowerShell => {
                let start = if has_heading(line) { "" } else { POWERSHELL_START };
                let script = format!("{start}{line}{POWERSHELL_END}");
                spawn.args(["-NoProfile", "-NonInteractive", "-Command", &script])
            }
            Dialect::Cmd if line.trim().contains(['\n', '\r']) => {
                return Err(Error::invalid("cmd would run only the first line; join the commands with `&&`"));
            }
            Dialect::Cmd => spawn.args(["/D", "/V:OFF", "/C", line.trim()]),
            Dialect::Posix if self.program.ends_with(".exe") && git_bash_may_change(line) => {
                spawn.args(["-c", r#"eval "unset SHELL_LINE; $SHELL_LINE""#]).env("SHELL_LINE", line)
            }
            Dialect::Posix | Dialect::Other => spawn.args(["-c", line]),
        })
    }

    /// What runs `line` with `argument` at its end. That goes by a variable, so that it never becomes code.
    pub fn spawn_with_argument(&self, line: &str, argument: &str) -> Result<Spawn> {
        let word = self.dialect.quoted_variable("LAST_ARGUMENT");
        let line = match self.dialect {
            Dialect::Posix | Dialect::Other => format!("set -- {word}; {line} \"$1\""),
            Dialect::PowerShell | Dialect::Cmd => format!("{} {word}", self.dialect.as_command(line)),
        };
        Ok(self.spawn(&line)?.env("LAST_ARGUMENT", argument))
    }
}

/// `path` as Windows knows it. Git's bash has `/c/x` for `C:/x`, and `/tmp` for the user's `temporary` folder.
pub fn of_git_bash(path: &str, temporary: &str) -> String {
    let Some(rest) = path.strip_prefix("/cygdrive/").or(path.strip_prefix('/')) else { return path.into() };
    match rest.split_once('/').unwrap_or((rest, "")) {
        ("tmp", rest) => format!("{temporary}/{rest}"),
        (drive, rest) if matches!(drive.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z']) => format!("{drive}:/{rest}"),
        _ => path.into(),
    }
}

/// Whether a script for PowerShell has a statement that nothing may come before.
fn has_heading(script: &str) -> bool {
    let headings = ["using ", "param(", "param (", "[cmdletbinding"];
    script.trim_start().to_lowercase().lines().any(|line| headings.iter().any(|heading| line.starts_with(heading)))
}

/// Git's bash splits its own arguments by other rules than Windows joins them. It halves a pair of backslashes, and
/// finds quotes and wildcards in an argument that has no space.
fn git_bash_may_change(argument: &str) -> bool {
    argument.contains('\\') || !argument.contains(' ') || argument.len() > MAX_GIT_BASH_ARGUMENT_BYTES
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_line_that_goes_by_a_variable_means_the_same() {
        let spawn = Shell::exactly("bash.exe").spawn(r#"printf %s 'a\\b' "$SHELL_LINE"; exit 3"#).unwrap();
        assert!(!spawn.args.concat().contains('\\'));
        let output = Command::new("sh").args(&spawn.args).envs(&spawn.env).output().unwrap();
        assert_eq!((output.stdout.as_slice(), output.status.code()), (&br"a\\b"[..], Some(3)));
    }
}
