//! Short-lived tokens from a helper command.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use crate::process::{Child, STDERR, STDOUT, Spawn};
use crate::{Context, Error, ErrorKind, Host, Result};

/// Limit: what a provider's token command prints, in bytes. Past it: the request fails.
const MAX_OUTPUT_BYTES: usize = 64 << 10;

/// A program that prints a token, bare or as the `access_token` of a JSON object. No shell is involved.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct TokenCommand {
    /// A name in `PATH`, or a path.
    pub command: String,
    /// Its arguments.
    #[serde(default)]
    pub args: Vec<String>,
    /// Its folder, if not the session's. Give an absolute `command` or `cwd`, or a project could supply the script.
    pub cwd: Option<PathBuf>,
    /// The seconds after which it runs again, 3600 by default. With 0 it does so only after a 401.
    pub refresh_interval: Option<u64>,
    /// The seconds that it may take, 10 by default.
    pub timeout_seconds: Option<u64>,
    /// The header for the token, if not `auth_header`.
    pub header: Option<String>,
}

impl TokenCommand {
    /// `command` with these arguments, and a minute to run: clouds' own programs are slow to start.
    pub fn new(command: &str, args: &[impl AsRef<str>]) -> Self {
        let args = args.iter().map(|arg| arg.as_ref().into()).collect();
        Self { command: command.into(), args, timeout_seconds: Some(60), ..Self::default() }
    }

    /// When a token that was got just now is to be replaced.
    pub(super) fn expiry(&self) -> Option<Instant> {
        let seconds = Some(self.refresh_interval.unwrap_or(3600)).filter(|&seconds| seconds > 0)?;
        Instant::now().checked_add(Duration::from_secs(seconds))
    }

    /// Runs it, and gives the token.
    pub fn run(&self, host: &Host) -> Result<String> {
        self.run_with(host, |output| {
            let json: Value = serde_json::from_str(output).unwrap_or_default();
            match json["access_token"].as_str().unwrap_or(output).trim() {
                token if token.is_empty() || token.contains('\n') => Err(Error::other("it must print one line")),
                token => Ok(token.to_owned()),
            }
        })
    }

    /// Runs it, and gives what `read` makes of its output. Any failure is one of [`ErrorKind::Auth`].
    pub fn run_with<T>(&self, host: &Host, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let spawn = Spawn { dir: self.cwd.clone(), ..Spawn::new(&self.command) };
        let child = spawn.args(&self.args).output(STDOUT).output(STDERR).start(host);
        let token = child.and_then(|child| read(&self.collect(host, &child).inspect_err(|_| drop(child.kill()))?));
        token.context(format_args!("the token command `{}` failed", self.command)).map_err(|mut error| {
            if error.kind != ErrorKind::Cancelled {
                error.kind = ErrorKind::Auth;
            }
            error
        })
    }

    /// Standard output, which may hold the token, is never part of an error.
    fn collect(&self, host: &Host, child: &Child) -> Result<String> {
        let start = Instant::now();
        let seconds = self.timeout_seconds.unwrap_or(10);
        let mut output = Vec::new();
        let mut complaints = Vec::new();
        let late = || Error::other(format_args!("it took over {seconds} s"));
        let exit = loop {
            let left = Duration::from_secs(seconds).checked_sub(start.elapsed()).ok_or_else(late)?;
            let (received, bytes) = child.read(host, &[STDOUT, STDERR], true, Some(left))?;
            match received.exit {
                Some(exit) if bytes.is_empty() => break exit,
                None if bytes.is_empty() && received.closed => break child.wait_for(host, left)?.ok_or_else(late)?,
                _ if received.descriptor == STDERR => complaints.extend(bytes),
                _ => output.extend(bytes),
            }
            if output.len() + complaints.len() > MAX_OUTPUT_BYTES {
                return Err(Error::other(format_args!("it printed over {} KB", MAX_OUTPUT_BYTES >> 10)));
            }
        };
        if !exit.success() {
            let complaints: String = String::from_utf8_lossy(&complaints).trim().chars().take(500).collect();
            return Err(Error::other(format!("{exit}: {complaints}").trim_end_matches([':', ' '])));
        }
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}
