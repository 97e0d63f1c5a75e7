//! Where jobs are kept and carried out: this machine, or Temporal.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::job::{Job, Row};
use crate::outcome::{Outcome, Verdict};
use crate::progress::Bar;
use crate::round::{Limits, Round, Tally};

pub trait Store {
    /// Where an outcome lies. They are fetched one at a time, as all together may not fit in memory.
    type Place;
    /// How many rows run at once unless the user says.
    const JOBS: u32;

    /// Newest first.
    fn names(&self) -> Result<Vec<String>>;

    /// None if there is no such job. The totals of one that was cut short may lack its last results.
    fn progress(&self, name: &str) -> Result<Option<Progress>>;

    fn record(&self, name: &str) -> Result<Record<Self::Place>>;

    fn outcome(&self, place: &Self::Place) -> Result<Outcome>;

    /// Runs the round, or hands it to those who will.
    fn start(&self, name: &str, job: &Job, rows: &[Row], round: Round, bar: &Bar) -> Result<()>;

    fn cancel(&self, name: &str) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// No worker has seen it yet.
    Queued,
    Running,
    Finished,
    /// Stopped by its cap on cost.
    Capped,
    Cancelled,
    Interrupted,
}

impl State {
    pub fn after(tally: &Tally) -> Self {
        if tally.pending() == 0 { Self::Finished } else { Self::Capped }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Progress {
    pub state: State,
    pub tally: Tally,
}

/// A job with all that has come of it.
pub struct Record<Place> {
    pub job: Job,
    pub rows: Vec<Row>,
    pub limits: Limits,
    /// Oldest first. A row that was retried has several, of which the last holds.
    pub results: Vec<(Verdict, Place)>,
}

impl<Place> Record<Place> {
    /// Each row's result.
    pub fn latest(&self) -> Vec<Option<&(Verdict, Place)>> {
        let mut latest = vec![None; self.rows.len()];
        for result in &self.results {
            latest.get_mut(result.0.row).into_iter().for_each(|slot| *slot = Some(result));
        }
        latest
    }

    pub fn tally(&self) -> Tally {
        self.round(self.limits, false).tally
    }

    /// A round of the rows that have no result and, with `retries`, of those that failed.
    pub fn round(&self, limits: Limits, retries: bool) -> Round {
        let stands = |verdict: &Verdict| verdict.succeeded || !retries;
        let kept: Vec<_> = self.latest().into_iter().map(|it| it.map(|it| it.0).filter(stands)).collect();
        let mut tally = Tally { rows: self.rows.len(), ..Tally::default() };
        self.results.iter().for_each(|(verdict, _)| tally.charge(verdict));
        kept.iter().flatten().for_each(|verdict| tally.count(verdict));
        Round::new(limits, tally, kept.iter().map(Option::is_none))
    }
}
