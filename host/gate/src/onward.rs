//! The addresses that a running call is led to, by a redirect or by a page. The gate saw only the first.

use std::sync::{Arc, Mutex};

use crate::call::Call;
use crate::{Gate, Opinion, Ruling, Subject};
use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::Mode;
use brant_sdk::guard::{Action, Verdict};
use brant_sdk::{Error, Preview, Result};
use brant_store::entry::Audit;

/// The tool calls of one session that are under way.
#[derive(Default)]
pub struct RunningCalls(Mutex<Vec<Arc<Action>>>);

/// A call counts as running until this is dropped.
pub struct RunningCall<'a> {
    all: &'a RunningCalls,
    action: Arc<Action>,
}

impl RunningCalls {
    pub fn enter(&self, action: &Action) -> RunningCall<'_> {
        let action = Arc::new(action.clone());
        lock(&self.0).push(action.clone());
        RunningCall { all: self, action }
    }

    pub fn of_extension(&self, extension: &str) -> Vec<Arc<Action>> {
        lock(&self.0).iter().filter(|action| action.extension == extension).cloned().collect()
    }
}

impl Drop for RunningCall<'_> {
    fn drop(&mut self) {
        lock(&self.all.0).retain(|action| !Arc::ptr_eq(action, &self.action));
    }
}

impl Gate {
    /// Fails if a rule or a policy keeps one of `calls` from `url`. The mode and the guards have had their say.
    pub fn check_onward(&self, calls: &[Arc<Action>], url: &str, cancel: &Cancel) -> Result<()> {
        for first in calls {
            let preview = Preview { summary: url.into(), urls: vec![url.into()], ..Preview::default() };
            let onward = Action { preview, ..Action::clone(first) };
            let opinion = self.by_rules_alone(&onward);
            // The user has answered this rule's question already, when they let the call run.
            let is_answered = opinion.verdict == Verdict::Ask && self.by_rules_alone(first).ground == opinion.ground;
            if opinion.verdict != Verdict::Ask || is_answered {
                let allowed = opinion.verdict != Verdict::Deny;
                let audit = Audit { allowed, by: opinion.by.as_str().into(), rule: opinion.ground };
                self.user.trail.tool_call(&onward, &audit)?;
                if allowed {
                    continue;
                }
                return Err(Error::denied(format_args!("{url} is refused: {}", audit.rule)));
            }
            let decision = self.by_user(&Subject::of_plugin(&onward), &opinion, Vec::new(), cancel);
            let decision = self.audited(&onward, decision);
            self.record_verdict(&onward, decision.audit)?;
            if let Some(refusal) = decision.refusal {
                if let Some(error) = refusal.ends_turn
                    && !cancel.is_cancelled()
                {
                    self.halt.set(error);
                }
                return Err(Error::denied(format_args!("{url} is refused: {}", refusal.reason)));
            }
        }
        Ok(())
    }

    fn by_rules_alone(&self, action: &Action) -> Opinion {
        let subject = Subject::of_plugin(action);
        Ruling::of(&Call::new(&subject, self), Mode::Auto, &lock(&self.shared.rules)).opinion
    }
}
