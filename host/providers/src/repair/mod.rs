//! Getting past whatever a server refuses, which would otherwise fail every later request of a session too.
//!
//! `diagnosis` reads the server's words, and lists `Step`s from the likeliest and mildest on. Each is tried by itself,
//! and stays only if the server's answer changes. `Repairs` are remembered only once a request has passed with them,
//! so a refusal that has some other cause costs the session nothing. The log itself is never changed.

mod diagnosis;
mod repairs;
mod step;

use std::sync::{Arc, Mutex};

use brant_base::sync::lock;
use brant_context::SessionState;
use brant_sdk::provider::ChatRequest;
use brant_sdk::{Error, Result};
use brant_store::entry::ModelId;

pub use self::diagnosis::may_be_mended;
pub use self::repairs::{Repairs, has_picture};
pub use self::step::NO_REPLY;
use self::step::Step;

/// Limit: changes that are tried on one refused request. Past it: the request fails.
/// Steps end by themselves. This is for a server that refuses one tool after another.
const MAX_STEPS: usize = 64;

/// The repairs that one model needs in one session. They are stored with the session, and so outlast a resume.
pub struct Memory {
    state: Arc<SessionState>,
    key: String,
    repairs: Mutex<Repairs>,
}

/// The repairs of one request, before the server has accepted them.
pub struct Trial {
    pub repairs: Repairs,
    /// What the user must hear if the request passes.
    pub warnings: Vec<String>,
    /// The refusal that the latest step was to get past, and how things stood before that step.
    before_step: Option<(u64, Repairs, Vec<String>)>,
    /// Those that have been sent.
    tried: Vec<Repairs>,
}

impl Memory {
    pub fn load(state: &Arc<SessionState>, model: &ModelId) -> Result<Self> {
        let key = format!("repairs/{}/{}", model.provider, model.model);
        // Repairs that cannot be read are only learned again.
        let repairs = serde_json::from_value(state.get(&key)?).unwrap_or_default();
        Ok(Self { state: state.clone(), key, repairs: Mutex::new(repairs) })
    }

    pub fn begin(&self) -> Trial {
        Trial { repairs: lock(&self.repairs).clone(), warnings: Vec::new(), before_step: None, tried: Vec::new() }
    }

    /// The request has passed with `repairs`.
    pub fn keep(&self, repairs: Repairs) -> Result<()> {
        self.store(Repairs { last_refusal: None, ..repairs })
    }

    /// No repair has helped.
    pub fn note_refusal(&self, error: &Error) -> Result<()> {
        self.store(Repairs { last_refusal: Some(diagnosis::gist(error)), ..self.begin().repairs })
    }

    fn store(&self, repairs: Repairs) -> Result<()> {
        let mut known = lock(&self.repairs);
        if *known != repairs {
            self.state.set(&self.key, serde_json::to_value(&repairs)?)?;
            *known = repairs;
        }
        Ok(())
    }
}

impl Trial {
    /// Takes the next step that `error` calls for and that changes `request`. False if there is none.
    pub fn mend(&mut self, error: &Error, request: &ChatRequest) -> bool {
        let gist = diagnosis::gist(error);
        if let Some((_, repairs, warnings)) = self.before_step.take().filter(|(before, ..)| *before == gist) {
            self.repairs = repairs;
            self.warnings = warnings;
        }
        let sent = self.repairs.applied_to(request.clone());
        for step in diagnosis::steps(error, &sent, self.repairs.last_refusal == Some(gist)) {
            let mut repairs = self.repairs.clone();
            step.add_to(&mut repairs, request);
            let changed = repairs.applied_to(request.clone());
            let has_lost_all_tools = changed.tools.is_empty() && !sent.tools.is_empty();
            if changed == sent || has_lost_all_tools || self.tried.contains(&repairs) || self.tried.len() == MAX_STEPS {
                continue;
            }
            // A server that names no cause may only have had a bad moment, which must cost nothing.
            if step.is_guess() && !self.tried.contains(&self.repairs) {
                self.tried.push(self.repairs.clone());
                return true;
            }
            tracing::debug!("sending the request again after {step:?}: {error}");
            self.tried.push(repairs.clone());
            // With one tool gone the next has its number, and may be refused in the same words.
            if !matches!(step, Step::Tool(_)) {
                self.before_step = Some((gist, self.repairs.clone(), self.warnings.clone()));
            }
            self.warnings.extend(step.loss().map(|loss| format!("{loss}, as the server refused the request: {error}")));
            self.repairs = repairs;
            return true;
        }
        false
    }
}
