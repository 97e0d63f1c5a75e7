//! `fleet worker`: taking rows from the server, and running them here.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use temporalio_client::{Client, NamespacedClient};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::sync::Mutex;

use super::parcel::{Parcel, ParcelWorkflow};
use super::renewal::{Renewals, Run};
use super::workflow::{JobWorkflow, Place, Receipt, Task};
use super::{Index, PREFIX, QUEUE, Temporal, connect};
use crate::args::Shift;
use crate::job::Row;
use crate::runner::{Machine, Runner, process_name};
use crate::signals;
use crate::text::note;

/// A larger outcome goes into a parcel.
const MAX_INLINE: usize = 4096;
/// A heartbeat's answer is also how a row learns that it is cancelled.
const HEARTBEAT: Duration = Duration::from_secs(3);
const KEPT_JOBS: usize = 8;
const WORKFLOW_SLOTS: usize = 16;

impl Temporal {
    pub fn work(&self, Shift { jobs, grace, runner }: Shift) -> Result<u8> {
        // Rows run in folders of their own, where a relative path would mean nothing.
        let runner = runner.map(|it| if it.components().count() > 1 { std::path::absolute(it) } else { Ok(it) });
        let (machine, queue) =
            (Machine::new(&self.product, runner.transpose()?)?, self.queue.as_deref().unwrap_or(QUEUE));
        let slots = FixedSizeSlotSupplier::new;
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots(jobs.into()))
            .workflow_task_slot_supplier(slots(WORKFLOW_SLOTS))
            .local_activity_task_slot_supplier(slots(1))
            .nexus_task_slot_supplier(slots(1));
        let options = WorkerOptions::new(queue)
            .deployment_options(WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").into()))
            .tuner(tuner.build())
            .max_cached_workflows(4 * WORKFLOW_SLOTS)
            .max_heartbeat_throttle_interval(HEARTBEAT)
            .graceful_shutdown_period(Duration::from_secs(grace.into()))
            .register_activities(Rows { machine, jobs: Mutex::default(), renewals: Renewals::default() })
            .register_workflow::<JobWorkflow>()?
            .register_workflow::<ParcelWorkflow>()?
            .build();
        self.runtime.block_on(async {
            let runtime = Runtime::from_current_tokio(Default::default())?;
            let mut worker = Worker::new(&runtime, self.client.clone(), options)?;
            let (shut_down, handle) = (worker.shutdown_handle(), self.runtime.handle().clone());
            signals::listen(move |_| {
                note(format_args!("Stopping. Rows that are under way have {grace} s."));
                handle.block_on(async { shut_down() });
            })?;
            let (name, namespace) = (process_name(), self.client.namespace());
            note(format_args!("Worker {name} takes rows from the queue {queue} in {namespace}, {jobs} at a time."));
            worker.run().await.map(|()| 0).map_err(connect::explain)
        })
    }
}

pub struct Rows {
    machine: Arc<Machine>,
    /// The newest last.
    jobs: Mutex<Vec<Loaded>>,
    renewals: Renewals,
}

struct Loaded {
    parcel: Parcel,
    runner: Arc<Runner>,
    pages: Vec<(usize, Parcel)>,
    /// The page that was last needed, with the number of its first row. Rows come more or less in order.
    page: (usize, Vec<Row>),
}

#[activities]
impl Rows {
    /// A row that fails is a result. An error here has the server hand the row out again.
    #[activity(name = "fleet.row.v1")]
    pub async fn row(self: Arc<Self>, ctx: ActivityContext, task: Task) -> Result<Receipt, ActivityError> {
        let stop = Arc::new(AtomicBool::new(false));
        let mut work = pin!(self.perform(&ctx, task, stop.clone()));
        loop {
            self.tend_data(&ctx);
            tokio::select! {
                receipt = &mut work => return Ok(receipt?),
                () = ctx.cancelled(), if !stop.load(Ordering::Relaxed) => stop.store(true, Ordering::Relaxed),
                () = tokio::time::sleep(HEARTBEAT) => ctx.record_heartbeat(()).await?,
            }
        }
    }
}

impl Rows {
    /// In the background, as a large job takes a while, and must not wait for this row or hold it up.
    fn tend_data(self: &Arc<Self>, ctx: &ActivityContext) {
        let info = ctx.info();
        let run = Run {
            id: info.workflow_id.clone().unwrap_or_default(),
            run_id: info.workflow_run_id.clone().unwrap_or_default(),
            queue: info.task_queue.clone(),
        };
        let rows = self.clone();
        let client = ctx.client();
        tokio::spawn(async move { rows.renewals.tend(&client, &run).await });
    }

    async fn perform(&self, ctx: &ActivityContext, Task { job, turn }: Task, stop: Arc<AtomicBool>) -> Result<Receipt> {
        let (client, info) = (ctx.client(), ctx.info());
        let (runner, row) = self.load(&client, job, turn.row).await?;
        let outcome = tokio::task::spawn_blocking(move || runner.run(&row, turn, &stop)).await?;
        let ending = outcome.as_ref().map_or("stopped".into(), |outcome| match &outcome.error {
            Some(error) => format!("failed: {}", error.lines().next().unwrap_or_default()),
            None => format!("succeeded in {:.1} s", outcome.seconds),
        });
        let job = info.workflow_id.as_deref().unwrap_or_default().trim_start_matches(PREFIX);
        note(format_args!("{job}: row {} {ending}", turn.row + 1));
        let outcome = outcome.context("its worker was stopped")?;
        let verdict = outcome.verdict(turn.row);
        Ok(match serde_json::to_string(&outcome)?.len() {
            ..=MAX_INLINE => (verdict, Place::Here(outcome.into())),
            _ => (verdict, Place::Apart(Parcel::put(&client, &info.task_queue, &outcome).await?)),
        })
    }

    async fn load(&self, client: &Client, parcel: Parcel, row: usize) -> Result<(Arc<Runner>, Row)> {
        let mut jobs = self.jobs.lock().await;
        let job = match jobs.iter().position(|job| job.parcel == parcel) {
            Some(index) => &mut jobs[index],
            None => {
                let Index { job, pages } = parcel.get(client).await?;
                let runner = Arc::new(Runner::new(self.machine.clone(), job));
                if jobs.len() == KEPT_JOBS {
                    jobs.remove(0);
                }
                jobs.push_mut(Loaded { parcel, runner, pages, page: Default::default() })
            }
        };
        let (first, page) = job.pages.iter().rfind(|(first, _)| *first <= row).context("the job has no rows")?;
        if job.page.0 != *first || job.page.1.is_empty() {
            job.page = (*first, page.get(client).await?);
        }
        Ok((job.runner.clone(), job.page.1.get(row - first).context("the job has no such row")?.clone()))
    }
}
