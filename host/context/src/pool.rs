//! The jobs of one owner: how many run at once, when they may speak, and ending them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::job::{Handle, Outcome};
use brant_base::Cancel;
use brant_base::sync::lock;
use brant_sdk::{Error, Result};
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use crate::{Event, Frontend};

/// Limit: subagents under way. Past it: refused.
/// Each holds a thread.
const MAX_OPEN: usize = 256;

pub struct Pool {
    at_once: usize,
    slots: Semaphore,
    /// Those that have not ended, and every one of the background.
    handles: Mutex<Vec<Arc<Handle>>>,
    closed: AtomicBool,
    /// Between turns the front end is the user's, who may be typing.
    between_turns: watch::Sender<bool>,
    held_warnings: Mutex<Vec<String>>,
    /// Held while the owner or a job asks something: one question at a time, and no turn ends under one.
    question_lock: Arc<Mutex<()>>,
}

impl Pool {
    pub fn new(at_once: usize, question_lock: Arc<Mutex<()>>) -> Self {
        let at_once = at_once.clamp(1, MAX_OPEN);
        Self {
            at_once,
            slots: Semaphore::new(at_once),
            handles: Mutex::default(),
            closed: AtomicBool::new(false),
            between_turns: watch::Sender::new(false),
            held_warnings: Mutex::default(),
            question_lock,
        }
    }

    pub fn at_once(&self) -> usize {
        self.at_once
    }

    /// The jobs that were started in the background, ended or not, oldest first.
    pub fn background(&self) -> Vec<Arc<Handle>> {
        lock(&self.handles).iter().filter(|handle| handle.in_background).cloned().collect()
    }

    pub fn cancel_all(&self) {
        for handle in lock(&self.handles).iter() {
            handle.cancel();
        }
    }

    pub fn cancel_others(&self, job: &Handle) {
        for other in lock(&self.handles).iter().filter(|other| other.number != job.number) {
            other.cancel();
        }
    }

    /// Cancels every job, and waits until each has stored its last entry. No more can start.
    /// Gives those of the background that this has cut short.
    pub fn close(&self) -> Vec<Arc<Handle>> {
        self.closed.store(true, Ordering::SeqCst);
        let mut cut_short = self.background();
        cut_short.retain(|handle| !handle.has_ended() && !handle.cancel.is_cancelled());
        self.cancel_all();
        let handles = lock(&self.handles).clone();
        for handle in handles.iter().filter(|handle| !handle.has_ended()) {
            let _ = handle.wait(&Cancel::new());
        }
        cut_short
    }

    pub fn begin_turn(&self, frontend: &dyn Frontend) {
        self.between_turns.send_replace(false);
        let warnings = std::mem::take(&mut *lock(&self.held_warnings));
        for warning in &warnings {
            frontend.event(Event::Warning(warning));
        }
    }

    pub fn end_turn(&self, was_cancelled: bool) {
        if was_cancelled {
            self.cancel_all();
        }
        self.between_turns.send_replace(true);
        drop(lock(&self.question_lock));
    }

    pub fn admit(&self, name: &str, cancel: Cancel, in_background: bool) -> Result<Arc<Handle>> {
        let mut handles = lock(&self.handles);
        if self.closed.load(Ordering::SeqCst) {
            return Err(Error::cancelled());
        }
        if handles.iter().filter(|handle| !handle.has_ended()).count() >= MAX_OPEN {
            return Err(Error::denied(format_args!("{MAX_OPEN} tasks are under way; wait for some to end")));
        }
        let handle = Arc::new(Handle::new(name, cancel, in_background));
        handles.push(handle.clone());
        Ok(handle)
    }

    pub fn slot(&self, cancel: &Cancel) -> Result<SemaphorePermit<'_>> {
        cancel.check()?;
        cancel.wait(self.slots.acquire())?.map_err(Error::other)
    }

    pub fn release(&self, handle: &Handle, outcome: Outcome) {
        handle.outcome.send_replace(Some(outcome));
        lock(&self.handles).retain(|kept| kept.in_background || kept.number != handle.number);
    }

    /// Waits until `job` may put a question to the user.
    pub fn wait_to_ask(&self, job: &Handle, cancel: &Cancel) -> Result<MutexGuard<'_, ()>> {
        let mut between_turns = self.between_turns.subscribe();
        loop {
            let held = lock(&self.question_lock);
            cancel.check()?;
            if self.may_speak(job) {
                return Ok(held);
            }
            drop(held);
            cancel.wait(async { between_turns.wait_for(|between| !between).await.is_ok() })?;
        }
    }

    pub fn warn(&self, job: &Handle, warning: String, frontend: &dyn Frontend) {
        if self.may_speak(job) {
            frontend.event(Event::Warning(&warning));
        } else {
            lock(&self.held_warnings).push(warning);
        }
    }

    fn may_speak(&self, job: &Handle) -> bool {
        !job.in_background || !*self.between_turns.borrow()
    }
}
