//! Names the plugin that brought this process down, for the next start to report.
//!
//! A call costs two stores to a thread-local. A signal handler reads it, and leaves a note.

use std::cell::Cell;
use std::path::Path;

thread_local! {
    static INSIDE: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Runs `call`, and blames `plugin` if this thread ends the process meanwhile.
pub fn blaming<T>(plugin: Option<&'static str>, call: impl FnOnce() -> T) -> T {
    struct Restore(Option<&'static str>);
    impl Drop for Restore {
        fn drop(&mut self) {
            INSIDE.set(self.0);
        }
    }
    let _even_after_a_panic = Restore(INSIDE.replace(plugin));
    call()
}

/// The plugin whose code this thread is running.
pub fn blamed() -> Option<&'static str> {
    INSIDE.get()
}

/// Removes the note of a crash, and gives the plugin's name and what happened.
pub fn take_note(path: &Path) -> Option<(String, String)> {
    let note = std::fs::read_to_string(path).ok()?;
    std::fs::remove_file(path).ok()?;
    note.split_once('\n').map(|(plugin, cause)| (plugin.into(), cause.into()))
}

#[cfg(not(unix))]
pub fn watch(_: &Path) {}

#[cfg(target_os = "linux")]
pub use unix::signal_name;
#[cfg(unix)]
pub use unix::watch;

#[cfg(unix)]
#[allow(unsafe_code, reason = "signal handlers")]
mod unix {
    use std::ffi::{CString, c_int};
    use std::path::Path;
    use std::sync::OnceLock;
    use std::{mem, ptr};

    use rustix::fs::{Mode, OFlags};

    const FATAL: [(c_int, &str); 6] = [
        (libc::SIGSEGV, "SIGSEGV"),
        (libc::SIGBUS, "SIGBUS"),
        (libc::SIGILL, "SIGILL"),
        (libc::SIGFPE, "SIGFPE"),
        (libc::SIGTRAP, "SIGTRAP"),
        (libc::SIGABRT, "SIGABRT"),
    ];

    static NOTE: OnceLock<CString> = OnceLock::new();

    #[cfg(target_os = "linux")]
    pub fn signal_name(signal: c_int) -> String {
        fatal_name(signal).map_or_else(|| format!("signal {signal}"), Into::into)
    }

    /// From now on, a crash inside a plugin leaves a note at `path`. This takes over the fatal signals.
    pub fn watch(path: &Path) {
        let Ok(path) = CString::new(path.as_os_str().as_encoded_bytes()) else { return };
        NOTE.get_or_init(|| path);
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
        let (Some(plugin), Some(path)) = (super::INSIDE.get(), NOTE.get()) else { return };
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC;
        if let Ok(file) = rustix::fs::open(path.as_c_str(), flags, Mode::RUSR | Mode::WUSR) {
            let _ = [plugin, "\n", cause].map(|part| rustix::io::write(&file, part.as_bytes()));
        }
    }

    fn fatal_name(signal: c_int) -> Option<&'static str> {
        FATAL.iter().find(|(number, _)| *number == signal).map(|(_, name)| *name)
    }
}
