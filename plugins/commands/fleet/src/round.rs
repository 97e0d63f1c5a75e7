//! One pass over some of a job's rows: which may start, and the totals. Workflows replay this, so it is deterministic.

use serde::{Deserialize, Serialize};

use crate::outcome::Verdict;

/// Limit: a fleet's `--jobs`. Past it: refused.
/// Half of the activities that Temporal lets one workflow have pending.
pub const MAX_JOBS: u32 = 1000;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    pub jobs: u32,
    pub max_cost: Option<f64>,
    /// For one row, in seconds.
    pub timeout: u32,
}

/// The rows count by their latest result. Tokens and cost are those of every result.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    pub rows: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub tokens: u64,
    pub cost_usd: f64,
    /// How many results had a cost.
    pub priced: usize,
}

impl Tally {
    pub fn pending(&self) -> usize {
        self.rows.saturating_sub(self.succeeded + self.failed)
    }

    pub fn charge(&mut self, verdict: &Verdict) {
        self.tokens = self.tokens.saturating_add(verdict.tokens);
        self.cost_usd += verdict.cost_usd.unwrap_or_default();
        self.priced += usize::from(verdict.cost_usd.is_some());
    }

    pub fn count(&mut self, verdict: &Verdict) {
        *if verdict.succeeded { &mut self.succeeded } else { &mut self.failed } += 1;
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Round {
    pub limits: Limits,
    pub tally: Tally,
    /// A `1` for each row to run and a `0` for each other: small in a payload, however they are scattered.
    todo: String,
    next: usize,
}

/// A row that may start, and its bounds.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Turn {
    pub row: usize,
    pub max_cost: Option<f64>,
    pub timeout: u32,
}

impl Round {
    pub fn new(limits: Limits, tally: Tally, todo: impl Iterator<Item = bool>) -> Self {
        Self { limits, tally, todo: todo.map(|is_due| if is_due { '1' } else { '0' }).collect(), next: 0 }
    }

    /// The row that may start beside `running` others.
    pub fn take(&mut self, running: usize) -> Option<Turn> {
        let row = self.due(running)?;
        self.next = row + 1;
        let max_cost = self.limits.max_cost.map(|cap| cap - self.tally.cost_usd);
        Some(Turn { row, max_cost, timeout: self.limits.timeout })
    }

    /// Whether no row will start, once none is running.
    pub fn is_over(&self) -> bool {
        self.due(0).is_none()
    }

    pub fn record(&mut self, verdict: &Verdict) {
        self.tally.charge(verdict);
        self.tally.count(verdict);
    }

    fn due(&self, running: usize) -> Option<usize> {
        let Tally { cost_usd, priced, .. } = self.tally;
        // The rows under way count at the average so far, so the first runs alone.
        let can_afford = self.limits.max_cost.is_none_or(|cap| match priced {
            0 => running == 0,
            _ => cost_usd + running as f64 * cost_usd / (priced as f64) < cap - 1e-9,
        });
        let has_room = running < self.limits.jobs as usize && can_afford;
        has_room.then(|| Some(self.next + self.todo.get(self.next..)?.find('1')?)).flatten()
    }
}
