//! Which of an instance's calls have been cancelled.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::lock;

/// A `cancel` may overtake its call, or come after its end. The two look alike, so only the latest are remembered.
const MAX_UNMATCHED: usize = 256;

#[derive(Default)]
pub struct Calls(Mutex<State>);

#[derive(Default)]
struct State {
    running: HashMap<u64, Arc<AtomicBool>>,
    /// Calls that were cancelled while they were not running, oldest first.
    unmatched: VecDeque<u64>,
}

/// A call under way. It is forgotten when this is dropped, as it is by a panic too.
pub struct Running<'a> {
    pub cancelled: Arc<AtomicBool>,
    calls: &'a Calls,
    number: u64,
}

impl Calls {
    pub fn begin(&self, number: u64) -> Running<'_> {
        let mut state = lock(&self.0);
        let cancelled = Arc::new(AtomicBool::new(state.unmatched.contains(&number)));
        state.unmatched.retain(|other| *other != number);
        state.running.insert(number, cancelled.clone());
        Running { cancelled, calls: self, number }
    }

    pub fn cancel(&self, number: u64) {
        let mut state = lock(&self.0);
        if let Some(cancelled) = state.running.get(&number) {
            cancelled.store(true, Ordering::Relaxed);
            return;
        }
        if state.unmatched.len() == MAX_UNMATCHED {
            state.unmatched.pop_front();
        }
        state.unmatched.push_back(number);
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        lock(&self.calls.0).running.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panics_and_late_cancels_do_not_pile_up() {
        let calls = Calls::default();
        let panicked = std::panic::catch_unwind(|| {
            let _running = calls.begin(1);
            panic!("on purpose");
        });
        assert!(panicked.is_err());
        for number in 1..=1000 {
            calls.cancel(number);
        }
        assert!(calls.begin(1000).cancelled.load(Ordering::Relaxed));
        assert!(!calls.begin(1001).cancelled.load(Ordering::Relaxed));
        let state = lock(&calls.0);
        assert_eq!((state.running.len(), state.unmatched.len()), (0, MAX_UNMATCHED - 1));
    }
}
