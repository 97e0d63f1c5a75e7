//! Jobs on Temporal, which is their queue and their only storage.
//!
//! A job is a [`workflow`] with an activity for each row. Whatever is large lies in [`parcel`]s, so that the workflow's
//! history stays small. Everything is read from histories, which needs no worker.

mod connect;
mod history;
mod parcel;
mod renewal;
mod worker;
mod workflow;

use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::{
    Client, UntypedWorkflow, WorkflowExecutionDescription, WorkflowExecutionStatus, WorkflowStartOptions,
    WorkflowTerminateOptions,
};
use temporalio_common::MemoValues;
use tokio::runtime::Runtime;

use self::parcel::Parcel;
use self::workflow::{JobWorkflow, Leg, Place};
use crate::job::{Job, Row};
use crate::outcome::Outcome;
use crate::program::Product;
use crate::progress::Bar;
use crate::redactor::Redactor;
use crate::round::Round;
use crate::store::{Progress, Record, State, Store};

const PREFIX: &str = "fleet/job/";
const QUEUE: &str = "fleet";
/// How many parcels are sent or fetched at once.
const AT_ONCE: usize = 8;

pub struct Temporal {
    product: Product,
    client: Client,
    /// The task queue, if the user has named one.
    queue: Option<String>,
    runtime: Runtime,
}

/// A job, and where its rows are.
#[derive(Serialize, Deserialize)]
struct Index {
    job: Job,
    /// Each with the number of its first row.
    pages: Vec<(usize, Parcel)>,
}

impl Temporal {
    /// The job's latest run.
    async fn describe(&self, name: &str) -> Result<Option<WorkflowExecutionDescription>> {
        let handle = self.client.get_workflow_handle::<UntypedWorkflow>(format!("{PREFIX}{name}"));
        match handle.describe(Default::default()).await {
            Err(WorkflowInteractionError::NotFound(_)) => Ok(None),
            described => Ok(Some(described.map_err(connect::explain)?)),
        }
    }

    /// Each page of rows, with the number of its first. Fails if any of the job holds one of this machine's secrets.
    fn pages<'a>(&self, job: &Job, rows: &'a [Row]) -> Result<Vec<(usize, &'a [Row])>> {
        let fix = "holds a secret, which Temporal would keep; have the recipe name it in `env_keys` instead";
        let mut redactor = Redactor::start(&self.product, &job.secrets)?;
        for (name, file) in &job.files {
            if redactor.finds_secret(&file.text.as_str().into())? {
                bail!("{name} {fix}");
            }
        }
        if redactor.finds_secret(&json!([job.shared, job.columns, job.provider, job.model]))? {
            bail!("a flag or a column's name {fix}");
        }
        let (mut pages, mut first, mut bytes) = (Vec::new(), 0, 0);
        for (index, row) in rows.iter().enumerate() {
            bytes += serde_json::to_string(row)?.len();
            if bytes >= parcel::PIECE / 2 || index + 1 == rows.len() {
                pages.push((first, &rows[first..=index]));
                (first, bytes) = (index + 1, 0);
            }
        }
        for (first, page) in &pages {
            let sent = json!(page);
            let cleaned = redactor.clean(&sent)?;
            if let Some(index) = (0..page.len()).find(|index| sent[index] != cleaned[index]) {
                bail!("row {} {fix}", first + index + 1);
            }
        }
        Ok(pages)
    }
}

impl Store for Temporal {
    type Place = Place;
    const JOBS: u32 = 50;

    fn names(&self) -> Result<Vec<String>> {
        let query = format!("WorkflowType = '{}'", workflow::TYPE);
        let runs = self.runtime.block_on(self.client.list_workflows(query, Default::default()).try_collect());
        let mut runs: Vec<_> = runs.map_err(connect::explain)?;
        // A job counts from its first run, as a long one begins many.
        runs.sort_by_key(|run| run.start_time());
        let mut seen = std::collections::HashSet::new();
        let names = runs.iter().filter_map(|run| run.id().strip_prefix(PREFIX));
        let names: Vec<_> = names.filter(|name| seen.insert(*name)).collect();
        Ok(names.into_iter().rev().map(String::from).collect())
    }

    fn progress(&self, name: &str) -> Result<Option<Progress>> {
        let Some(run) = self.runtime.block_on(self.describe(name))? else { return Ok(None) };
        let Progress { state, tally } = run.memo().get(workflow::MEMO)?.context("this workflow is no job")?;
        let state = match run.status() {
            WorkflowExecutionStatus::Running => state,
            WorkflowExecutionStatus::ContinuedAsNew => State::Running,
            WorkflowExecutionStatus::Completed => State::after(&tally),
            WorkflowExecutionStatus::Canceled | WorkflowExecutionStatus::Terminated => State::Cancelled,
            _ => State::Interrupted,
        };
        Ok(Some(Progress { state, tally }))
    }

    fn record(&self, name: &str) -> Result<Record<Place>> {
        self.runtime.block_on(async {
            let run = self.describe(name).await?.context("the job is gone")?;
            let (leg, results) = history::read(&self.client, run.id(), run.run_id()).await?;
            let Index { job, pages } = leg.job.get(&self.client).await?;
            let pages = stream::iter(&pages).map(|(_, page)| page.get::<Vec<Row>>(&self.client)).buffered(AT_ONCE);
            Ok(Record { job, rows: pages.try_concat().await?, limits: leg.round.limits, results })
        })
    }

    fn outcome(&self, place: &Place) -> Result<Outcome> {
        match place {
            Place::Here(outcome) => Ok(Outcome::clone(outcome)),
            Place::Apart(parcel) => self.runtime.block_on(parcel.get(&self.client)),
        }
    }

    fn start(&self, name: &str, job: &Job, rows: &[Row], round: Round, _: &Bar) -> Result<()> {
        let (pages, client) = (self.pages(job, rows)?, &self.client);
        self.runtime.block_on(async {
            let earlier = self.describe(name).await?;
            let queue = self.queue.as_deref().or(earlier.as_ref().map(|run| run.task_queue())).unwrap_or(QUEUE);
            let send = |(first, page)| async move { anyhow::Ok((first, Parcel::put(client, queue, &page).await?)) };
            let pages = stream::iter(pages).map(send).buffered(AT_ONCE).try_collect().await?;
            let job = Parcel::put(client, queue, &Index { job: job.clone(), pages }).await?;
            let mut memo = MemoValues::new();
            memo.insert(workflow::MEMO, Progress { state: State::Queued, tally: round.tally });
            let options = WorkflowStartOptions::new(queue, format!("{PREFIX}{name}"));
            let options = options.memo(memo).task_timeout(workflow::TASK_TIME).build();
            let leg = Leg { job, round, previous: earlier.as_ref().map(|run| run.run_id().into()) };
            client.start_workflow(JobWorkflow::run, leg, options).await.map(drop).map_err(connect::explain)
        })
    }

    /// The workflow has nothing to tidy, so it is terminated, which takes no worker. Rows learn of it by heartbeat.
    fn cancel(&self, name: &str) -> Result<()> {
        let handle = self.client.get_workflow_handle::<UntypedWorkflow>(format!("{PREFIX}{name}"));
        match self.runtime.block_on(handle.terminate(WorkflowTerminateOptions::builder().reason("cancelled").build())) {
            Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            ended => ended.map_err(connect::explain),
        }
    }
}
