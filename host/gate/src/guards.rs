//! The session's guard plugins.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_context::App;
use brant_loader::{Instance, optional};
use brant_sdk::Result;
use brant_sdk::guard::{Action, Ending, Judgement, Observation, Verdict};

use crate::{Gate, Judge, Opinion};

/// How long a guard may be silent. A wait for a model or the user does not count.
const TIMEOUT: Duration = Duration::from_secs(120);

struct Guard {
    id: String,
    instance: Instance,
    app: Arc<App>,
}

impl Guard {
    fn tell(&self, event: &Observation, cancel: &Cancel) -> Result<()> {
        optional(self.instance.watch::<Observation>(event, TIMEOUT, cancel, &mut |_| {})).map(drop)
    }

    /// What it said, as the user, the model and the log may see it.
    fn quote(&self, reason: &str) -> String {
        format!("guard {}: {}", self.id, self.app.secrets.redact(reason))
    }
}

#[derive(Default)]
pub struct Guards(Mutex<Option<Arc<[Guard]>>>);

impl Guards {
    fn all(&self) -> Arc<[Guard]> {
        lock(&self.0).clone().unwrap_or_default()
    }

    /// The strictest of `opinion` and the guards'. A guard that fails counts as asking.
    pub(super) fn tighten(&self, mut opinion: Opinion, action: &Action, cancel: &Cancel) -> Opinion {
        for guard in self.all().iter() {
            if opinion.verdict == Verdict::Deny {
                break;
            }
            let judged = guard.instance.watch::<Action>(action, TIMEOUT, cancel, &mut |_| {});
            let Judgement { verdict, reason } =
                judged.unwrap_or_else(|error| Judgement::ask(format!("failed: {error}")));
            if verdict > Verdict::Allow && verdict >= opinion.verdict {
                // An approval answers every guard that asks, so the user must see each one's reason.
                let earlier = (opinion.by == Judge::Guard && verdict == opinion.verdict).then(|| opinion.ground + "; ");
                opinion =
                    Opinion { verdict, by: Judge::Guard, ground: earlier.unwrap_or_default() + &guard.quote(&reason) };
            }
        }
        opinion
    }
}

impl Gate {
    /// Has these instances, each with its id, judge calls from now on, in place of any that did.
    pub fn set_guards(&self, instances: Vec<(String, Instance)>, cancel: &Cancel) {
        let guards = instances.into_iter().map(|(id, instance)| Guard { id, instance, app: self.app.clone() });
        let old = lock(&self.shared.guards.0).replace(guards.collect());
        if old.is_none() {
            self.observe(|| Observation::of("session_start"), cancel);
        }
    }

    pub fn close_guards(&self) {
        let guards = lock(&self.shared.guards.0).take().unwrap_or_default();
        for guard in guards.iter() {
            // Nothing is left that a failure could affect.
            let _ = guard.tell(&Observation::of("session_end"), &Cancel::new());
        }
    }

    /// Tells the guards of an event, which is made only if there is one.
    pub fn observe(&self, event: impl FnOnce() -> Observation, cancel: &Cancel) {
        let guards = self.shared.guards.all();
        if guards.is_empty() {
            return;
        }
        let event = event();
        for guard in guards.iter() {
            if let Err(error) = guard.tell(&event, cancel)
                && !cancel.is_cancelled()
            {
                self.user.warn(guard.quote(&error.message));
            }
        }
    }

    /// Why a guard would not have the turn end with `answer`.
    pub fn objection(&self, answer: &str, cancel: &Cancel) -> Result<Option<String>> {
        for guard in self.shared.guards.all().iter() {
            let ending = Ending { text: answer.into() };
            match optional(guard.instance.watch::<Ending>(&ending, TIMEOUT, cancel, &mut |_| {})) {
                Ok(Judgement { verdict: Verdict::Deny, reason }) => return Ok(Some(guard.quote(&reason))),
                Ok(_) => {}
                Err(error) => {
                    cancel.check()?;
                    self.user.warn(guard.quote(&error.message));
                }
            }
        }
        Ok(None)
    }
}
