//! Leaving a note as the process crashes.
#![allow(unsafe_code, reason = "signal handlers")]

use std::ffi::{CString, c_int};
use std::path::Path;
use std::sync::OnceLock;
use std::{mem, ptr};

use rustix::fs::{Mode, OFlags};

/// Who is at fault if this thread ends the process now. It must not allocate or take a lock.
pub type Culprit = fn() -> Option<&'static str>;

const FATAL: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
];

static NOTE: OnceLock<(CString, Culprit)> = OnceLock::new();

/// From now on, a crash that has a culprit leaves its name and the cause at `path`, on a line each. This takes over
/// the fatal signals.
pub fn watch(path: &Path, culprit: Culprit) {
    let Ok(path) = CString::new(path.as_os_str().as_encoded_bytes()) else { return };
    NOTE.get_or_init(|| (path, culprit));
    // SAFETY: all zeroes is a valid `sigaction`, and the handlers make only calls that are safe in a handler.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
        // The alternate stack, which Rust gives its threads, lets the handler run after a stack overflow.
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
        for (signal, _) in &FATAL {
            let _ = libc::sigaction(*signal, &raw const action, ptr::null_mut());
        }
        libc::atexit(on_exit);
    }
}

/// The name of a signal that means a crash.
pub fn fatal_name(signal: i32) -> Option<&'static str> {
    FATAL.iter().find(|(number, _)| *number == signal).map(|(_, name)| *name)
}

extern "C" fn on_signal(signal: c_int) {
    leave_note(fatal_name(signal).unwrap_or_default());
    // SAFETY: `raise` is safe in a handler. The action is the default again, so this ends the process.
    unsafe { libc::raise(signal) };
}

extern "C" fn on_exit() {
    leave_note("it called exit");
}

/// Allocates nothing and takes no lock.
fn leave_note(cause: &str) {
    let Some((path, culprit)) = NOTE.get() else { return };
    let Some(name) = culprit() else { return };
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC;
    if let Ok(file) = rustix::fs::open(path.as_c_str(), flags, Mode::RUSR | Mode::WUSR) {
        let _ = [name, "\n", cause].map(|part| rustix::io::write(&file, part.as_bytes()));
    }
}
