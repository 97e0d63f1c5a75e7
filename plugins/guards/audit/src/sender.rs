//! The thread that delivers to one collector, so that no session waits for the network.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use brant_sdk::Result;

use crate::delivery::{Delivery, Outcome};

/// How long records gather before they are sent, or written through to the disk.
const GATHERING: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// How soon to look again when another process is sending.
const OCCUPIED_PAUSE: Duration = Duration::from_millis(50);

/// Dropping it ends the thread.
pub struct Sender(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Whether records have come since the thread last looked.
    has_news: bool,
    /// How many attempts have been asked for at once, and how many of those requests have been met.
    hurried: u64,
    met: u64,
    is_closed: bool,
}

/// When the next attempt is due, if nobody is waiting for one.
enum Next {
    OnNews,
    At(Instant),
    Never,
}

impl Sender {
    pub fn start(delivery: Delivery) -> Result<Self> {
        let shared = Arc::new(Shared::default());
        let of_thread = shared.clone();
        std::thread::Builder::new().name("audit".into()).spawn(move || of_thread.run(delivery))?;
        Ok(Self(shared))
    }

    pub fn wake(&self) {
        if !std::mem::replace(&mut self.0.state().has_news, true) {
            self.0.changed.notify_all();
        }
    }

    /// Asks for an attempt now.
    pub fn hurry(&self) {
        self.0.state().hurried += 1;
        self.0.changed.notify_all();
    }

    /// Waits until that attempt has ended, well or badly.
    pub fn wait_until(&self, deadline: Instant) {
        let limit = deadline.saturating_duration_since(Instant::now());
        drop(self.0.changed.wait_timeout_while(self.0.state(), limit, |state| state.met < state.hurried));
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.0.state().is_closed = true;
        self.0.changed.notify_all();
    }
}

impl Shared {
    fn run(&self, mut delivery: Delivery) {
        let mut next = Next::OnNews;
        let mut backoff = GATHERING;
        while let Some(hurried) = self.wait_for_work(&next) {
            if let Err(error) = delivery.sync() {
                delivery.warn_once(&format!("records cannot be written through to the disk: {error}"));
            }
            let is_due = match next {
                Next::OnNews => true,
                Next::At(time) => hurried.is_some() || Instant::now() >= time,
                Next::Never => false,
            };
            if is_due {
                next = match delivery.attempt() {
                    Outcome::AllSent => {
                        backoff = GATHERING;
                        Next::OnNews
                    }
                    Outcome::Occupied => {
                        std::thread::sleep(OCCUPIED_PAUSE);
                        next = Next::At(Instant::now() + GATHERING);
                        // Whoever waits goes on waiting: the other process may stop short of our records.
                        continue;
                    }
                    Outcome::Failed(error) => {
                        delivery.report_failure(&error);
                        let asked = Duration::from_millis(error.retry_after_ms.unwrap_or_default());
                        let pause = with_jitter(backoff).max(asked);
                        backoff = (backoff * 2).min(MAX_BACKOFF);
                        Next::At(Instant::now() + pause)
                    }
                    Outcome::Refused(error) => {
                        delivery.warn_once(&format!("records wait for a later session, as {error}"));
                        Next::Never
                    }
                };
            }
            if let Some(hurried) = hurried {
                self.state().met = hurried;
                self.changed.notify_all();
            }
        }
    }

    /// None once it is closed. Otherwise the latest request to hurry, if one is open.
    fn wait_for_work(&self, next: &Next) -> Option<Option<u64>> {
        let is_calm = |state: &mut State| !state.is_closed && state.met == state.hurried;
        let idle_time = match next {
            Next::At(time) => time.saturating_duration_since(Instant::now()),
            Next::OnNews | Next::Never => Duration::MAX,
        };
        let waited = self.changed.wait_timeout_while(self.state(), idle_time, |it| is_calm(it) && !it.has_news);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_timeout_while(state, GATHERING, |it| is_calm(it) && it.has_news);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.has_news = false;
        (!state.is_closed).then_some((state.met < state.hurried).then_some(state.hurried))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// So that machines that lost the collector together do not come back together.
fn with_jitter(pause: Duration) -> Duration {
    let share = f64::from(getrandom::u32().unwrap_or_default()) / f64::from(u32::MAX);
    pause.mul_f64(0.5 + share / 2.0)
}
