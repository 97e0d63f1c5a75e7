//! Ctrl-C and requests to terminate. While work is under way they cancel it; otherwise, or the second time,
//! they end the process, whose children the core's reaper then ends.

use std::sync::{Mutex, MutexGuard, Once};

use brant_core::Cancel;
use brant_core::sync::lock;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(i32);

impl Signal {
    /// Whether it is Ctrl-C, which stops a turn but not an interactive session.
    pub fn is_interrupt(self) -> bool {
        self.0 == SIGINT
    }

    pub fn status(self) -> Status {
        Status(128 + self.0 as u8)
    }
}

struct Work {
    cancel: Cancel,
    signal: Option<Signal>,
}

fn work() -> MutexGuard<'static, Option<Work>> {
    static WORK: Mutex<Option<Work>> = Mutex::new(None);
    lock(&WORK)
}

/// Runs `job` with a token that a signal cancels, and tells which signal came, if any. Calls do not nest.
pub fn interruptible<T>(job: impl FnOnce(&Cancel) -> T) -> (T, Option<Signal>) {
    static LISTEN: Once = Once::new();
    let cancel = Cancel::new();
    *work() = Some(Work { cancel: cancel.clone(), signal: None });
    LISTEN.call_once(listen);
    let result = job(&cancel);
    (result, work().take().and_then(|work| work.signal))
}

fn handle(number: i32) {
    match &mut *work() {
        Some(Work { cancel, signal: signal @ None }) => {
            *signal = Some(Signal(number));
            cancel.cancel();
        }
        _ => {
            crate::terminal::restore();
            std::process::exit(Signal(number).status().0.into());
        }
    }
}

/// If the handlers cannot be set, signals keep their default, which also ends the process.
#[cfg(unix)]
fn listen() {
    if let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, signal_hook::consts::SIGHUP]) {
        std::thread::spawn(move || signals.forever().for_each(handle));
    }
}

#[cfg(not(unix))]
fn listen() {
    use std::sync::atomic::{AtomicUsize, Ordering};
    let last = std::sync::Arc::new(AtomicUsize::new(0));
    for number in [SIGINT, SIGTERM] {
        let _ = signal_hook::flag::register_usize(number, last.clone(), number as usize);
    }
    std::thread::spawn(move || {
        loop {
            match last.swap(0, Ordering::SeqCst) {
                0 => std::thread::sleep(std::time::Duration::from_millis(50)),
                number => handle(number as i32),
            }
        }
    });
}
