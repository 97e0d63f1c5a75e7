//! Telling the model that the sandbox stopped a call, and letting the user run a command outside.

use brant_base::Cancel;
use brant_context::event::{Answer, Approval};
use brant_sdk::guard::Action;
use brant_sdk::{Content, Error, Result, ToolResult};
use brant_store::entry::Audit;

use crate::Scope;

/// Makes a call through `run`, and adds to its result what the sandbox had to do with it.
pub fn watch_call(
    scope: &Scope,
    action: &Action,
    audit: Option<&mut Audit>,
    cancel: &Cancel,
    mut run: impl FnMut() -> Result<ToolResult>,
) -> Result<ToolResult> {
    let Some(sandbox_launcher) = scope.launcher.sandbox_launcher() else { return run() };
    let sandbox = &sandbox_launcher.sandbox;
    sandbox.tend()?;
    let result = run();
    let swept = sandbox.sweep();
    let mut result = result.or_else(|error| cancel.check().map(|()| ToolResult::error(error.message)))?;
    for path in swept {
        let note =
            format!("the sandbox removed {}, which would have git take its config from elsewhere", path.display());
        scope.warn(&note);
        result.content.push(Content::text(format!("[Note: {note}.]")));
    }
    let Some(reason) = sandbox.why_stopped(action, &result) else {
        return Ok(result);
    };
    let line = action.preview.command.as_deref();
    if let Some(line) = line.filter(|line| result.is_error && sandbox_launcher.can_run_outside(&action.extension, line))
    {
        let question = format!("It failed in the sandbox: {reason}. Allow runs it again outside, this once.");
        if is_allowed(scope, &Approval { call_id: &action.call_id, action, reason: &question, rules: &[] }, cancel) {
            let by = brant_gate::Judge::User.as_str().into();
            let outside = Audit { allowed: true, by, rule: "outside the sandbox, once".into() };
            scope.user.trail.tool_call(action, &outside)?;
            if let Some(audit) = audit {
                *audit = outside;
            }
            let mut result = sandbox_launcher.outside_once(&action.extension, line, run)?;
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
    if cancel.is_cancelled() {
        return false;
    }
    let answer = scope.user.approve(request, cancel);
    scope.user.trail.approval(request, answer);
    if answer == Answer::Cancel && !cancel.is_cancelled() {
        scope.halt.set(Error::cancelled());
    }
    answer == Answer::Once
}
