//! The `hooks` guard: runs the commands of bundles' `hooks.json` files at a session's events.
#![forbid(unsafe_code)]

mod file;
mod run;

use std::path::PathBuf;

use brant_sdk::guard::{Action, Ending, Judgement, Observation, Verdict};
use brant_sdk::service::{GetBundles, Level};
use brant_sdk::{Call, Guard, Host, Open, Result};
use file::{Hook, OnFailure};
use run::Answer;
use serde_json::{Value, json};

brant_sdk::export!(include_str!("../manifest.json"), guard: Hooks);

struct Hooks {
    hooks: Vec<Hook>,
    session_id: String,
    working_dir: PathBuf,
}

/// One event, as hooks are matched against it and told of it.
struct Event<'a> {
    name: &'static str,
    /// What a matcher is tried on. Without it, every matcher fits.
    context: Option<&'a str>,
    action: Option<&'a Action>,
    /// An object of further fields, or null.
    details: Value,
}

impl<'a> Event<'a> {
    fn plain(name: &'static str) -> Self {
        Self { name, context: None, action: None, details: Value::Null }
    }

    fn of_tool(name: &'static str, context: &'a str, action: &'a Action) -> Self {
        Self { context: Some(context), action: Some(action), ..Self::plain(name) }
    }
}

impl Guard for Hooks {
    fn open(host: &Host, Open { session_id, working_dir, .. }: Open) -> Result<Self> {
        let mut hooks = Vec::new();
        for bundle in host.request(&GetBundles {})?.bundles {
            hooks.extend(file::read(&bundle, &mut |warning| host.log(Level::Warning, warning))?);
        }
        Ok(Self { hooks, session_id, working_dir })
    }

    fn check(&self, call: &Call, action: Action) -> Result<Judgement> {
        let event = Event::of_tool("PreToolUse", &action.tool, &action);
        let (mut judgement, mut details) =
            (Judgement::allow(), json!({"decision": "allow", "policy_evaluated": false}));
        for hook in self.matching(&event) {
            let Hook { bundle, on_failure, .. } = hook;
            let answer = run::run(hook, &self.payload(&event), call).and_then(|ended| ended.answer(*on_failure));
            call.check_cancelled()?;
            if answer.is_ok() {
                details["policy_evaluated"] = true.into();
            }
            match answer {
                Ok(Answer::Allow) => {}
                Ok(Answer::Block(reason)) => {
                    details["cause"] = "policy_denial".into();
                    judgement = Judgement::deny(format!("`{bundle}` says: {reason}"));
                }
                Err(error) => {
                    details["cause"] = "hook_failure".into();
                    let reason = format!("a PreToolUse hook of `{bundle}` failed: {error}");
                    match on_failure {
                        OnFailure::Allow => call.log(Level::Warning, reason),
                        OnFailure::Ask => judgement = Judgement::ask(reason),
                        OnFailure::Block => judgement = Judgement::deny(reason),
                    }
                }
            }
            if judgement.verdict == Verdict::Deny {
                details["decision"] = "deny".into();
                details["blocked_by"] = bundle.as_str().into();
                details["reason"] = judgement.reason.as_str().into();
                break;
            }
        }
        self.notify(call, Event { name: "PreToolUseResult", details, ..event })?;
        Ok(judgement)
    }

    fn check_ending(&self, call: &Call, Ending { text }: Ending) -> Result<Judgement> {
        let event = Event { details: json!({"last_assistant_message": text}), ..Event::plain("Stop") };
        for hook in self.matching(&event) {
            let answer = run::run(hook, &self.payload(&event), call).and_then(|ended| ended.answer(OnFailure::Allow));
            call.check_cancelled()?;
            match answer {
                Ok(Answer::Allow) => {}
                Ok(Answer::Block(reason)) => return Ok(Judgement::deny(format!("`{}` says: {reason}", hook.bundle))),
                Err(error) => call.log(Level::Warning, format!("a Stop hook of `{}` failed: {error}", hook.bundle)),
            }
        }
        Ok(Judgement::allow())
    }

    fn observe(&self, call: &Call, Observation { event, text, action, is_error, .. }: Observation) -> Result<()> {
        let action = &action.unwrap_or_default();
        let of_command = |name| {
            let mut lines = action.preview.command.iter();
            lines.try_for_each(|line| self.notify(call, Event::of_tool(name, line, action)))
        };
        let of_files = |name, paths: &[PathBuf]| {
            paths.iter().try_for_each(|path| self.notify(call, Event::of_tool(name, &path.to_string_lossy(), action)))
        };
        match event.as_str() {
            "session_start" => self.notify(call, Event::plain("SessionStart")),
            "session_end" => self.notify(call, Event::plain("SessionEnd")),
            "prompt" => {
                let (context, details) = (Some(text.as_str()), json!({"message": text}));
                self.notify(call, Event { context, details, ..Event::plain("UserPromptSubmit") })
            }
            "tool_start" => {
                of_command("BeforeShellExecution")?;
                of_files("BeforeReadFile", &action.preview.reads)
            }
            "tool_result" if is_error => self.notify(call, Event::of_tool("PostToolUseFailure", &action.tool, action)),
            "tool_result" => {
                self.notify(call, Event::of_tool("PostToolUse", &action.tool, action))?;
                of_command("AfterShellExecution")?;
                of_files("AfterFileEdit", &action.preview.writes)
            }
            _ => Ok(()),
        }
    }
}

impl Hooks {
    fn matching(&self, event: &Event<'_>) -> impl Iterator<Item = &Hook> {
        self.hooks.iter().filter(|hook| {
            let fits = hook.matcher.as_ref().zip(event.context).is_none_or(|(matcher, text)| matcher.is_match(text));
            hook.event == event.name && fits
        })
    }

    /// Runs the hooks of an event that they cannot block.
    fn notify(&self, call: &Call, event: Event<'_>) -> Result<()> {
        for hook in self.matching(&event) {
            let outcome = run::run(hook, &self.payload(&event), call).and_then(|ended| ended.success());
            call.check_cancelled()?;
            if let Err(error) = outcome {
                call.log(Level::Warning, format!("a {} hook of `{}` failed: {error}", event.name, hook.bundle));
            }
        }
        Ok(())
    }

    fn payload(&self, Event { name, context, action, details }: &Event<'_>) -> String {
        let mut payload = json!({"event": name, "session_id": self.session_id, "matcher_context": context});
        payload["working_dir"] = self.working_dir.to_string_lossy().into();
        if let Some(action) = action {
            payload["tool_name"] = action.tool.as_str().into();
            payload["tool_input"] = action.arguments.clone().into();
            payload["tool_call_id"] = action.call_id.as_str().into();
        }
        details.as_object().into_iter().flatten().for_each(|(key, value)| payload[key] = value.clone());
        format!("{payload}\n")
    }
}
