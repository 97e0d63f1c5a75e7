//! The session's guard plugins.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_base::sync::lock;
use brant_base::{Cancel, files};
use brant_config::bundles::Bundles;
use brant_config::settings::Kind;
use brant_loader::{Instance, optional};
use brant_sdk::Result;
use brant_sdk::guard::{Action, Ending, INTERFACE, Judgement, Observation, Verdict};
use brant_sdk::manifest::Switches;
use serde_json::Value;

use super::{Gate, Opinion};
use crate::App;
use crate::scope::Scope;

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
    /// Opens the guards that are switched on, in place of any that are open.
    pub fn open(&self, scope: &Arc<Scope>, cancel: &Cancel) -> Result<()> {
        let bundles = Bundles::find(&scope.app, &scope.settings, &scope.working_dir)?;
        if let Some(lapse) = bundles.lapse {
            return Err(lapse);
        }
        bundles.warnings.iter().for_each(|warning| scope.warn(warning));
        let mut guards = Vec::new();
        for plugin in scope.app.plugins.in_play() {
            for offer in plugin.manifest.guards.iter().filter(|offer| is_on(&offer.when, scope, &bundles)) {
                let instance = scope.open(&plugin, (INTERFACE, &offer.id), Value::Null, &[], cancel)?;
                guards.push(Guard { id: offer.id.clone(), instance, app: scope.app.clone() });
            }
        }
        let old = lock(&self.0).replace(guards.into());
        if old.is_none() {
            self.observe(scope, || Observation::of("session_start"), cancel);
        }
        Ok(())
    }

    pub fn close(&self) {
        let guards = lock(&self.0).take().unwrap_or_default();
        // Nothing is left that a failure could affect.
        guards.iter().for_each(|guard| _ = guard.tell(&Observation::of("session_end"), &Cancel::new()));
    }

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
                let earlier = (opinion.by == "guard" && verdict == opinion.verdict).then(|| opinion.ground + "; ");
                opinion = Opinion { verdict, by: "guard", ground: earlier.unwrap_or_default() + &guard.quote(&reason) };
            }
        }
        opinion
    }

    pub fn observe(&self, scope: &Scope, event: impl FnOnce() -> Observation, cancel: &Cancel) {
        let guards = self.all();
        let Some(event) = (!guards.is_empty()).then(event) else { return };
        for guard in guards.iter() {
            if let (Err(error), false) = (guard.tell(&event, cancel), cancel.is_cancelled()) {
                scope.warn(guard.quote(&error.message));
            }
        }
    }
}

impl Gate {
    /// Why a guard will not let the turn end with `answer`, after so many objections in this turn.
    pub(crate) fn objection(&self, scope: &Scope, answer: &str, made: u64, cancel: &Cancel) -> Result<Option<String>> {
        for guard in self.guards.all().iter() {
            let ending = Ending { text: answer.into() };
            match optional(guard.instance.watch::<Ending>(&ending, TIMEOUT, cancel, &mut |_| {})) {
                Ok(Judgement { verdict: Verdict::Deny, reason }) => {
                    let objection = guard.quote(&reason);
                    let is_heeded = made < scope.settings.get("STOP_HOOK_BLOCK_CAP")?.unwrap_or_default();
                    let outcome = if is_heeded { "going on" } else { "stopping all the same (stop_hook_block_cap)" };
                    scope.warn(format_args!("{objection}; {outcome}"));
                    return Ok(is_heeded.then(|| format!("You cannot finish yet, says {objection}")));
                }
                Ok(_) => {}
                Err(error) => cancel.check().map(|()| scope.warn(guard.quote(&error.message)))?,
            }
        }
        Ok(None)
    }
}

fn is_on(when: &Switches, scope: &Scope, bundles: &Bundles) -> bool {
    // A mistyped value counts as on: the guard then names the mistake.
    let is_set = |value: String| Kind::Switch.check(&value.into()).is_ok_and(|switch| switch == true);
    let paths = &scope.app.paths;
    let in_config = |file: &String| paths.all_folders().any(|dirs| !files::is_absent(&dirs.config.join(file)));
    *when == Switches::default()
        || when.settings.iter().any(|name| scope.settings.text(name).is_some_and(is_set))
        || when.config_files.iter().any(in_config)
        || (when.hooks && bundles.enabled.iter().any(|bundle| bundle.hooks.is_some()))
}
