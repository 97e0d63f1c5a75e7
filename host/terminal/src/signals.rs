//! Ctrl-C and requests to terminate. While work is under way they cancel it; otherwise, or the second time,
//! they end the process, whose children the core's reaper then ends. One that was ignored at the start, as under
//! `nohup`, stays ignored.

use std::sync::{Mutex, MutexGuard, Once, OnceLock};
use std::time::Duration;

use brant_base::Cancel;
use brant_base::sync::lock;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{Status, out};

/// How long cancelled work has to end by itself. It may be stuck in a write that nobody reads.
const GRACE: Duration = Duration::from_secs(5);

static BEFORE_EXIT: OnceLock<fn(Status)> = OnceLock::new();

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

/// A caller may hand down an ignored SIGCHLD, with which the system throws away our children's exit statuses.
#[allow(unsafe_code, reason = "signal dispositions")]
pub fn keep_exit_statuses() {
    #[cfg(unix)]
    // SAFETY: this sets the default action, and no handler.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
}

/// Ctrl-C, where it has come as a key.
pub(crate) fn interrupt() {
    handle(SIGINT);
}

/// Ctrl-Z, where it has come as a key. It returns when the shell has brought the process back.
pub(crate) fn suspend() {
    #[cfg(unix)]
    let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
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
#[cfg(unix)]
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

/// If the handlers cannot be set, signals keep their default, which also ends the process.
#[cfg(unix)]
fn listen() {
    let heeded = [SIGINT, SIGTERM, signal_hook::consts::SIGHUP].into_iter().filter(|number| !is_ignored(*number));
    if let Ok(mut signals) = signal_hook::iterator::Signals::new(heeded) {
        std::thread::spawn(move || signals.forever().for_each(handle));
    }
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "signal dispositions")]
fn is_ignored(number: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only reads the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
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
