//! Running one hook through the host's process service, and reading its answer.

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use brant_sdk::process::{Child, Exit, STDERR, STDIN, STDOUT};
use brant_sdk::service::Progress;
use brant_sdk::{Call, Error, Result, text};
use brant_shell::Shell;
use serde_json::Value;

use crate::file::{Hook, OnFailure};
use crate::line;

/// Limit: what a hook prints on each stream, in bytes. Past it: the rest is dropped.
const MAX_OUTPUT_BYTES: usize = 64 << 10;
const MAX_REASON_CHARS: usize = 4000;
const NO_REASON: &str = "blocked";
/// The fields with which a hook of Claude Code's says something, and decides nothing.
const REMARKS: [&str; 4] = ["continue", "hookSpecificOutput", "suppressOutput", "systemMessage"];
/// How often the host is told that a slow hook has not hung the guard.
const PULSE: Duration = Duration::from_secs(30);

pub struct Ended {
    exit: Exit,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Allow,
    Ask(String),
    Block(String),
    /// Claude Code's `"continue": false`. It blocks what is about to happen, and has nothing against stopping.
    Halt(String),
}

/// `shell` runs it, unless it names another.
pub fn run(hook: &Hook, shell: &Shell, payload: &str, project: &Path, call: &Call) -> Result<Ended> {
    let shell = hook.shell.as_ref().unwrap_or(shell);
    let line = line::of(&hook.command, hook.args.as_deref(), shell.dialect)?;
    let spawn = shell.spawn(&line)?.env("PLUGIN_ROOT", hook.root.to_string_lossy());
    let spawn = spawn.env("CLAUDE_PLUGIN_ROOT", hook.root.to_string_lossy());
    let spawn = spawn.env("CLAUDE_PROJECT_DIR", project.to_string_lossy()).dir(project);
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
        let said = tidy(&text::decode_start(&self.stderr)).map(|text| format!(": {text}")).unwrap_or_default();
        if self.exit.success() { Ok(()) } else { Err(Error::other(format_args!("{}{said}", self.exit))) }
    }

    /// What it has for the model: the fields of its JSON that are meant so, or else its output, and its errors if it failed.
    pub fn report(&self) -> Option<String> {
        let stdout = text::decode_start(&self.stdout);
        let stderr = text::decode_start(&self.stderr);
        let output: Value = serde_json::from_str(&stdout).unwrap_or_default();
        let mut texts = Vec::new();
        let is_for_us = output == serde_json::json!({})
            || output["additionalContext"].is_string()
            || read_decision(&output).is_some();
        if is_for_us {
            texts.extend(output["hookSpecificOutput"]["additionalContext"].as_str());
            texts.extend(output["additionalContext"].as_str());
            if matches!(read_decision(&output), Some(Answer::Block(_))) {
                texts.extend(output["reason"].as_str());
            }
        } else {
            texts.push(stdout.trim());
        }
        if !self.exit.success() {
            texts.push(stderr.trim());
        }
        let report = texts.join("\n");
        if report.trim().is_empty() { None } else { Some(report.trim().into()) }
    }

    /// An error if it gave no decision. A stray line of output is one only for a hook that blocks on failure.
    pub fn answer(&self, on_failure: OnFailure) -> Result<Answer> {
        if self.exit.code == Some(2) {
            return Ok(Answer::Block(tidy(&text::decode_start(&self.stderr)).unwrap_or_else(|| NO_REASON.into())));
        }
        let stdout = text::decode_start(&self.stdout);
        let stdout = stdout.trim();
        let decision = read_decision(&serde_json::from_str(stdout).unwrap_or_default());
        if let Some(objection) = decision.as_ref().filter(|answer| **answer != Answer::Allow) {
            return Ok(objection.clone());
        }
        self.success()?;
        let is_chatter = stdout == "{}" || !(stdout.starts_with('{') || stdout.to_lowercase().contains("decision\""));
        if stdout.is_empty() || decision.is_some() || (is_chatter && on_failure != OnFailure::Block) {
            return Ok(Answer::Allow);
        }
        Err(Error::other(r#"its output is neither {"decision": "allow"} nor {"decision": "block"}"#))
    }
}

/// What a hook printed, in our words, Claude Code's or Cursor's. None if it is in none of them.
fn read_decision(output: &Value) -> Option<Answer> {
    let specific = &output["hookSpecificOutput"];
    let reasons =
        [&specific["permissionDecisionReason"], &output["reason"], &output["stopReason"], &output["agent_message"]];
    let reason = reasons.iter().find_map(|reason| tidy(reason.as_str()?)).unwrap_or_else(|| NO_REASON.into());
    if output["continue"] == false {
        return Some(Answer::Halt(reason));
    }
    let words = [&specific["permissionDecision"], &output["decision"], &output["permission"]];
    let words: Vec<_> = words.iter().filter_map(|word| word.as_str()).collect();
    if words.contains(&"block") || words.contains(&"deny") {
        return Some(Answer::Block(reason));
    }
    if words.contains(&"ask") {
        return Some(Answer::Ask(reason));
    }
    let has_remark = REMARKS.iter().any(|field| output.get(field).is_some());
    let all_allow = words.iter().all(|word| matches!(*word, "allow" | "approve"));
    (all_allow && (has_remark || !words.is_empty())).then_some(Answer::Allow)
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
        (0, r#"{"decision": "deny"}"#, OnFailure::Ask, block("blocked")),
        (0, r#"{"decision": "maybe", "continue": true}"#, OnFailure::Ask, None),
        (0, r#"{"systemMessage": "checked"}"#, OnFailure::Block, Some(Answer::Allow)),
        (0, r#"{"permission": "ask", "reason": "sure?"}"#, OnFailure::Allow, Some(Answer::Ask("sure?".into()))),
        (0, r#"{"continue": false, "stopReason": "no"}"#, OnFailure::Allow, Some(Answer::Halt("no".into()))),
        (1, r#"{"decision": "allow"}"#, OnFailure::Ask, None),
        (1, r#"{"decision": "block", "reason": "no"}"#, OnFailure::Allow, block("no")),
        (2, "", OnFailure::Allow, block("why")),
    ] {
        let ended =
            Ended { exit: Exit { code: Some(code), signal: None }, stdout: stdout.into(), stderr: "why\n".into() };
        assert_eq!(ended.answer(on_failure).ok(), expected, "{code} {stdout}");
    }
}
