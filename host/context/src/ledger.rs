//! What a session has used, and may still spend.

use std::sync::{Arc, Mutex};

use crate::budget::Budget;
use crate::{SessionState, UserChannel};
use brant_base::sync::lock;
use brant_sdk::Result;
use brant_sdk::chat::Usage;

pub struct Ledger {
    /// One for a session and all of its jobs.
    pub budget: Budget,
    total: Mutex<Usage>,
    state: Arc<SessionState>,
    user: Arc<UserChannel>,
    parent: Option<Arc<Ledger>>,
}

impl Ledger {
    /// A job draws on its parent's budget, whatever `max_cost` says.
    pub fn new(
        parent: Option<Arc<Self>>,
        max_cost: Option<f64>,
        state: &Arc<SessionState>,
        user: &Arc<UserChannel>,
    ) -> Self {
        let budget = match &parent {
            Some(parent) => parent.budget.clone(),
            None => Budget::new(max_cost),
        };
        Self { budget, total: Mutex::default(), state: state.clone(), user: user.clone(), parent }
    }

    /// What all of the session's requests have used, its jobs' too.
    pub fn total(&self) -> Usage {
        *lock(&self.total)
    }

    /// Counts usage that the store already knows of, or will with an entry.
    pub fn count(&self, usage: Usage) {
        *lock(&self.total) += usage;
        if usage != Usage::default()
            && let Some(parent) = &self.parent
            && let Err(error) = parent.count_aside(usage)
        {
            self.user.warn(error);
        }
    }

    /// Counts and stores the usage of a request that leaves no entry.
    pub fn count_aside(&self, usage: Usage) -> Result<()> {
        self.count(usage);
        if let Some((store, id)) = self.state.stored()? {
            store.update(id, |session| session.total_usage += usage)?;
        }
        Ok(())
    }
}

/// The tokens in so many bytes of text, near enough until the provider has counted.
pub fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}
