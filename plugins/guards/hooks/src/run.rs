//! Running one hook through the host's process service, and reading its answer.

use std::io::Write;
use std::time::{Duration, Instant};

use brant_sdk::process::{Child, Exit, STDERR, STDIN, STDOUT, Spawn};
use brant_sdk::service::Progress;
use brant_sdk::{Call, Error, Result};
use serde_json::Value;

use crate::file::{Hook, OnFailure};

/// What is kept of each stream.
const MAX_OUTPUT_BYTES: usize = 64 << 10;
const MAX_REASON_CHARS: usize = 4000;
/// How often the host is told that a slow hook has not hung the guard.
const PULSE: Duration = Duration::from_secs(30);

pub struct Ended {
    exit: Exit,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub enum Answer {
    Allow,
    Block(String),
}

pub fn run(hook: &Hook, payload: &str, call: &Call) -> Result<Ended> {
    let spawn = Spawn::new("sh").args(["-c", &hook.command]).env("PLUGIN_ROOT", hook.root.to_string_lossy());
    let child = spawn.input(STDIN).output(STDOUT).output(STDERR).start(call)?;
    // On its own thread and unchecked, as a hook need not read its input.
    let (mut input, payload) = (child.pipe(call, STDIN), payload.to_owned());
    std::thread::spawn(move || input.write_all(payload.as_bytes()).map(|()| input.close()));
    collect(&child, hook.timeout, call).inspect_err(|_| _ = child.kill())
}

fn collect(child: &Child, timeout: Duration, call: &Call) -> Result<Ended> {
    let (start, mut pulsed, mut stdout, mut stderr) = (Instant::now(), Instant::now(), Vec::new(), Vec::new());
    while let Some(left) = timeout.checked_sub(start.elapsed()) {
        let wait = left.min(PULSE);
        let (received, bytes) = child.read(call, &[STDOUT, STDERR], true, Some(wait))?;
        let kept = if received.descriptor == STDOUT { &mut stdout } else { &mut stderr };
        kept.extend(bytes.iter().take(MAX_OUTPUT_BYTES - kept.len()));
        let exit = if received.closed { child.wait_for(call, wait)? } else { received.exit };
        if let Some(exit) = exit.filter(|_| bytes.is_empty()) {
            return Ok(Ended { exit, stdout, stderr });
        }
        if pulsed.elapsed() >= PULSE {
            call.progress(&Progress::default());
            pulsed = Instant::now();
        }
    }
    Err(Error::other(format_args!("it took over {} s", timeout.as_secs_f64())))
}

impl Ended {
    pub fn success(&self) -> Result<()> {
        let said = tidy(&String::from_utf8_lossy(&self.stderr)).map(|text| format!(": {text}")).unwrap_or_default();
        if self.exit.success() { Ok(()) } else { Err(Error::other(format_args!("{}{said}", self.exit))) }
    }

    /// An error if it gave no decision. A stray line of output is one only for a hook that blocks on failure.
    pub fn answer(&self, on_failure: OnFailure) -> Result<Answer> {
        let block = |reason: &str| Ok(Answer::Block(tidy(reason).unwrap_or_else(|| "blocked".into())));
        if self.exit.code == Some(2) {
            return block(&String::from_utf8_lossy(&self.stderr));
        }
        let stdout = String::from_utf8_lossy(&self.stdout);
        let (stdout, decision) = (stdout.trim(), serde_json::from_slice::<Value>(&self.stdout).unwrap_or_default());
        if decision["decision"] == "block" {
            return block(decision["reason"].as_str().unwrap_or_default());
        }
        self.success()?;
        let is_chatter = stdout == "{}" || !(stdout.starts_with('{') || stdout.contains("\"decision\""));
        if stdout.is_empty() || decision["decision"] == "allow" || (is_chatter && on_failure != OnFailure::Block) {
            return Ok(Answer::Allow);
        }
        Err(Error::other(r#"its output is neither {"decision": "allow"} nor {"decision": "block"}"#))
    }
}

fn tidy(text: &str) -> Option<String> {
    Some(text.trim().chars().take(MAX_REASON_CHARS).collect()).filter(|_| !text.trim().is_empty())
}

#[test]
fn a_decision_is_read_from_the_status_and_the_output() {
    let block = |reason: &str| Some(Answer::Block(reason.into()));
    for (code, stdout, on_failure, expected) in [
        (0, "\n", OnFailure::Block, Some(Answer::Allow)),
        (0, r#"{"decision": "allow"}"#, OnFailure::Block, Some(Answer::Allow)),
        (0, "checked", OnFailure::Ask, Some(Answer::Allow)),
        (0, "checked", OnFailure::Block, None),
        (0, "checked\n{\"decision\": \"block\"}", OnFailure::Ask, None),
        (0, r#"{"decision": "deny"}"#, OnFailure::Ask, None),
        (1, r#"{"decision": "allow"}"#, OnFailure::Ask, None),
        (1, r#"{"decision": "block", "reason": "no"}"#, OnFailure::Allow, block("no")),
        (2, "", OnFailure::Allow, block("why")),
    ] {
        let ended =
            Ended { exit: Exit { code: Some(code), signal: None }, stdout: stdout.into(), stderr: "why\n".into() };
        assert_eq!(ended.answer(on_failure).ok(), expected, "{code} {stdout}");
    }
}
