//! One job, as others see it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_sdk::{Error, Result};
use tokio::sync::watch;

use super::Outcome;

#[derive(Debug)]
pub struct Handle {
    /// Unique within the process.
    pub number: u64,
    pub name: String,
    pub in_background: bool,
    pub(super) cancel: Cancel,
    pub(super) activity: Mutex<String>,
    pub(super) outcome: watch::Sender<Option<Outcome>>,
}

impl Handle {
    pub(super) fn new(name: &str, cancel: Cancel, in_background: bool) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self {
            number: NEXT.fetch_add(1, Ordering::Relaxed),
            name: name.into(),
            in_background,
            cancel,
            activity: Mutex::new("queued".into()),
            outcome: watch::Sender::new(None),
        }
    }

    /// What it is doing, in a few words.
    pub fn activity(&self) -> String {
        lock(&self.activity).clone()
    }

    /// None until it has ended.
    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome.borrow().clone()
    }

    pub fn has_ended(&self) -> bool {
        self.outcome.borrow().is_some()
    }

    /// Waits for it to end. `cancel` calls off the wait, not the job.
    pub fn wait(&self, cancel: &Cancel) -> Result<Outcome> {
        let mut outcome = self.outcome.subscribe();
        let ended = cancel.wait(async { outcome.wait_for(Option::is_some).await.ok()?.clone() })?;
        ended.ok_or_else(Error::cancelled)
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }
}
