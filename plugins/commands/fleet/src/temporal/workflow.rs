//! The workflow of a job. Workers replay it, so a change to what it does needs a new name.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{ActivityExecutionError, ActivityOptions, MemoValue, WorkflowContext, WorkflowResult};

use super::parcel::Parcel;
use super::worker::Rows;
use crate::outcome::{Outcome, Verdict};
use crate::round::{Round, Turn};
use crate::runner::PATCH_TIME;
use crate::store::{Progress, State};

pub const TYPE: &str = "fleet.job.v1";
/// The key of the memo that holds the job's progress.
pub const MEMO: &str = "progress";
/// Limit: workers that fall silent over one row of a fleet. Past it: the row fails.
pub const ATTEMPTS: u32 = 10;
/// Time for a worker that takes the job over to replay its history.
pub const TASK_TIME: Duration = Duration::from_secs(30);
/// After so long without a heartbeat, a row goes to another worker.
const SILENCE: Duration = Duration::from_secs(30);

/// The input of one run of the workflow.
#[derive(Serialize, Deserialize)]
pub struct Leg {
    pub job: Parcel,
    pub round: Round,
    /// The run before this one, which has the earlier results.
    pub previous: Option<String>,
}

/// The input of a row's activity.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub job: Parcel,
    pub turn: Turn,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Here(Box<Outcome>),
    Apart(Parcel),
}

/// The result of a row's activity.
pub type Receipt = (Verdict, Place);

pub fn receipt_of_loss(row: usize, reason: String) -> Receipt {
    let outcome = Outcome::failed(reason);
    (outcome.verdict(row), Place::Here(outcome.into()))
}

/// How many rows one history takes. A row adds about 7 events and at most 8 kB, of the 51,200 and 50 MB allowed.
/// The next run starts only when these rows have all ended, so there are many for each that is under way.
fn rows_per_leg(jobs: u32) -> u32 {
    jobs.saturating_mul(20).clamp(500, 4000)
}

fn options(turn: &Turn) -> ActivityOptions {
    // The worker keeps to the row's own limit, and so can still hand in its transcript.
    let limit = Duration::from_secs(turn.timeout.into()) + 2 * PATCH_TIME;
    ActivityOptions::with_start_to_close_timeout(limit)
        .activity_id(format!("row-{}", turn.row + 1))
        .heartbeat_timeout(SILENCE)
        .retry_policy(RetryPolicy::builder().maximum_attempts(ATTEMPTS).build())
        .do_not_eagerly_execute(true)
        .build()
}

#[workflow]
#[derive(Default)]
pub struct JobWorkflow;

#[workflow_methods]
impl JobWorkflow {
    #[run(name = "fleet.job.v1")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, leg: Leg) -> WorkflowResult<()> {
        let (ctx, Leg { job, mut round, .. }) = (&*ctx, leg);
        let (mut running, mut room) = (Vec::new(), rows_per_leg(round.limits.jobs));
        loop {
            while let Some(turn) = (room > 0).then(|| round.take(running.len())).flatten() {
                let activity = ctx.execute_activity(Rows::row, Task { job: job.clone(), turn }, options(&turn));
                running.push((turn.row, Box::pin(activity)));
                room -= 1;
            }
            let progress = Progress { state: State::Running, tally: round.tally };
            ctx.upsert_memo([(MEMO, Some(MemoValue::new(progress)))])?;
            if running.is_empty() {
                break;
            }
            // They are polled in a fixed order, as a replay requires.
            let ended = poll_fn(|context| {
                let mut ended = Vec::new();
                running.retain_mut(|(row, activity)| {
                    activity.as_mut().poll(context).map(|it| ended.push((*row, it))).is_pending()
                });
                if ended.is_empty() { Poll::Pending } else { Poll::Ready(ended) }
            });
            for (row, result) in ended.await {
                round.record(&match result {
                    Ok((verdict, _)) => verdict,
                    Err(ActivityExecutionError::Failed(_)) => Verdict { row, ..Verdict::default() },
                    Err(other) => return Err(other.into()),
                });
            }
        }
        if !round.is_over() {
            ctx.continue_as_new(Leg { job, round, previous: Some(ctx.run_id().into()) }, Default::default())?;
        }
        Ok(())
    }
}
