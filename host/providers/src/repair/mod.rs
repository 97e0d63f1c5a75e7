//! Getting past whatever a server refuses, which would otherwise fail every later request of a session too.
//!
//! `diagnosis` reads the server's words, and lists `Step`s from the likeliest and mildest on. Each adds to the
//! `Repairs` with which the request is sent again. They are remembered only once a request has passed with them, so
//! a refusal that has some other cause costs the session nothing. The log itself is never changed.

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

/// Every step changes something, so they end by themselves. This is for a server that refuses one tool after another.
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
    steps_taken: usize,
}

impl Memory {
    pub fn load(state: &Arc<SessionState>, model: &ModelId) -> Result<Self> {
        let key = format!("repairs/{}/{}", model.provider, model.model);
        // Repairs that cannot be read are only learned again.
        let repairs = serde_json::from_value(state.get(&key)?).unwrap_or_default();
        Ok(Self { state: state.clone(), key, repairs: Mutex::new(repairs) })
    }

    pub fn begin(&self) -> Trial {
        Trial { repairs: lock(&self.repairs).clone(), warnings: Vec::new(), steps_taken: 0 }
    }

    /// The request has passed with `repairs`.
    pub fn keep(&self, repairs: Repairs) -> Result<()> {
        self.store(Repairs { last_request_was_refused: false, ..repairs })
    }

    /// No repair has helped.
    pub fn note_refusal(&self) -> Result<()> {
        self.store(Repairs { last_request_was_refused: true, ..self.begin().repairs })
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
        if self.steps_taken == MAX_STEPS {
            return false;
        }
        let sent = self.repairs.applied_to(request.clone());
        for step in diagnosis::steps(error, &sent, self.repairs.last_request_was_refused) {
            let mut repairs = self.repairs.clone();
            step.add_to(&mut repairs, request);
            if repairs.applied_to(request.clone()) == sent {
                continue;
            }
            tracing::debug!("sending the request again after {step:?}: {error}");
            self.warnings.extend(step.loss().map(|loss| format!("{loss}, as the server refused the request: {error}")));
            self.repairs = repairs;
            self.steps_taken += 1;
            return true;
        }
        false
    }
}
