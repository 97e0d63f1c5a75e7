//! Leaving a note as the process crashes.
#![allow(unsafe_code, reason = "the handler of exceptions")]

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use windows_sys::Win32::System::Diagnostics::Debug::{
    EXCEPTION_EXECUTE_HANDLER, EXCEPTION_POINTERS, SetUnhandledExceptionFilter,
};

pub type Culprit = fn() -> Option<&'static str>;

static NOTE: OnceLock<(PathBuf, Culprit)> = OnceLock::new();

/// An abort leaves no note, as it passes by every handler.
pub fn watch(path: &Path, culprit: Culprit) {
    NOTE.get_or_init(|| (path.into(), culprit));
    // SAFETY: both handlers are plain functions of this executable.
    unsafe {
        SetUnhandledExceptionFilter(Some(on_exception));
        libc::atexit(on_exit);
    }
}

/// The process then ends at once, with no dialog for an unattended run to hang on.
unsafe extern "system" fn on_exception(exception: *const EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes a valid description of the exception.
    let code = unsafe { (*(*exception).ExceptionRecord).ExceptionCode };
    leave_note(&format!("exception {code:#X}"));
    EXCEPTION_EXECUTE_HANDLER
}

extern "C" fn on_exit() {
    leave_note("it called exit");
}

fn leave_note(cause: &str) {
    let Some((path, culprit)) = NOTE.get() else { return };
    if let Some(name) = culprit() {
        let _ = std::fs::write(path, format!("{name}\n{cause}"));
    }
}
