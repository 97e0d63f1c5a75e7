//! Keeping a job's data for as long as the job runs.
//!
//! Temporal deletes a workflow once it has been closed for the namespace's retention period. Parcels close at once, and
//! so does each earlier run of a job. A worker that has one of the job's rows therefore stores them anew in good time.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{Client, NamespacedClient, UntypedWorkflow};
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeNamespaceRequest;

use super::workflow::Place;
use super::{Index, connect, history, parcel};
use crate::text::note;

/// For a worker that may not ask: the dev server's, and the least that Temporal Cloud allows.
const ASSUMED_RETENTION: Duration = Duration::from_secs(24 * 3600);
/// The data is stored anew at this fraction of the retention period, which leaves time for a renewal that fails.
const RENEWALS_PER_PERIOD: u32 = 4;
const LOOKS_PER_PERIOD: u32 = 16;
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// One run of a job's workflow.
#[derive(Clone)]
pub struct Run {
    pub id: String,
    pub run_id: String,
    pub queue: String,
}

/// When this worker next looks at each run that it has had a row of; none while it is looking.
#[derive(Default)]
pub struct Renewals(Mutex<HashMap<String, Option<Instant>>>);

impl Renewals {
    /// Renews the job's data if that is due. Most calls cost nothing.
    pub async fn tend(&self, client: &Client, run: &Run) {
        {
            let mut looks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            looks.retain(|_, next| next.is_none_or(|next| next > Instant::now()));
            if looks.contains_key(&run.run_id) {
                return;
            }
            looks.insert(run.run_id.clone(), None);
        }
        let retention = retention(client).await.unwrap_or(ASSUMED_RETENTION);
        let mut wait = retention / LOOKS_PER_PERIOD;
        if let Err(error) = renew_if_due(client, run, retention / RENEWALS_PER_PERIOD).await {
            note(format_args!("{}: its data cannot be kept past the retention period: {error:#}", run.id));
            wait = wait.min(RETRY_AFTER);
        }
        let mut looks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        looks.insert(run.run_id.clone(), Some(Instant::now() + wait));
    }
}

async fn retention(client: &Client) -> Option<Duration> {
    let request = DescribeNamespaceRequest { namespace: client.namespace(), ..Default::default() };
    let described = client.clone().describe_namespace(request.into_request()).await.ok()?.into_inner();
    Duration::try_from(described.config?.workflow_execution_retention_ttl?).ok().filter(|period| !period.is_zero())
}

async fn renew_if_due(client: &Client, run: &Run, max_age: Duration) -> Result<()> {
    // It tells all workers when the latest renewal was.
    let mark = format!("fleet/renewed/{}", run.id);
    let is_due = match age(client, &mark).await? {
        Some(age) => age >= max_age,
        // What earlier runs left may be of any age.
        None if history::leg(client, &run.id, &run.run_id).await?.previous.is_some() => true,
        None => age(client, &run.id).await?.is_some_and(|age| age >= max_age),
    };
    if is_due {
        renew(client, run).await?;
        parcel::put_piece(client, &run.queue, mark, String::new()).await?;
    }
    Ok(())
}

/// How long ago the latest workflow with this id began, if there is one.
async fn age(client: &Client, id: &str) -> Result<Option<Duration>> {
    match client.get_workflow_handle::<UntypedWorkflow>(id).describe(Default::default()).await {
        Err(WorkflowInteractionError::NotFound(_)) => Ok(None),
        described => {
            let began = described.map_err(connect::explain)?.start_time().context("a workflow has no start")?;
            Ok(Some(began.elapsed().unwrap_or_default()))
        }
    }
}

async fn renew(client: &Client, Run { id, run_id, queue }: &Run) -> Result<()> {
    let (leg, mut receipts) = history::read_run(client, id, run_id).await?;
    let Index { pages, .. } = leg.job.get(client).await?;
    leg.job.renew(client, queue).await?;
    for (_, page) in &pages {
        page.renew(client, queue).await?;
    }
    let mut previous = leg.previous;
    while let Some(run_id) = previous {
        let closed = history::read_run(client, id, &run_id).await?;
        history::keep_copy(client, queue, &run_id, &closed).await?;
        let (leg, earlier) = closed;
        receipts.extend(earlier);
        previous = leg.previous;
    }
    for (_, place) in &receipts {
        if let Place::Apart(result) = place {
            result.renew(client, queue).await?;
        }
    }
    Ok(())
}
