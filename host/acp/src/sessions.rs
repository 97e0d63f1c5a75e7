//! The sessions that are open.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use brant_base::sync::lock;
use brant_sdk::{Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::live::Live;

/// For how many sweeps, a second apart, a session may go unused. A page that reloads is back sooner.
const LINGER: u32 = 5;
/// The same if it has background tasks, which may be waiting for an answer that never comes.
const LINGER_FOR_JOBS: u32 = 3600;

pub struct Sessions {
    /// Each with the sweeps that it has gone unused.
    open: Mutex<HashMap<String, (Arc<Live>, u32)>>,
    /// Those that are being opened or closed.
    claimed: Mutex<HashSet<String>>,
    released: Condvar,
    seats: Arc<Semaphore>,
    most: usize,
}

/// While it is held, nobody else opens or closes the session.
pub struct Claim<'a> {
    sessions: &'a Sessions,
    id: String,
}

impl Sessions {
    pub fn new(most: usize) -> Self {
        let seats = Arc::new(Semaphore::new(most));
        Self { open: Mutex::default(), claimed: Mutex::default(), released: Condvar::new(), seats, most }
    }

    pub fn get(&self, id: &str) -> Result<Arc<Live>> {
        let live = lock(&self.open).get(id).map(|(live, _)| live.clone());
        live.ok_or_else(|| Error::not_found(format_args!("the session `{id}` is not open; load it first")))
    }

    /// Room for one more.
    pub fn seat(&self) -> Result<OwnedSemaphorePermit> {
        let full = |_| Error::denied(format_args!("{} sessions are open, which is the limit; close one", self.most));
        self.seats.clone().try_acquire_owned().map_err(full)
    }

    pub fn claim(&self, id: &str) -> Claim<'_> {
        let claimed = self.released.wait_while(lock(&self.claimed), |claimed| claimed.contains(id));
        claimed.unwrap_or_else(PoisonError::into_inner).insert(id.into());
        Claim { sessions: self, id: id.into() }
    }

    /// Closes those that have gone unused for long enough.
    pub fn sweep(&self, is_running: impl Fn(&str) -> bool) {
        let all: Vec<_> = lock(&self.open).iter().map(|(id, (live, _))| (id.clone(), live.clone())).collect();
        for (id, live) in all {
            let in_use = || is_running(&id) || live.audience.stage().is_followed();
            let was_in_use = in_use();
            let unused = lock(&self.open).get_mut(&id).map_or(0, |(_, unused)| {
                *unused = if was_in_use { 0 } else { *unused + 1 };
                *unused
            });
            if unused > if live.has_jobs() { LINGER_FOR_JOBS } else { LINGER } {
                self.claim(&id).close_unless(in_use);
            }
        }
    }

    pub fn close_all(&self) {
        let all = std::mem::take(&mut *lock(&self.open));
        for (live, _) in all.values() {
            live.close();
        }
    }
}

impl Claim<'_> {
    pub fn insert(&self, live: &Arc<Live>) {
        lock(&self.sessions.open).insert(self.id.clone(), (live.clone(), 0));
    }

    /// No turn can begin in it from now on.
    pub fn remove(&self) -> Option<Arc<Live>> {
        lock(&self.sessions.open).remove(&self.id).map(|(live, _)| live)
    }

    /// Whoever still follows it is told.
    pub fn close(&self) {
        if let Some(live) = self.remove() {
            live.close();
            live.audience.stage().announce_closed();
        }
    }

    pub fn close_unless(&self, in_use: impl FnOnce() -> bool) {
        if !in_use() {
            self.close();
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        lock(&self.sessions.claimed).remove(&self.id);
        self.sessions.released.notify_all();
    }
}
