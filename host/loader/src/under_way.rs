//! What a call into a plugin holds for as long as it runs.

use std::fs::File;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use brant_base::sync::lock;

/// A running call, as the services that it asks for see it. All that it holds is let go when it ends, however it ends.
pub struct CallUnderWay {
    pub method: &'static str,
    user_wait: Mutex<Option<UserWait>>,
    locked_file: Mutex<Option<File>>,
}

struct UserWait {
    until: Instant,
    _shown: Box<dyn Send>,
}

impl CallUnderWay {
    pub(crate) fn new(method: &'static str) -> Self {
        Self { method, user_wait: Mutex::default(), locked_file: Mutex::default() }
    }

    /// Lets the call stay silent for `limit`, as it is the user's turn. `shown` is dropped when that is over.
    pub fn begin_user_wait(&self, limit: Duration, shown: Box<dyn Send>) {
        *lock(&self.user_wait) = Some(UserWait { until: Instant::now() + limit, _shown: shown });
    }

    pub fn end_user_wait(&self) {
        *lock(&self.user_wait) = None;
    }

    pub fn waits_for_user(&self) -> bool {
        lock(&self.user_wait).as_ref().is_some_and(|wait| Instant::now() < wait.until)
    }

    /// Keeps a file's lock, or with none lets it go.
    pub fn keep_lock(&self, file: Option<File>) {
        *lock(&self.locked_file) = file;
    }

    pub fn has_lock(&self) -> bool {
        lock(&self.locked_file).is_some()
    }
}
