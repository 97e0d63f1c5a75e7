//! Reading a `hooks.json`, or the hooks in Claude Code's settings.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use brant_sdk::service::Bundle;
use brant_sdk::{Context, Error, Result, text};
use brant_shell::Shell;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::claude;

/// Limit: `hooks.json`, in bytes. Past it: the session does not start.
const MAX_BYTES: u64 = 1 << 20;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const EVENTS: [&str; 12] = [
    // A session starts or resumes. A subagent's start is no event.
    "SessionStart",
    // The session ends.
    "SessionEnd",
    // The user sends a message, on which the matcher is tried. The hook also gets `message`.
    "UserPromptSubmit",
    // The model has answered. The hook also gets `last_assistant_message` and `stop_hook_active`.
    "Stop",
    // A tool is about to run. The matcher is tried on its name. The hook also gets `tool_name`, `tool_input` and
    // `tool_call_id`.
    "PreToolUse",
    // The `PreToolUse` hooks have decided. As `PreToolUse`, and with `decision`, `policy_evaluated`, `cause`,
    // `blocked_by` and `reason`.
    "PreToolUseResult",
    // A call has succeeded. The matcher and the fields are as for `PreToolUse`.
    "PostToolUse",
    // A call has failed. The matcher and the fields are as for `PreToolUse`.
    "PostToolUseFailure",
    // A command is about to run. The matcher is tried on the command, and the fields are as for `PreToolUse`.
    "BeforeShellExecution",
    // A call that runs a command has succeeded. The matcher is tried on the command, and the fields are as for
    // `PreToolUse`.
    "AfterShellExecution",
    // A file is about to be read. The matcher is tried on its absolute path, and the fields are as for `PreToolUse`.
    "BeforeReadFile",
    // A file has been changed. The matcher is tried on its absolute path, and the fields are as for `PreToolUse`.
    "AfterFileEdit",
];

pub struct Hook {
    pub bundle: String,
    pub root: PathBuf,
    pub event: &'static str,
    pub matcher: Option<Regex>,
    pub command: String,
    /// With these, `command` is a program and no line.
    pub args: Option<Vec<String>>,
    pub timeout: Duration,
    pub on_failure: OnFailure,
    /// The one that it asks for by name.
    pub shell: Option<Shell>,
    /// Whether it is in Claude Code's own files.
    pub is_claudes: bool,
    /// The folder that it runs in, if not the session's.
    pub project: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    Allow,
    Ask,
    Block,
}

#[derive(Deserialize)]
struct Written {
    hooks: BTreeMap<String, Option<Vec<Rule>>>,
}

#[derive(Deserialize)]
struct Rule {
    matcher: Option<String>,
    hooks: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    r#type: Option<String>,
    command: Option<String>,
    #[serde(default)]
    timeout: Value,
    on_failure: Option<String>,
    // The others are Claude Code's.
    #[serde(default)]
    args: Value,
    #[serde(default)]
    shell: Value,
    #[serde(default)]
    r#if: Value,
    #[serde(default)]
    r#async: Value,
}

/// A mistake is an error, since the hook may be one that blocks. What only another agent runs is a warning, and so is
/// a mistake in that agent's own files.
pub fn read(bundle: &Bundle, warn: &mut dyn FnMut(String)) -> Result<Vec<Hook>> {
    let Some(file) = &bundle.hooks else { return Ok(Vec::new()) };
    let mut skipped = Vec::new();
    let mut read = || {
        let mut bytes = Vec::new();
        if File::open(file)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return Err(Error::invalid("over 1 MiB; move long commands to scripts"));
        }
        parse(&text::decode(&bytes), bundle, &mut |what| skipped.push(what))
    };
    let hooks = match read() {
        Err(error) if claude::owns(bundle) => {
            skipped.push(format!("all its hooks: {error}"));
            Vec::new()
        }
        hooks => hooks.context(file.display())?,
    };
    skipped.dedup();
    if !skipped.is_empty() {
        warn(format!("{}: skipped {}", file.display(), skipped.join("; ")));
    }
    Ok(hooks)
}

fn parse(text: &str, bundle: &Bundle, skip: &mut dyn FnMut(String)) -> Result<Vec<Hook>> {
    let written: Written = serde_json::from_str(text)?;
    let mut hooks = Vec::new();
    let mut unknown = Vec::new();
    for (name, rules) in written.hooks {
        let Some(event) = EVENTS.into_iter().find(|event| event.eq_ignore_ascii_case(&name.replace('_', ""))) else {
            unknown.push(name);
            continue;
        };
        for rule in rules.into_iter().flatten() {
            match rule.into_hooks(bundle, event, skip).context(&name) {
                Err(error) if claude::owns(bundle) => skip(error.message),
                of_rule => hooks.extend(of_rule?),
            }
        }
    }
    match unknown.as_slice() {
        [] => {}
        [name] => skip(format!("`{name}`, which is not an event here")),
        names => skip(format!("`{}`, which are not events here", names.join("`, `"))),
    }
    Ok(hooks)
}

impl Hook {
    pub fn mentions(&self, text: &str) -> bool {
        self.command.contains(text) || self.args.iter().flatten().any(|word| word.contains(text))
    }
}

impl Rule {
    fn into_hooks(self, bundle: &Bundle, event: &'static str, skip: &mut dyn FnMut(String)) -> Result<Vec<Hook>> {
        let matcher = self.matcher.filter(|matcher| !["", "*"].contains(&matcher.as_str()));
        let matcher =
            matcher.map(|it| claude::matcher(&it, event).map_err(Error::invalid)).transpose().context("matcher")?;
        let is_claudes = claude::owns(bundle);
        if is_claudes
            && event == "SessionStart"
            && let Some(matcher) = matcher.as_ref().filter(|matcher| !matcher.is_match("startup"))
        {
            skip(format!("a SessionStart hook for `{matcher}` alone"));
            return Ok(Vec::new());
        }
        // There it has no effect, and here it would be tried on the message.
        let matcher = matcher.filter(|_| !(is_claudes && event == "UserPromptSubmit"));
        let mut hooks = Vec::new();
        for step in self.hooks {
            match step.r#type.as_deref().filter(|kind| !kind.eq_ignore_ascii_case("command")) {
                Some(kind) => skip(format!("a {event} hook of type `{kind}`, as only `command` is run")),
                None if is_claudes && !step.r#if.is_null() => skip(format!("a {event} hook with `if`")),
                None if is_claudes && step.r#async == true => skip(format!("a {event} hook with `async`")),
                None if is_claudes && step.shell == "powershell" && !cfg!(windows) => {
                    skip(format!("a {event} hook for PowerShell"))
                }
                None => hooks.push(step.into_hook(bundle, event, matcher.clone())?),
            }
        }
        Ok(hooks)
    }
}

impl Step {
    fn into_hook(self, bundle: &Bundle, event: &'static str, matcher: Option<Regex>) -> Result<Hook> {
        let is_claudes = claude::owns(bundle);
        let seconds = self.timeout.as_f64().or_else(|| self.timeout.as_str()?.trim().parse().ok());
        let timeout = match seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).filter(|it| !it.is_zero()) {
            Some(timeout) => timeout,
            None if self.timeout.is_null() && is_claudes => claude::TIMEOUT,
            None if self.timeout.is_null() => DEFAULT_TIMEOUT,
            None => return Err(Error::invalid(format_args!("timeout is {}; give seconds, above 0", self.timeout))),
        };
        let on_failure = match self.on_failure.unwrap_or_default().to_lowercase().as_str() {
            "allow" => OnFailure::Allow,
            "" if event != "PreToolUse" || is_claudes => OnFailure::Allow,
            "" | "ask" => OnFailure::Ask,
            "block" => OnFailure::Block,
            other => return Err(Error::invalid(format_args!("on_failure is `{other}`; use allow, ask or block"))),
        };
        let command = self.command.ok_or_else(|| Error::invalid("a hook has no `command`"))?;
        Ok(Hook {
            bundle: bundle.name.clone(),
            root: bundle.dir.clone(),
            event,
            matcher,
            command,
            args: Vec::deserialize(&self.args).ok(),
            timeout,
            on_failure,
            shell: match self.shell.as_str() {
                Some("bash") => Some(Shell::bash()),
                Some("powershell") => Some(Shell::powershell()),
                _ => None,
            },
            is_claudes,
            project: claude::project_of(bundle),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(events: &str) -> (Result<Vec<Hook>>, Vec<String>) {
        let mut skipped = Vec::new();
        (parse(&format!("{{\"hooks\":\r\n{{{events}}}}}"), &Bundle::default(), &mut |it| skipped.push(it)), skipped)
    }

    #[test]
    fn a_file_is_read_as_people_save_it() {
        let (hooks, skipped) = parsed(
            r#""pre_tool_use": [{"matcher": "*", "hooks": [{"command": "a", "timeout": "5", "on_failure": "Block"},
            {"type": "prompt"}]}], "Stop": null, "PreCompact": []"#,
        );
        let hooks = hooks.unwrap();
        let read = hooks.iter().map(|it| (it.event, it.matcher.is_some(), it.timeout.as_secs(), it.on_failure));
        assert_eq!(Vec::from_iter(read), [("PreToolUse", false, 5, OnFailure::Block)]);
        assert_eq!(skipped.len(), 2);
    }

    #[test]
    fn a_mistake_is_named() {
        for (rule, cause) in [
            (r#"{"matcher": "(", "hooks": []}"#, "Stop: matcher: "),
            (r#"{"hooks": [{"command": "a", "timeout": -1}]}"#, "Stop: timeout is -1"),
            (r#"{"hooks": [{"command": "a", "on_failure": "deny"}]}"#, "use allow, ask or block"),
            (r#"{"hooks": [{}]}"#, "no `command`"),
            (r#"{"command": "a"}"#, "missing field `hooks` at line 2"),
        ] {
            let message = parsed(&format!("\"Stop\": [{rule}]")).0.err().unwrap().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
