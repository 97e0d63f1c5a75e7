//! Ctrl-C, Ctrl-Z and requests to terminate.
#![allow(unsafe_code, reason = "signal dispositions")]

use std::ffi::c_int;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

pub const INTERRUPT: i32 = SIGINT;

/// Calls `handle` with the number of each signal that asks us to stop, on a thread of its own. One that was ignored at
/// the start, as under `nohup`, stays ignored. If no handler can be set, the default stays, which ends the process.
pub fn listen(handle: fn(i32)) {
    let heeded = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|number| !is_ignored(*number));
    if let Ok(mut signals) = signal_hook::iterator::Signals::new(heeded) {
        std::thread::spawn(move || signals.forever().for_each(handle));
    }
}

/// Does what Ctrl-Z does. It returns when the shell has brought the process back.
pub fn suspend() {
    let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
}

fn is_ignored(number: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only reads the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
