//! The thread that delivers to one collector, so that no session waits for the network.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use brant_sdk::Result;

use crate::delivery::{Delivery, Outcome};

/// How long records gather before they are sent, or written through to the disk.
const GATHERING: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// How long a collector is left alone after an answer that forbids trying again at once.
const AFTER_REFUSAL: Duration = Duration::from_secs(300);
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
    /// The latest of those requests that came from a record with no room.
    for_room: u64,
    is_closed: bool,
}

/// When the next attempt is due, if nobody is waiting for one.
enum Next {
    OnNews,
    At(Instant),
    /// Only a full spool brings this one forward.
    AfterRefusal(Instant),
}

/// Why an attempt is wanted at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    SessionEnds,
    SpoolIsFull,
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
    pub fn hurry(&self, urgency: Urgency) {
        let mut state = self.0.state();
        state.hurried += 1;
        if urgency == Urgency::SpoolIsFull {
            state.for_room = state.hurried;
        }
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
                Next::AfterRefusal(time) => self.is_room_awaited() || Instant::now() >= time,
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
                        delivery
                            .warn_once(&format!("records wait, and will be tried again in some minutes, as {error}"));
                        Next::AfterRefusal(Instant::now() + with_jitter(AFTER_REFUSAL))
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
            Next::At(time) | Next::AfterRefusal(time) => time.saturating_duration_since(Instant::now()),
            Next::OnNews => Duration::MAX,
        };
        let waited = self.changed.wait_timeout_while(self.state(), idle_time, |it| is_calm(it) && !it.has_news);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_timeout_while(state, GATHERING, |it| is_calm(it) && it.has_news);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.has_news = false;
        (!state.is_closed).then_some((state.met < state.hurried).then_some(state.hurried))
    }

    fn is_room_awaited(&self) -> bool {
        let state = self.state();
        state.met < state.for_room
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
