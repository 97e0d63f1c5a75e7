//! The commands of one session that outlasted their call.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use brant_sdk::service::{GetModel, GetState, Level, State, ToolsChanged};
use brant_sdk::{Error, Host, Result};

use serde_json::json;

use super::job::Job;
use super::lock;

pub struct Jobs {
    host: Host,
    kept: Mutex<BTreeMap<u32, Arc<Job>>>,
    collectors: Mutex<Vec<JoinHandle<()>>>,
    has_had_any: AtomicBool,
}

impl Jobs {
    pub fn new(host: &Host) -> Self {
        Self { host: host.unbound(), kept: Mutex::default(), collectors: Mutex::default(), has_had_any: false.into() }
    }

    pub fn has_had_any(&self) -> bool {
        self.has_had_any.load(Ordering::Relaxed)
    }

    /// Starts to collect the output of `job`.
    pub fn watch(&self, job: Job) -> Result<Arc<Job>> {
        let job = Arc::new(job);
        let host = self.host.clone();
        let collected = job.clone();
        let collector = thread::Builder::new().spawn(move || collected.collect(&host))?;
        let mut collectors = lock(&self.collectors);
        collectors.retain(|collector| !collector.is_finished());
        collectors.push(collector);
        Ok(job)
    }

    /// Gives `job` an id for the model to name it by. The last is stored, so that a resumed session uses none twice.
    pub fn keep(&self, job: Arc<Job>) -> Result<u32> {
        let mut kept = lock(&self.kept);
        let last = self.host.request(&GetState {})?.value["last_job"].as_u64().unwrap_or_default();
        let id = last as u32 + 1;
        self.host.request(&State { value: json!({"last_job": id}) })?;
        job.outlast_call();
        kept.insert(id, job);
        if !self.has_had_any.swap(true, Ordering::Relaxed) && self.host.request(&GetModel {}).is_ok_and(|it| it.is_lean)
        {
            self.host.request(&ToolsChanged {})?;
        }
        Ok(id)
    }

    /// The commands that have not ended. What a command has left in the background is not among them.
    pub fn unfinished(&self) -> String {
        let kept = lock(&self.kept);
        let running = kept.iter().filter(|(_, job)| job.is_running());
        let rows: String = running.map(|(id, job)| format!("\n- job {id}: {}", job.title)).collect();
        if rows.is_empty() { rows } else { format!("Commands, which `job` can wait for or stop:{rows}") }
    }

    pub fn find(&self, id: u32) -> Result<Arc<Job>> {
        let kept = lock(&self.kept);
        kept.get(&id).cloned().ok_or_else(|| {
            let ids: Vec<_> = kept.keys().map(u32::to_string).collect();
            let known = if ids.is_empty() { "none".into() } else { ids.join(", ") };
            Error::not_found(format_args!("there is no job {id}; it may have ended. Current jobs: {known}"))
        })
    }

    pub fn forget(&self, id: u32) {
        lock(&self.kept).remove(&id);
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        // The host would end them too, but only after their pipes have closed, when a last word is a SIGPIPE.
        let kept = lock(&self.kept);
        for (id, job) in kept.iter().filter(|(_, job)| !job.is_over()) {
            self.host.log(Level::Warning, format!("the session has ended, so job {id} was stopped: {}", job.title));
        }
        thread::scope(|scope| kept.values().for_each(|job| drop(scope.spawn(|| job.kill()))));
        // They use the host's handle, which dies with the instance.
        lock(&self.collectors).drain(..).for_each(|collector| drop(collector.join()));
    }
}
