//! Runs the commands of bundles' `hooks.json` files at a session's events: as a guard where they judge, and as
//! middleware where they report to the model.
#![forbid(unsafe_code)]

mod claude;
mod file;
mod line;
mod reports;
mod run;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use brant_sdk::guard::{Action, Ending, Judgement, Observation, Verdict};
use brant_sdk::service::{GetBundles, Level};
use brant_sdk::{Call, Guard, Host, Open, Result};
use brant_shell::Shell;
use serde_json::{Value, json};

use self::file::{Hook, OnFailure};
use self::run::{Answer, Ended};

brant_sdk::export!(include_str!("../manifest.json"), guard: Hooks, middleware: reports::Reports);

struct Hooks {
    hooks: Vec<Hook>,
    shell: Shell,
    session_id: String,
    working_dir: PathBuf,
    /// Whether a `Stop` hook has sent the model back to work in this turn.
    has_objected: AtomicBool,
}

/// One event, as hooks are matched against it and told of it.
struct Event<'a> {
    name: &'static str,
    subject: Subject<'a>,
    action: Option<&'a Action>,
    /// An object of further fields, or null.
    details: Value,
}

/// What a matcher is tried on.
#[derive(Clone, Copy)]
enum Subject<'a> {
    /// Every matcher fits.
    Nothing,
    Text(&'a str),
    /// The tool's name, and other agents' names for it.
    Tool(&'a Action),
}

/// What the hooks of an event that they can block have made of it.
struct Decision {
    judgement: Judgement,
    /// The fields of `PreToolUseResult`.
    details: Value,
    /// What those that had no objection want the model to know.
    reports: Vec<String>,
}

impl<'a> Event<'a> {
    fn plain(name: &'static str) -> Self {
        Self { name, subject: Subject::Nothing, action: None, details: Value::Null }
    }

    fn of_tool(name: &'static str, action: &'a Action) -> Self {
        Self { subject: Subject::Tool(action), action: Some(action), ..Self::plain(name) }
    }

    /// About one command or path of a call.
    fn of_part(name: &'static str, part: &'a str, action: &'a Action) -> Self {
        Self { subject: Subject::Text(part), action: Some(action), ..Self::plain(name) }
    }
}

impl Guard for Hooks {
    fn open(host: &Host, open: Open) -> Result<Self> {
        Self::read(host, open.session_id, open.working_dir, &mut |warning| host.log(Level::Warning, warning))
    }

    fn check(&self, call: &Call, action: Action) -> Result<Judgement> {
        let event = Event::of_tool("PreToolUse", &action);
        let Decision { mut judgement, details, .. } = self.decide(call, &event)?;
        self.notify(call, Event { name: "PreToolUseResult", details, ..event })?;

        let other_files = other_files_of(&action);
        let paths: Vec<_> = action.preview.reads.iter().map(|path| path.to_string_lossy()).collect();
        let commands = action.preview.command.iter().map(|line| Event::of_part("BeforeShellExecution", line, &action));
        let reads = paths.iter().map(|path| Event::of_part("BeforeReadFile", path, &action));
        let others = other_files.iter().map(|other| Event::of_tool("PreToolUse", other));
        for event in others.chain(commands).chain(reads) {
            if judgement.verdict == Verdict::Deny {
                break;
            }
            let further = self.decide(call, &event)?.judgement;
            if further.verdict > judgement.verdict {
                judgement = further;
            }
        }
        Ok(judgement)
    }

    fn check_ending(&self, call: &Call, Ending { text }: Ending) -> Result<Judgement> {
        let is_repeated = self.has_objected.load(Ordering::Relaxed);
        let details = json!({"last_assistant_message": text, "stop_hook_active": is_repeated});
        let event = Event { details, ..Event::plain("Stop") };
        for hook in self.matching(&event) {
            let answer = self.run(hook, &event, call).and_then(|ended| ended.answer(OnFailure::Allow));
            call.check_cancelled()?;
            match answer {
                Ok(Answer::Allow | Answer::Ask(_) | Answer::Halt(_)) => {}
                Ok(Answer::Block(reason)) => {
                    self.has_objected.store(true, Ordering::Relaxed);
                    return Ok(Judgement::deny(format!("`{}` says: {reason}", hook.bundle)));
                }
                Err(error) => call.log(Level::Warning, format!("a Stop hook of `{}` failed: {error}", hook.bundle)),
            }
        }
        Ok(Judgement::allow())
    }

    fn observe(&self, call: &Call, observation: Observation) -> Result<()> {
        match observation.event.as_str() {
            "session_end" => drop(self.notify(call, Event::plain("SessionEnd"))?),
            "prompt" => self.has_objected.store(false, Ordering::Relaxed),
            _ => {}
        }
        Ok(())
    }
}

impl Hooks {
    fn read(host: &Host, session_id: String, working_dir: PathBuf, warn: &mut dyn FnMut(String)) -> Result<Self> {
        let mut hooks = Vec::new();
        for bundle in host.request(&GetBundles {})?.bundles {
            hooks.extend(file::read(&bundle, warn)?);
        }
        let shell = Shell::for_scripts(host.setting("SHELL")?.as_deref());
        Ok(Self { hooks, shell, session_id, working_dir, has_objected: AtomicBool::new(false) })
    }

    fn matching(&self, event: &Event<'_>) -> impl Iterator<Item = &Hook> {
        self.hooks.iter().filter(|hook| hook.event == event.name).filter(|hook| match (&hook.matcher, event.subject) {
            (None, _) | (_, Subject::Nothing) => true,
            // A matcher that is written with slashes must not miss a path on Windows.
            (Some(matcher), Subject::Text(text)) => {
                matcher.is_match(text) || matcher.is_match(&text.replace(std::path::MAIN_SEPARATOR, "/"))
            }
            (Some(matcher), Subject::Tool(action)) => {
                matcher.is_match(&action.tool) || claude::matched_name(matcher, action).is_some()
            }
        })
    }

    /// Runs the hooks of an event that they can block, until one does.
    fn decide(&self, call: &Call, event: &Event<'_>) -> Result<Decision> {
        let mut judgement = Judgement::allow();
        let mut details = json!({"decision": "allow", "policy_evaluated": false});
        let mut reports = Vec::new();
        for hook in self.matching(event) {
            let Hook { bundle, on_failure, .. } = hook;
            let ended = self.run(hook, event, call);
            let answer = ended.as_ref().map_err(Clone::clone).and_then(|ended| ended.answer(*on_failure));
            call.check_cancelled()?;
            if answer.is_ok() {
                details["policy_evaluated"] = true.into();
            }
            match answer {
                Ok(Answer::Allow) => reports.extend(ended.ok().and_then(|ended| report(hook, &ended))),
                Ok(Answer::Ask(reason)) => judgement = Judgement::ask(format!("`{bundle}` says: {reason}")),
                Ok(Answer::Block(reason) | Answer::Halt(reason)) => {
                    details["cause"] = "policy_denial".into();
                    judgement = Judgement::deny(format!("`{bundle}` says: {reason}"));
                }
                Err(error) => {
                    details["cause"] = "hook_failure".into();
                    let reason = format!("the {} hook of `{bundle}` failed: {error}", event.name);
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
        Ok(Decision { judgement, details, reports })
    }

    /// Runs the hooks of an event that they cannot block, and gives what they report.
    fn notify(&self, call: &Call, event: Event<'_>) -> Result<Vec<String>> {
        let mut reports = Vec::new();
        for hook in self.matching(&event) {
            let ended = self.run(hook, &event, call);
            call.check_cancelled()?;
            if let Ok(ended) = &ended {
                reports.extend(report(hook, ended));
            }
            if let Err(error) = ended.and_then(|ended| ended.success()) {
                call.log(Level::Warning, format!("the {} hook of `{}` failed: {error}", event.name, hook.bundle));
            }
        }
        Ok(reports)
    }

    fn run(&self, hook: &Hook, event: &Event<'_>, call: &Call) -> Result<Ended> {
        run::run(
            hook,
            &self.shell,
            &format!("{}\n", self.payload(hook, event)),
            hook.project.as_ref().unwrap_or(&self.working_dir),
            call,
        )
    }

    /// A hook's standard input is one line of JSON. It always has `event`, `session_id`, `matcher_context` and
    /// `working_dir`, which for a subagent's call is the subagent's.
    fn payload(&self, hook: &Hook, Event { name, subject, action, details }: &Event<'_>) -> Value {
        let context = match *subject {
            Subject::Nothing => None,
            Subject::Text(text) => Some(text),
            Subject::Tool(action) => Some(action.tool.as_str()),
        };
        let own_folder = action.map(|action| &action.working_dir).filter(|folder| folder.is_absolute());
        let mut payload = json!({"event": name, "session_id": self.session_id, "matcher_context": context});
        payload["working_dir"] = own_folder.unwrap_or(&self.working_dir).to_string_lossy().into();
        if let Some(action) = action {
            payload["tool_name"] = action.tool.as_str().into();
            payload["tool_input"] = action.arguments.clone().into();
            payload["tool_call_id"] = action.call_id.as_str().into();
        }
        for (key, value) in details.as_object().into_iter().flatten() {
            payload[key] = value.clone();
        }
        let foreign_name = match (&hook.matcher, subject) {
            (Some(matcher), Subject::Tool(action)) if !matcher.is_match(&action.tool) => {
                claude::matched_name(matcher, action)
            }
            _ => None,
        };
        if hook.is_claudes || foreign_name.is_some() || hook.mentions("CLAUDE_") {
            let usual_name = action.and_then(|action| claude::tool_names(action).into_iter().next());
            claude::translate(&mut payload, *action, foreign_name.or(usual_name));
        }
        payload
    }
}

/// The model is told who speaks, as a report stands beside a tool's output or the user's words.
fn report(hook: &Hook, ended: &Ended) -> Option<String> {
    Some(format!("[The {} hook of `{}` reports]\n{}", hook.event, hook.bundle, ended.report()?))
}

/// A hook takes a call to be about its one `path`. So a call that writes more files is put to it for each of the others.
fn other_files_of(action: &Action) -> Vec<Action> {
    let others = action.preview.writes.iter().skip(1).filter(|_| action.arguments.contains_key("path"));
    let about = |path: &PathBuf| {
        let mut other = action.clone();
        other.arguments.insert("path".into(), path.to_string_lossy().into());
        other.preview.writes = vec![path.clone()];
        other
    };
    others.map(about).collect()
}
