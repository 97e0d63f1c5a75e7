//! A console's events, under the numbers of the signals that they stand for.
#![allow(unsafe_code, reason = "the console's handler")]

use std::sync::OnceLock;

use signal_hook::consts::{SIGINT, SIGTERM};
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, CTRL_CLOSE_EVENT, SetConsoleCtrlHandler};

pub const INTERRUPT: i32 = SIGINT;

static HANDLE: OnceLock<fn(i32)> = OnceLock::new();

pub fn listen(handle: fn(i32)) {
    HANDLE.get_or_init(|| handle);
    // SAFETY: the handler is a plain function, which the system calls on a new thread.
    unsafe { SetConsoleCtrlHandler(Some(on_event), 1) };
}

/// A console has no jobs to suspend.
pub fn suspend() {}

extern "system" fn on_event(event: u32) -> i32 {
    HANDLE.wait()(if event == CTRL_C_EVENT { SIGINT } else { SIGTERM });
    // With the window closed, the process ends as soon as this returns. The work needs a moment to be logged.
    if event == CTRL_CLOSE_EVENT {
        std::thread::sleep(std::time::Duration::MAX);
    }
    1
}
