//! Handing a series of short calls to another thread.
//!
//! Waking a thread costs several times what such a call does. So the caller stays awake for a moment for the answer, and
//! the thread that has answered stays awake for the next call.

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use brant_base::sync::lock;

/// How long the caller stays awake: about two calls to another process.
const FOR_ANSWER: Duration = Duration::from_micros(250);
/// How long the other thread does.
const FOR_NEXT_CALL: Duration = Duration::from_micros(50);

type Work = Box<dyn FnOnce() + Send>;

/// The one place where a thread waits for more work.
enum Slot {
    Empty,
    Waiting,
    Given(Work),
}

static SLOT: Mutex<Slot> = Mutex::new(Slot::Empty);

/// Runs `work` on the thread that is waiting for some, or else on one of the pool.
pub fn run(work: Work) {
    let mut slot = lock(&SLOT);
    if matches!(*slot, Slot::Waiting) {
        *slot = Slot::Given(work);
        return;
    }
    drop(slot);
    brant_base::cancel::runtime().spawn_blocking(move || {
        work();
        while let Some(work) = wait_for_more() {
            work();
        }
    });
}

/// None if `poll` has no answer within a moment.
pub fn await_answer<T>(poll: impl FnMut() -> Option<T>) -> Option<T> {
    spin(FOR_ANSWER, poll)
}

/// Tries `poll` again and again, without going to sleep.
fn spin<T>(limit: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    // On one core, this would only keep the other side from running.
    static HAS_CORES: LazyLock<bool> =
        LazyLock::new(|| std::thread::available_parallelism().is_ok_and(|it| it.get() > 1));
    let began = Instant::now();
    while *HAS_CORES && began.elapsed() < limit {
        if let Some(value) = poll() {
            return Some(value);
        }
        std::hint::spin_loop();
    }
    None
}

fn wait_for_more() -> Option<Work> {
    {
        let mut slot = lock(&SLOT);
        if !matches!(*slot, Slot::Empty) {
            return None;
        }
        *slot = Slot::Waiting;
    }
    spin(FOR_NEXT_CALL, || matches!(*SLOT.try_lock().ok()?, Slot::Given(_)).then_some(()));
    match std::mem::replace(&mut *lock(&SLOT), Slot::Empty) {
        Slot::Given(work) => Some(work),
        Slot::Empty | Slot::Waiting => None,
    }
}
