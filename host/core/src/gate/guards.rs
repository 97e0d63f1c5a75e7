//! The session's guard plugins.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_sdk::guard::{Action, INTERFACE, Judgement, Observation};
use serde_json::Value;

use super::Opinion;
use crate::plugin::{Instance, optional};
use crate::scope::Scope;
use crate::sync::lock;
use crate::{Cancel, Result};

/// How long a guard may be silent. A wait for a model or the user does not count.
const TIMEOUT: Duration = Duration::from_secs(120);

struct Guard {
    id: String,
    instance: Instance,
}

#[derive(Default)]
pub struct Guards(Mutex<Arc<[Guard]>>);

impl Guards {
    pub fn open(&self, scope: &Arc<Scope>, cancel: &Cancel) -> Result<()> {
        let mut guards = Vec::new();
        for plugin in scope.app.plugins.all() {
            for offer in &plugin.manifest.guards {
                let instance = scope.open(&plugin, (INTERFACE, &offer.id), Value::Null, &[], cancel)?;
                guards.push(Guard { id: offer.id.clone(), instance });
            }
        }
        self.replace(guards);
        Ok(())
    }

    pub fn close(&self) {
        self.replace(Vec::new());
    }

    fn replace(&self, guards: Vec<Guard>) {
        let _old = std::mem::replace(&mut *lock(&self.0), guards.into());
    }

    fn all(&self) -> Arc<[Guard]> {
        lock(&self.0).clone()
    }

    /// The strictest of `opinion` and the guards'. A guard that fails counts as asking.
    pub(super) fn tighten(&self, mut opinion: Opinion, action: &Action, cancel: &Cancel) -> Opinion {
        use brant_sdk::guard::Verdict::{Allow, Deny};
        for guard in self.all().iter() {
            if opinion.verdict == Deny {
                break;
            }
            let judged = guard.instance.watch::<Action>(action, TIMEOUT, cancel, &mut |_| {});
            let Judgement { verdict, reason } =
                judged.unwrap_or_else(|error| Judgement::ask(format!("failed: {error}")));
            if verdict > Allow && verdict >= opinion.verdict {
                opinion = Opinion { verdict, by: "guard", ground: format!("guard {}: {reason}", guard.id) };
            }
        }
        opinion
    }

    pub fn observe(&self, scope: &Scope, event: impl FnOnce() -> Observation, cancel: &Cancel) {
        let guards = self.all();
        let Some(event) = (!guards.is_empty()).then(event) else { return };
        for guard in guards.iter() {
            let told = optional(guard.instance.watch::<Observation>(&event, TIMEOUT, cancel, &mut |_| {}));
            if let (Err(error), false) = (told, cancel.is_cancelled()) {
                scope.warn(format_args!("guard {}: {error}", guard.id));
            }
        }
    }
}
