//! Who has a say when the model wants to stop.

use std::sync::Arc;

use brant_base::Cancel;
use brant_middleware::AtStop;
use brant_sdk::Result;
use brant_sdk::middleware::Point;
use brant_store::entry::Change;

use crate::{Scope, goose};

/// A party that can keep a turn going, or end it.
pub trait TurnRule: Send + Sync {
    /// The model has given `answer` and no call. This rule has sent it back so many times since the user last spoke.
    fn on_stop(&self, answer: &str, times_sent_back: u64, cancel: &Cancel) -> Result<AtStop>;

    /// A result that the model has just handed in through a tool, which then stands for its answer.
    fn take_answer(&self) -> Option<String> {
        None
    }

    /// What the log notes when this rule decides, if it is middleware.
    fn change(&self) -> Option<Change> {
        None
    }
}

/// Asks one middleware.
pub(super) struct MiddlewareRule {
    pub scope: Arc<Scope>,
    pub id: String,
}

impl TurnRule for MiddlewareRule {
    fn on_stop(&self, answer: &str, times_sent_back: u64, cancel: &Cancel) -> Result<AtStop> {
        self.scope.middleware.stop(&self.id, answer, times_sent_back, cancel)
    }

    fn change(&self) -> Option<Change> {
        Some(Change { by: self.id.clone(), point: Point::Stop.to_string(), ..Change::default() })
    }
}

/// Sends the model back once if the session would end while its work is under way.
pub(super) struct UnfinishedWork(pub Arc<Scope>);

impl UnfinishedWork {
    /// What the end of the session would cut short.
    pub fn list(&self, cancel: &Cancel) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for extension in self.0.extensions.running() {
            // One that has crashed has said so already, and has nothing under way.
            all.extend(extension.backend.unfinished(cancel).ok().filter(|text| !text.is_empty()));
        }
        cancel.check()?;
        Ok(all)
    }
}

impl TurnRule for UnfinishedWork {
    fn on_stop(&self, _: &str, times_sent_back: u64, cancel: &Cancel) -> Result<AtStop> {
        if times_sent_back > 0 {
            return Ok(AtStop::Pass);
        }
        let unfinished = self.list(cancel)?;
        if unfinished.is_empty() {
            return Ok(AtStop::Pass);
        }
        Ok(AtStop::GoOn(format!(
            "The session ends with your answer, and would cut this short:\n{}\nSee to that, then give your whole answer again.",
            self.0.app.secrets.redact(&unfinished.join("\n"))
        )))
    }
}

/// Sends the model back while a guard objects, up to a limit.
pub(super) struct GuardsObjections(pub Arc<Scope>);

impl TurnRule for GuardsObjections {
    fn on_stop(&self, answer: &str, times_sent_back: u64, cancel: &Cancel) -> Result<AtStop> {
        let scope = &self.0;
        let Some(objection) = scope.gate.objection(answer, cancel)? else { return Ok(AtStop::Pass) };
        if times_sent_back >= scope.settings.get(goose::MAX_OBJECTIONS)?.unwrap_or_default() {
            scope.warn(format_args!("{objection}; stopping all the same ({})", goose::MAX_OBJECTIONS.to_lowercase()));
            return Ok(AtStop::Pass);
        }
        scope.warn(format_args!("{objection}; going on"));
        Ok(AtStop::GoOn(format!("You cannot finish yet, says {objection}")))
    }
}
