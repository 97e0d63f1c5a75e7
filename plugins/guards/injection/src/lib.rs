//! The `injection` guard. It asks the user before a dangerous call, and before the first call that could act on
//! instructions found in a tool's result.
#![forbid(unsafe_code)]

mod classifier;
mod commands;
mod instructions;
mod signs;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, MutexGuard, PoisonError};

use brant_sdk::guard::{Action, Judgement, Observation};
use brant_sdk::service::Level;
use brant_sdk::{Call, Error, Guard, Host, Open, Preview, Result};
use classifier::Classifier;
use signs::Finding;

brant_sdk::export!(include_str!("../manifest.json"), guard: Injection);

struct Injection {
    threshold: f64,
    classifier: Option<Classifier>,
    suspicion: Mutex<Option<Suspicion>>,
}

/// A result that the model may be obeying.
struct Suspicion {
    reason: String,
    /// The last call that the user was asked about because of it.
    asked: Option<String>,
}

impl Guard for Injection {
    fn open(host: &Host, _: Open) -> Result<Self> {
        // The host opens this guard for any value that is not plainly off, a mistyped one too.
        host.flag("SECURITY_PROMPT_ENABLED")?;
        let text = host.setting("SECURITY_PROMPT_THRESHOLD")?.unwrap_or_default();
        let threshold = text.trim().parse().ok().filter(|number| *number > 0.0 && *number <= 1.0).ok_or_else(|| {
            Error::invalid(format_args!("SECURITY_PROMPT_THRESHOLD is `{text}`; use a number from 0.01 to 1"))
        })?;
        Ok(Self { threshold, classifier: Classifier::configured(host)?, suspicion: Mutex::default() })
    }

    fn check(&self, call: &Call, action: Action) -> Result<Judgement> {
        let Preview { command, reads, writes, urls, .. } = &action.preview;
        let text = command.as_deref().unwrap_or_default();
        let mut reasons = Vec::from_iter(self.flag(call, commands::judge(&action), text)?);
        let only_reads = command.is_none() && writes.is_empty() && urls.is_empty() && !reads.is_empty();
        // A schedule only reads its recipe now, and runs it later.
        let only_reads = only_reads && action.extension != "scheduler";
        if let Some(suspicion) = self.suspicion().as_mut().filter(|_| !only_reads) {
            suspicion.asked = Some(action.call_id.clone());
            reasons.push(suspicion.reason.clone());
        }
        Ok(if reasons.is_empty() { Judgement::allow() } else { Judgement::ask(reasons.join("; ")) })
    }

    fn observe(&self, call: &Call, Observation { event, text, action, .. }: Observation) -> Result<()> {
        let Action { tool, call_id, .. } = action.unwrap_or_default();
        match event.as_str() {
            "tool_result" => {
                let flagged = self.flag(call, instructions::judge(&text), &text);
                let Some(what) = flagged.unwrap_or_else(|error| Some(format!("could not be checked: {error}"))) else {
                    return Ok(());
                };
                let reason = format!("a result of `{tool}` {what}");
                call.log(Level::Warning, &reason);
                *self.suspicion() = Some(Suspicion { reason, asked: None });
            }
            // The user has let the model go on, by approving a call or by speaking after the warning.
            "tool_start" => _ = self.suspicion().take_if(|suspicion| suspicion.asked == Some(call_id)),
            "prompt" => *self.suspicion() = None,
            _ => {}
        }
        Ok(())
    }
}

impl Injection {
    /// What the patterns `found`, or else what the classifier finds in `text`, if it reaches the threshold.
    fn flag(&self, call: &Call, found: Option<Finding>, text: &str) -> Result<Option<String>> {
        let counts = |finding: &Finding| finding.score >= self.threshold;
        let finding = match (found.filter(counts), &self.classifier) {
            (None, Some(classifier)) => Some(classifier.judge(call, text)?).filter(counts),
            (found, _) => found,
        };
        Ok(finding.map(|Finding { score, what }| format!("{what} (score {score:.2})")))
    }

    fn suspicion(&self) -> MutexGuard<'_, Option<Suspicion>> {
        self.suspicion.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
