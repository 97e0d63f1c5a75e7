//! Reading a job's results from the histories of its runs.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail};
use futures::TryStreamExt;
use serde::de::DeserializeOwned;
use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::{Client, NamespacedClient, WorkflowExecutionInfo};
use temporalio_common::protos::temporal::api::common::v1::Payloads;
use temporalio_common::protos::temporal::api::failure::v1::Failure;
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;

use super::connect;
use super::parcel::{self, Parcel};
use super::workflow::{ATTEMPTS, Leg, Receipt, Task, receipt_of_loss};

/// The input of the run `run_id`, and the results of that run and all before it, oldest first.
pub async fn read(client: &Client, id: &str, run_id: &str) -> Result<(Leg, Vec<Receipt>)> {
    let (leg, receipts) = read_run(client, id, run_id).await?;
    let (mut runs, mut previous) = (vec![receipts], leg.previous.clone());
    while let Some(run_id) = previous {
        let (leg, receipts) = read_run(client, id, &run_id).await?;
        runs.push(receipts);
        previous = leg.previous;
    }
    Ok((leg, runs.into_iter().rev().flatten().collect()))
}

/// The input of one run.
pub async fn leg(client: &Client, id: &str, run_id: &str) -> Result<Leg> {
    let run = WorkflowExecutionInfo::builder().namespace(client.namespace()).workflow_id(id).run_id(run_id).build();
    let mut events = run.bind_untyped(client.clone()).fetch_history(Default::default());
    input(&events.try_next().await.map_err(explain)?.context("a history is empty")?)
}

/// Stores what [`read_run`] gave for a closed run, where that finds it once Temporal has deleted the run.
pub async fn keep_copy(client: &Client, queue: &str, run_id: &str, run: &(Leg, Vec<Receipt>)) -> Result<()> {
    let copy = Parcel::put(client, queue, run).await?;
    parcel::put_piece(client, queue, copy_id(run_id), serde_json::to_string(&copy)?).await
}

fn copy_id(run_id: &str) -> String {
    format!("fleet/copy/{run_id}")
}

/// The input and the results of one run.
pub async fn read_run(client: &Client, id: &str, run_id: &str) -> Result<(Leg, Vec<Receipt>)> {
    let run = WorkflowExecutionInfo::builder().namespace(client.namespace()).workflow_id(id).run_id(run_id).build();
    let mut events = run.bind_untyped(client.clone()).fetch_history(Default::default());
    let first = events.try_next().await;
    if let Err(WorkflowInteractionError::NotFound(_)) = first {
        let copy: Parcel = serde_json::from_str(&parcel::get_piece(client, copy_id(run_id)).await?)?;
        return copy.get(client).await;
    }
    let leg = input(&first.map_err(explain)?.context("a history is empty")?)?;
    let (mut rows, mut receipts) = (HashMap::new(), Vec::new());
    while let Some(event) = events.try_next().await.map_err(explain)? {
        let (scheduled, failure) = match event.attributes {
            Some(Attributes::ActivityTaskScheduledEventAttributes(it)) => {
                rows.insert(event.event_id, decode::<Task>(&it.input)?.turn.row);
                continue;
            }
            Some(Attributes::ActivityTaskCompletedEventAttributes(it)) => {
                receipts.push(decode(&it.result)?);
                continue;
            }
            Some(Attributes::ActivityTaskFailedEventAttributes(it)) => (it.scheduled_event_id, it.failure),
            Some(Attributes::ActivityTaskTimedOutEventAttributes(it)) => (it.scheduled_event_id, it.failure),
            _ => continue,
        };
        let Failure { message, .. } = failure.unwrap_or_default();
        let row = *rows.get(&scheduled).context("a history has a result without its row")?;
        receipts.push(receipt_of_loss(row, format!("no worker saw it through in {ATTEMPTS} attempts: {message}")));
    }
    Ok((leg, receipts))
}

/// What a workflow was started with, from its first event.
pub fn input<T: DeserializeOwned>(event: &HistoryEvent) -> Result<T> {
    match &event.attributes {
        Some(Attributes::WorkflowExecutionStartedEventAttributes(started)) => decode(&started.input),
        _ => bail!("a history does not begin with its workflow's start"),
    }
}

fn decode<T: DeserializeOwned>(payloads: &Option<Payloads>) -> Result<T> {
    let payload = payloads.as_ref().and_then(|it| it.payloads.first()).context("an event has no payload")?;
    serde_json::from_slice(&payload.data).context("the job was made by another version of the plugin")
}

pub fn explain(error: WorkflowInteractionError) -> anyhow::Error {
    match error {
        WorkflowInteractionError::NotFound(_) => anyhow!(
            "Temporal has deleted part of this job, which is older than the namespace's retention period; \
             lengthen that, and run the job under another --name"
        ),
        other => connect::explain(other),
    }
}
