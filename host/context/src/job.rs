//! One job, as others see it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_sdk::chat::Usage;
use brant_sdk::{Error, Result};
use serde_json::Value;
use tokio::sync::watch;

use crate::Stop;

#[derive(Debug)]
pub struct Handle {
    /// Unique within the process.
    pub number: u64,
    pub name: String,
    pub in_background: bool,
    pub cancel: Cancel,
    activity: Mutex<String>,
    pub(crate) outcome: watch::Sender<Option<Outcome>>,
}

impl Handle {
    pub(crate) fn new(name: &str, cancel: Cancel, in_background: bool) -> Self {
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

    pub fn set_activity(&self, activity: String) {
        *lock(&self.activity) = activity;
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

/// What a job leaves, however it ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub stop: Result<Stop>,
    /// The last thing that the model said.
    pub text: String,
    pub output: Option<Value>,
    /// Its own jobs' included.
    pub usage: Usage,
    /// None if the session did not start, or is not stored.
    pub session_id: Option<String>,
}

impl Outcome {
    /// Why the job did not finish, if it did not.
    pub fn failure(&self) -> Option<String> {
        match &self.stop {
            Ok(Stop::Done) => None,
            Ok(stop) => Some(stop.to_string()),
            Err(error) => Some(error.to_string()),
        }
    }

    /// What the user is told when a background job has ended so.
    pub fn news_of(&self, job: &Handle) -> String {
        let how = self.failure().map_or("is done".into(), |failure| format!("has ended: {failure}"));
        format!("The background task `{}` {how}", job.name)
    }

    pub fn failed(error: Error) -> Self {
        Self { stop: Err(error), text: String::new(), output: None, usage: Usage::default(), session_id: None }
    }
}
