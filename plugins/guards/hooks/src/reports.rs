//! The hooks whose output reaches the model.

use brant_sdk::guard::Verdict;
use brant_sdk::middleware::{OnPrompt, OnResult, Placement, PromptChange, ResultChange};
use brant_sdk::{Call, Host, Middleware, Open, Result};
use serde_json::json;

use crate::{Event, Hooks, Subject, other_files_of};

pub struct Reports {
    hooks: Hooks,
    /// A subagent's start and messages are not the user's, so only its calls are events.
    is_subagent: bool,
}

impl Middleware for Reports {
    fn open(host: &Host, open: Open) -> Result<Self> {
        let placement: Option<Placement> = serde_json::from_value(open.config)?;
        let Placement { is_subagent, root_session_id, root_dir } = placement.unwrap_or_default();
        // The guard reads the same files, and gives the warnings.
        Ok(Self { hooks: Hooks::read(host, root_session_id, root_dir, &mut drop)?, is_subagent })
    }

    fn start(&self, call: &Call) -> Result<String> {
        if self.is_subagent {
            return Ok(String::new());
        }
        Ok(self.hooks.notify(call, Event::plain("SessionStart"))?.join("\n"))
    }

    fn prompt(&self, call: &Call, OnPrompt { message }: OnPrompt) -> Result<PromptChange> {
        if self.is_subagent {
            return Ok(PromptChange::default());
        }
        let text = message.text();
        let details = json!({"message": text});
        let event = Event { subject: Subject::Text(&text), details, ..Event::plain("UserPromptSubmit") };
        let decision = self.hooks.decide(call, &event)?;
        let refusal = (decision.judgement.verdict != Verdict::Allow).then_some(decision.judgement.reason);
        Ok(PromptChange { context: decision.reports.join("\n"), refusal, ..PromptChange::default() })
    }

    fn result(&self, call: &Call, OnResult { action, output }: OnResult) -> Result<ResultChange> {
        let mut reports = Vec::new();
        if output.is_error {
            reports.extend(self.hooks.notify(call, Event::of_tool("PostToolUseFailure", &action))?);
        } else {
            for action in [&action].into_iter().chain(&other_files_of(&action)) {
                reports.extend(self.hooks.notify(call, Event::of_tool("PostToolUse", action))?);
            }
            if let Some(line) = &action.preview.command {
                reports.extend(self.hooks.notify(call, Event::of_part("AfterShellExecution", line, &action))?);
            }
            for path in &action.preview.writes {
                let path = path.to_string_lossy();
                reports.extend(self.hooks.notify(call, Event::of_part("AfterFileEdit", &path, &action))?);
            }
        }
        Ok(ResultChange { note: reports.join("\n"), ..ResultChange::default() })
    }
}
