//! Telling the model that the sandbox stopped a call, and letting the user run a command outside.

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_sdk::guard::Action;
use brant_sdk::{Content, Error, Result, ToolResult};

use super::Sandbox;
use super::layers::Access;
use crate::entry::Audit;
use crate::event::{Answer, Approval};
use crate::scope::Scope;

pub const NO_NETWORK: &str = "the sandbox allows no network";

/// The kernel does not say when it stops a program, so these words of the C library and of common tools are our clues.
const WRITE_CLUES: [&str; 3] = ["read-only file system", "resource busy", "erofs"];
const ACCESS_CLUES: [&str; 3] = ["permission denied", "operation not permitted", "eacces"];
const NETWORK_CLUES: [&str; 11] = [
    "network is unreachable",
    "connection refused",
    "could not resolve",
    "couldn't resolve",
    "failure in name resolution",
    "name or service not known",
    "failed to connect",
    "couldn't connect",
    "could not connect",
    "eai_again",
    "econnrefused",
];

/// Makes a call through `run`, and adds to its result what the sandbox had to do with it.
pub fn watch_call(
    scope: &Scope,
    action: &Action,
    audit: Option<&mut Audit>,
    cancel: &Cancel,
    mut run: impl FnMut() -> Result<ToolResult>,
) -> Result<ToolResult> {
    let Some(door) = scope.launcher.door() else { return run() };
    let sandbox = &door.sandbox;
    sandbox.tend()?;
    let result = run();
    let swept = lock(&sandbox.state).ward.sweep();
    let mut result = result.or_else(|error| cancel.check().map(|()| ToolResult::error(error.message)))?;
    for path in swept {
        let note =
            format!("the sandbox removed {}, which would have git take its config from elsewhere", path.display());
        scope.warn(&note);
        result.content.push(Content::text(format!("[Note: {note}.]")));
    }
    let Some(reason) = by_path(sandbox, action).or_else(|| by_output(scope, sandbox, action, &result)) else {
        return Ok(result);
    };
    let line = action.preview.command.as_deref();
    if let Some(line) = line.filter(|line| result.is_error && door.can_give_leave(&action.extension, line)) {
        let question = format!("It failed in the sandbox: {reason}. Allow runs it again outside, this once.");
        if is_allowed(scope, &Approval { call_id: &action.call_id, action, reason: &question, rules: &[] }, cancel) {
            if let Some(audit) = audit {
                (audit.by, audit.rule) = ("user".into(), "outside the sandbox, once".into());
            }
            let mut result = door.with_leave(&action.extension, line, run)?;
            result.content.push(Content::text("[The sandbox stopped this, and the user ran it again outside.]"));
            return Ok(result);
        }
    }
    let advice = "Do not try to get around it: work within it, or tell the user what you need";
    result.content.push(Content::text(format!("[Sandbox: {reason}. {} {advice}.]", sandbox.describe())));
    Ok(result)
}

/// No mode or rule can answer for the user. With nobody to ask, the call stays stopped and the turn goes on.
fn is_allowed(scope: &Scope, request: &Approval<'_>, cancel: &Cancel) -> bool {
    let _floor = scope.jobs.own_floor();
    let answer = if cancel.is_cancelled() { Answer::Nobody } else { scope.frontend.approve(request, cancel) };
    if answer == Answer::Cancel {
        scope.halt(Error::cancelled());
    }
    answer == Answer::Once
}

fn by_path(sandbox: &Sandbox, action: &Action) -> Option<String> {
    let hidden = action.preview.reads.iter().find(|path| sandbox.access(path) == Access::Hidden);
    let fixed = || action.preview.writes.iter().find(|path| sandbox.access(path) != Access::Write);
    let hidden = hidden.map(|path| format!("{} is hidden", path.display()));
    hidden.or_else(|| Some(format!("{} is not writable", fixed()?.display())))
}

fn by_output(scope: &Scope, sandbox: &Sandbox, action: &Action, result: &ToolResult) -> Option<String> {
    // A command can succeed though a part of it was stopped.
    if !result.is_error && action.preview.command.is_none() {
        return None;
    }
    let text = Content::join_text(&result.content);
    let lower = text.to_ascii_lowercase();
    let has = |clues: &[&str]| clues.iter().any(|clue| lower.contains(clue));
    let named_hidden = || {
        let state = lock(&sandbox.state);
        let mut hidden = state.ward.layers.iter().filter(|layer| layer.access == Access::Hidden).map(|it| &it.path);
        let short =
            |path: &std::path::Path| path.strip_prefix(&scope.working_dir).unwrap_or(path).display().to_string();
        hidden.find(|path| text.contains(&short(path))).cloned()
    };
    if has(&WRITE_CLUES) {
        Some("it seems to have tried to change what is not writable".into())
    } else if let Some(path) = (has(&ACCESS_CLUES) || has(&["no such file"])).then(named_hidden).flatten() {
        Some(format!("{} is hidden", path.display()))
    } else if !sandbox.network && has(&NETWORK_CLUES) {
        Some("it may have needed the network, which is off".into())
    } else {
        has(&ACCESS_CLUES).then(|| "it may have needed a file, a socket or a right that is withheld".into())
    }
}
