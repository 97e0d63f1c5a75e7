//! Running the tool calls of one reply.

use std::path::PathBuf;

use brant_sdk::ToolResult;
use brant_sdk::chat::{Message, Part, Role, ToolCall, ToolOutput};
use brant_sdk::guard::{Action, Observation};

use super::Agent;
use super::context::model_only;
use crate::confine::sandbox;
use crate::entry::{Audit, Entry, Meta};
use crate::extensions::Resolved;
use crate::gate::Subject;
use crate::scope::Scope;
use crate::sync::side_by_side;
use crate::{Cancel, Error, Event, Result};

/// The most calls that run at once.
const MAX_PARALLEL: usize = 16;
/// How many refusals of one repeated call the model gets before the turn ends.
const REPETITION_WARNINGS: u64 = 3;

/// Counts identical calls in a row.
#[derive(Default)]
pub struct Repetition {
    limit: Option<u64>,
    last: Option<(String, serde_json::Value)>,
    count: u64,
}

impl Repetition {
    pub fn new(limit: Option<u64>) -> Self {
        Self { limit: limit.filter(|limit| *limit > 0), ..Self::default() }
    }

    pub fn reset(&mut self) {
        *self = Self::new(self.limit);
    }

    pub fn is_hopeless(&self) -> bool {
        self.limit.is_some_and(|limit| self.count >= limit.saturating_add(REPETITION_WARNINGS))
    }

    fn admit(&mut self, call: &ToolCall) -> Result<()> {
        let Some(limit) = self.limit else { return Ok(()) };
        let arguments = serde_json::from_str(&call.arguments).unwrap_or_else(|_| call.arguments.as_str().into());
        let this = Some((call.name.clone(), arguments));
        self.count = if this == self.last { self.count + 1 } else { 1 };
        self.last = this;
        if self.count > limit {
            return Err(Error::denied(format_args!("Not run: the same call was made {limit} times. Try another way.")));
        }
        Ok(())
    }
}

/// A call that the gate has let through.
struct Ready<'a> {
    resolved: Resolved<'a>,
    action: Action,
}

/// What the calls of one batch leave for the loop.
#[derive(Default)]
struct Aftermath {
    touched: Vec<PathBuf>,
    ends_turn: Option<Error>,
}

impl Agent {
    /// Runs `calls` in order, and neighbours that allow it side by side. Each gets an output, come what may.
    pub(super) fn run_tools(&mut self, calls: &[ToolCall], cancel: &Cancel) -> Result<()> {
        let toolset = self.toolset.clone();
        let together = |a: &ToolCall, b: &ToolCall| {
            toolset.find(&a.name).zip(toolset.find(&b.name)).is_some_and(|(a, b)| a.may_run_beside(b))
        };
        let mut aftermath = Aftermath::default();
        for batch in calls.chunk_by(together).flat_map(|batch| batch.chunks(MAX_PARALLEL)) {
            let admitted: Vec<_> = batch.iter().map(|call| self.repetition.admit(call)).collect();
            let plans = batch.iter().zip(admitted).map(|(call, admitted)| {
                let resolved = admitted.and_then(|()| toolset.resolve(&call.name, &call.arguments, cancel));
                (call, self.prepare(call, resolved, &mut aftermath, cancel))
            });
            let plans: Vec<_> = plans.collect();
            let mut ready = plans.iter().filter_map(|(_, (ready, _))| ready.as_ref().ok());
            // A call that only reads may be the wait for a task that writes.
            let may_change = ready.any(|ready| !ready.resolved.tool.info.annotations.read_only_hint)
                || self.scope.jobs.background().iter().any(|job| !job.has_ended());
            let entries = self.recorded(may_change, cancel, |agent| {
                let agent = &*agent;
                side_by_side(plans, |(call, (ready, audit))| agent.finish(call, ready, audit, cancel))
            });
            self.record(entries)?;
        }
        if let Some(hints) = self.hints.for_paths(&self.scope, &aftermath.touched) {
            self.record(vec![model_only(Message::user(hints))])?;
        }
        aftermath.ends_turn.map_or_else(|| cancel.check(), Err)
    }

    /// Finds out what a call would touch, and puts it to the gate.
    fn prepare<'a>(
        &self,
        call: &ToolCall,
        resolved: Result<Resolved<'a>>,
        aftermath: &mut Aftermath,
        cancel: &Cancel,
    ) -> (Result<Ready<'a>>, Option<Audit>) {
        let scope = &*self.scope;
        let ready = resolved.and_then(|resolved| {
            if aftermath.ends_turn.is_some() || cancel.is_cancelled() {
                return Err(Error::denied("Not run: the turn was stopped first."));
            }
            let (call_id, Resolved { tool, call }) = (call.id.clone(), &resolved);
            let (extension, preview) = (tool.extension.config.key(), tool.extension.backend.preview(call, cancel)?);
            let action = Action {
                call_id,
                extension,
                tool: tool.name.clone(),
                arguments: call.arguments.clone(),
                preview,
                working_dir: scope.working_dir.clone(),
            };
            Ok(Ready { resolved, action })
        });
        let preview = ready.as_ref().map(|ready| &ready.action.preview);
        scope.emit(Event::ToolStart { call, preview: preview.unwrap_or(&brant_sdk::Preview::default()) });
        let Ok(Ready { resolved: Resolved { tool, .. }, action }) = &ready else { return (ready, None) };

        if scope.recipe.is_tool(&tool.extension) {
            // It is the model's answer, which needs no more leave than one in words.
            return (ready, None);
        }
        let decision = scope.gate.judge(scope, &Subject::of(&call.id, tool, action), cancel);
        if let Some(refusal) = decision.refusal {
            aftermath.ends_turn = refusal.ends_turn;
            scope.gate.observe(scope, || about("tool_refused", action), cancel);
            return (Err(Error::denied(refusal.reason)), Some(decision.audit));
        }
        aftermath.touched.extend(action.preview.reads.iter().chain(&action.preview.writes).cloned());
        (ready, Some(decision.audit))
    }

    /// Runs a call if it is ready, and makes the entry for its output.
    fn finish(&self, call: &ToolCall, ready: Result<Ready<'_>>, mut audit: Option<Audit>, cancel: &Cancel) -> Entry {
        let scope = &*self.scope;
        let has_run = ready.is_ok();
        let conclude = |result: Result<ToolResult>| {
            let result = result.unwrap_or_else(|error| match has_run && cancel.is_cancelled() {
                true => ToolResult::error("Cancelled by the user while it ran; it may have done part of its work."),
                false => ToolResult::error(error.message),
            });
            let output = self.outputs.cap(scope, call, result, cancel);
            scope.emit(Event::ToolEnd(&output));
            output
        };
        let output = match ready {
            Ok(Ready { resolved, action }) => {
                let run = || self.execute(&call.id, &resolved, cancel);
                run_watched(scope, &action, audit.as_mut(), cancel, run, conclude)
            }
            Err(error) => conclude(Err(error)),
        };
        Entry::new(
            Message { role: Role::User, parts: vec![Part::ToolOutput(output)] },
            Meta { audit, ..Meta::default() },
        )
    }

    fn execute(&self, id: &str, Resolved { tool, call }: &Resolved<'_>, cancel: &Cancel) -> Result<ToolResult> {
        let timeout = tool.extension.timeout(&self.scope.settings)?;
        tool.extension.backend.call(call, timeout, cancel, &mut |progress| {
            self.scope.emit(Event::Progress { call_id: Some(id), progress: &progress });
        })
    }
}

/// Makes an allowed call through `run`, under the eyes of the sandbox and the guards. `conclude` makes its output.
pub(crate) fn run_watched(
    scope: &Scope,
    action: &Action,
    audit: Option<&mut Audit>,
    cancel: &Cancel,
    run: impl FnMut() -> Result<ToolResult>,
    conclude: impl FnOnce(Result<ToolResult>) -> ToolOutput,
) -> ToolOutput {
    let _running = scope.running_calls.enter(action);
    scope.gate.observe(scope, || about("tool_start", action), cancel);
    let output = conclude(sandbox::watch_call(scope, action, audit, cancel, run));
    let event = || Observation { text: output.text(), is_error: output.is_error, ..about("tool_result", action) };
    scope.gate.observe(scope, event, cancel);
    output
}

fn about(event: &str, action: &Action) -> Observation {
    Observation { action: Some(action.clone()), ..Observation::of(event) }
}
