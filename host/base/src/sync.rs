//! Locking that survives a panic, and work on several threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`, poisoned or not: a panic costs one call, not every later one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does `work` for each item at once, the last on this thread, and gives the results in order.
pub fn side_by_side<T: Send, R: Send>(mut items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let last = items.pop();
    let work = &work;
    std::thread::scope(|threads| {
        let others: Vec<_> = items.into_iter().map(|item| threads.spawn(move || work(item))).collect();
        let last = last.map(work);
        let join = |thread: std::thread::ScopedJoinHandle<'_, R>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        others.into_iter().map(join).chain(last).collect()
    })
}
