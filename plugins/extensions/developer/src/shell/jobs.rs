//! The commands of one session that outlasted their call.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use brant_sdk::process::Child;
use brant_sdk::{Error, Host, Result};

use super::job::Job;
use super::lock;

#[derive(Default)]
pub struct Jobs {
    last_id: AtomicU32,
    kept: Mutex<BTreeMap<u32, Arc<Job>>>,
    collectors: Mutex<Vec<JoinHandle<()>>>,
}

impl Jobs {
    /// Starts to collect the output of `child`.
    pub fn watch(&self, child: Child, host: &Host) -> Result<Arc<Job>> {
        let (job, host) = (Arc::new(Job::new(child)), host.unbound());
        let collected = job.clone();
        let collector = thread::Builder::new().spawn(move || collected.collect(&host))?;
        let mut collectors = lock(&self.collectors);
        collectors.retain(|collector| !collector.is_finished());
        collectors.push(collector);
        Ok(job)
    }

    /// Gives `job` an id for the model to name it by.
    pub fn keep(&self, job: Arc<Job>) -> u32 {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        lock(&self.kept).insert(id, job);
        id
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
        thread::scope(|scope| kept.values().for_each(|job| drop(scope.spawn(|| job.kill()))));
        // They use the host's handle, which dies with the instance.
        lock(&self.collectors).drain(..).for_each(|collector| drop(collector.join()));
    }
}
