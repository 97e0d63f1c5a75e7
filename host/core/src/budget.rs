//! A cap on what one run may spend.

use std::sync::{Arc, Mutex};

use crate::sync::lock;
use crate::{Error, Result};

/// Clones share what has been spent, so that a subagent draws on its parent's budget.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// In US dollars; none for no cap.
    limit: Option<f64>,
    spent: Arc<Mutex<f64>>,
}

impl Budget {
    pub fn new(limit: Option<f64>) -> Self {
        Self { limit, spent: Arc::default() }
    }

    pub fn is_set(&self) -> bool {
        self.limit.is_some()
    }

    /// A request's cost is known only afterwards, so the last one may go over.
    pub fn is_spent(&self) -> bool {
        self.limit.is_some_and(|limit| *lock(&self.spent) >= limit)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_spent() { Err(Error::denied("the budget is spent (--max-cost)")) } else { Ok(()) }
    }

    pub(crate) fn charge(&self, cost: Option<f64>) -> Result<()> {
        if cost.is_none() && self.is_set() {
            return Err(Error::other("the server does not report its usage, so --max-cost cannot be kept to"));
        }
        *lock(&self.spent) += cost.unwrap_or_default();
        Ok(())
    }
}
