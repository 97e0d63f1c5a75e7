//! Ctrl-C and requests to terminate. While work is under way they cancel it; otherwise, or the second time,
//! they end the process, whose children the core's reaper then ends.

use std::sync::{Mutex, MutexGuard, Once, OnceLock};
use std::time::Duration;

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_system::signals::{INTERRUPT, listen};

use crate::{Status, out};

/// How long cancelled work has to end by itself. It may be stuck in a write that nobody reads.
const GRACE: Duration = Duration::from_secs(5);

static BEFORE_EXIT: OnceLock<fn(Status)> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(i32);

impl Signal {
    /// Whether it is Ctrl-C, which stops a turn but not an interactive session.
    pub fn is_interrupt(self) -> bool {
        self.0 == INTERRUPT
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
    LISTEN.call_once(|| listen(handle));
    let result = job(&cancel);
    (result, work().take().and_then(|work| work.signal))
}

/// Ctrl-C, where it has come as a key.
pub(crate) fn interrupt() {
    handle(INTERRUPT);
}

fn handle(number: i32) {
    let signal = Signal(number);
    match &mut *work() {
        Some(work) if work.signal.is_none() => {
            work.signal = Some(signal);
            work.cancel.cancel();
        }
        _ => exit(signal),
    }
    std::thread::spawn(move || {
        std::thread::sleep(GRACE);
        // A conversation goes on after Ctrl-C.
        if !signal.is_interrupt() || (out::is_stalled() && !out::is_terminal()) {
            exit(signal);
        }
    });
}

/// Has `last_step` run if a signal ends the process, which skips destructors.
pub(crate) fn call_before_exit(last_step: fn(Status)) {
    BEFORE_EXIT.get_or_init(|| last_step);
}

fn exit(signal: Signal) -> ! {
    crate::tty::restore();
    if let Some(last_step) = BEFORE_EXIT.get() {
        last_step(signal.status());
    }
    std::process::exit(signal.status().0.into())
}
