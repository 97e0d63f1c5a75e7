//! Running the tool calls of one reply.

use std::path::PathBuf;

use brant_base::Cancel;
use brant_base::sync::side_by_side;
use brant_context::Event;
use brant_gate::Subject;
use brant_sdk::chat::{Message, Part, Role, ToolCall, ToolOutput};
use brant_sdk::extension::Diff;
use brant_sdk::middleware::Outcome;
use brant_sdk::{Error, ErrorKind, Preview, Result, ToolResult};
use brant_store::diff::{FileDiff, Room};
use brant_store::entry::{CallRecord, Ending, Entry, Meta};
use brant_tools::Resolved;

use super::Agent;
use super::context::model_only;
use crate::Scope;
use crate::call::{Finished, Previewed, about, record_unjudged, record_unprepared};

/// Limit: tool calls that run at once. Past it: the others wait.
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
                let mut meta = Meta::default();
                let allowed = self.prepare(call, resolved, &mut meta, &mut aftermath, cancel);
                (call, allowed, meta)
            });
            let plans: Vec<_> = plans.collect();
            let entries = side_by_side(plans, |(call, allowed, meta)| self.finish(call, allowed, meta, cancel));
            self.record(entries)?;
        }
        if let Some(hints) = self.hints.for_paths(&self.scope, &aftermath.touched) {
            let mut entry = model_only(Message::user(hints));
            entry.meta.is_lasting = true;
            self.record(vec![entry])?;
        }
        aftermath.ends_turn.map_or_else(|| cancel.check(), Err)
    }

    /// Gives an output to each call that a killed process left without one.
    pub(super) fn close_interrupted_calls(&mut self, cancel: &Cancel) -> Result<()> {
        let entry = |output: ToolOutput| {
            // What it would change now is not what it was to change then, so the diffs are left out.
            let preview = self.preview_again(&output.id, cancel).unwrap_or_default();
            let record = CallRecord::of(&masked(&self.scope, &preview));
            let call = Some(Box::new(CallRecord { ending: Some(Ending::Interrupted), ..record }));
            Entry::new(
                Message { role: Role::User, parts: vec![Part::ToolOutput(output)] },
                Meta { call, ..Meta::default() },
            )
        };
        let entries: Vec<_> = self.context.missing_outputs().into_iter().map(entry).collect();
        if entries.is_empty() { Ok(()) } else { self.record(entries) }
    }

    fn preview_again(&self, call_id: &str, cancel: &Cancel) -> Option<Preview> {
        let reply = self.log.last(|entry| entry.message.tool_calls().any(|it| it.id == call_id)).ok()??;
        let call = reply.message.tool_calls().find(|it| it.id == call_id)?;
        let resolved = self.toolset.resolve(&call.name, &call.arguments, cancel).ok()?;
        resolved.tool.extension.backend.preview(&resolved.call, cancel).ok()
    }

    /// Finds out what a call would touch, and puts it to the gate. `meta` gets what the user is shown of it, the
    /// verdict, and middleware's changes.
    fn prepare<'a>(
        &self,
        call: &ToolCall,
        resolved: Result<Resolved<'a>>,
        meta: &mut Meta,
        aftermath: &mut Aftermath,
        cancel: &Cancel,
    ) -> Result<Previewed<'a>> {
        let scope = &*self.scope;
        let skipping = self.reason_to_skip(aftermath, cancel).filter(|_| resolved.is_ok());
        let previewed = match skipping {
            Some(reason) => Err(Error::denied(reason)),
            None => resolved.and_then(|resolved| Previewed::new(scope, &call.id, resolved, cancel)),
        };
        let record = meta.call.insert(Box::new(self.announce(call, previewed.as_ref().ok())));
        if skipping.is_some() || previewed.as_ref().is_err_and(|error| error.kind == ErrorKind::Cancelled) {
            record.ending = Some(Ending::Skipped);
        }
        if previewed.is_err() {
            record_unprepared(scope, call)?;
        }
        let previewed = previewed?;
        meta.changes.clone_from(&previewed.changes);
        previewed.check_not_stale(scope)?;
        if previewed.tool().extension.backend.takes_answer() {
            record_unjudged(scope, &previewed.action, true, "it hands in an answer")?;
            return Ok(previewed);
        }
        let action = &previewed.action;
        let decision = scope.gate.judge(scope, &Subject::of(&call.id, previewed.tool(), action), cancel);
        // A rule may have refused it for the sake of the very lines that a diff would keep.
        if decision.refusal.is_some() && Ending::of_refusal(&decision.audit) != Ending::Refused {
            record.diffs = kept_diffs(scope, &action.preview.diffs);
        }
        meta.audit = Some(decision.audit);
        if let Some(refusal) = decision.refusal {
            aftermath.ends_turn = refusal.ends_turn;
            scope.gate.observe(|| about("tool_refused", action), cancel);
            return Err(Error::denied(refusal.reason));
        }
        aftermath.touched.extend(action.preview.reads.iter().chain(&action.preview.writes).cloned());
        Ok(previewed)
    }

    fn reason_to_skip(&self, aftermath: &Aftermath, cancel: &Cancel) -> Option<&'static str> {
        if aftermath.ends_turn.is_some() || self.scope.halt.is_set() || cancel.is_cancelled() {
            Some("Not run: the turn was stopped first.")
        } else if self.inbox.has_steering() {
            Some("Skipped: the user sent a message first. Read it, and call again if that is still right.")
        } else {
            None
        }
    }

    /// Tells the front end of a call as it would run, without any secret that the model has written into it.
    fn announce(&self, call: &ToolCall, previewed: Option<&Previewed<'_>>) -> CallRecord {
        let preview = previewed.map(|previewed| masked(&self.scope, &previewed.action.preview)).unwrap_or_default();
        let changed = previewed.and_then(|previewed| previewed.changes.last()).map(|change| change.after.to_string());
        let arguments = self.scope.app.secrets.redact_arguments(changed.as_ref().unwrap_or(&call.arguments));
        let call = ToolCall { arguments, ..call.clone() };
        self.scope.emit(Event::ToolStart { call: &call, preview: &preview });
        CallRecord { arguments: changed.map(|_| call.arguments), ..CallRecord::of(&preview) }
    }

    /// Runs a call if the gate has let it through, and makes the entry for its output.
    fn finish(&self, call: &ToolCall, allowed: Result<Previewed<'_>>, mut meta: Meta, cancel: &Cancel) -> Entry {
        let scope = &*self.scope;
        let has_run = allowed.is_ok();
        let conclude = |result: Result<ToolResult>| {
            let result = match result {
                Ok(result) => result,
                Err(_) if has_run && cancel.is_cancelled() => {
                    ToolResult::error("Cancelled by the user while it ran; it may have done part of its work.")
                }
                Err(error) => ToolResult::error(error.message),
            };
            scope.outputs.cap(scope, call, result, cancel)
        };
        let is_refused = allowed.as_ref().is_err_and(|error| error.kind == ErrorKind::Denied) && meta.audit.is_some();
        let mut outcome = if is_refused { Outcome::Refused } else { Outcome::Failed };
        let output = match allowed {
            Ok(previewed) => {
                let mut show = |progress| scope.emit(Event::Progress { call_id: Some(&call.id), progress: &progress });
                let Finished { output, seen, changes, may_have_acted } =
                    previewed.run(scope, meta.audit.as_mut(), cancel, &mut show, conclude);
                if !output.is_error {
                    outcome = if may_have_acted { Outcome::Acted } else { Outcome::Looked };
                }
                let record = meta.call.get_or_insert_default();
                record.diffs = kept_diffs(scope, &previewed.action.preview.diffs);
                record.ending = (output.is_error && cancel.is_cancelled()).then_some(Ending::Stopped);
                meta.seen = seen;
                meta.changes.extend(changes);
                meta.is_lasting = previewed.tool().marks.lasting && !output.is_error;
                output
            }
            Err(error) => conclude(Err(error)),
        };
        scope.middleware.note_outcome(outcome);
        scope.emit(Event::ToolEnd(&output));
        if let Some(audit) = &mut meta.audit {
            audit.rule = scope.app.secrets.redact_known(&audit.rule).into_owned();
        }
        Entry::new(Message { role: Role::User, parts: vec![Part::ToolOutput(output)] }, meta)
    }
}

fn masked(scope: &Scope, preview: &Preview) -> Preview {
    let text = |text: &String| scope.app.secrets.redact_known(text).into_owned();
    let path = |path: &PathBuf| PathBuf::from(&*scope.app.secrets.redact_known(&path.to_string_lossy()));
    Preview {
        summary: text(&preview.summary),
        command: preview.command.as_ref().map(text),
        urls: preview.urls.iter().map(text).collect(),
        reads: preview.reads.iter().map(path).collect(),
        writes: preview.writes.iter().map(path).collect(),
        ..preview.clone()
    }
}

/// They are masked again, as the call may have shown a secret for what it is, and whole, so that no cut splits one.
fn kept_diffs(scope: &Scope, diffs: &[Diff]) -> Vec<FileDiff> {
    let secrets = &scope.app.secrets;
    let mut room = Room::default();
    let keep = |Diff { path, before, after }: &Diff| {
        let before = before.as_ref().map(|text| secrets.redact_file(path, text));
        let path = PathBuf::from(&*secrets.redact_known(&path.to_string_lossy()));
        FileDiff::between(path, before.as_deref(), &secrets.redact_known(after), &mut room)
    };
    diffs.iter().map(keep).collect()
}
