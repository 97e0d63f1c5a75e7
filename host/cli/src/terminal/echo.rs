//! Keeps keys that are typed ahead from being echoed into the live area. They still wait for the next prompt.

pub use imp::{hush, restore};

#[cfg(unix)]
mod imp {
    use std::io::stdin;
    use std::sync::Mutex;

    use rustix::termios::{self, InputModes, LocalModes, OptionalActions, Termios};

    static SAVED: Mutex<Option<Termios>> = Mutex::new(None);

    /// A job in the background would be stopped for touching the terminal's modes.
    fn is_in_front() -> bool {
        termios::tcgetpgrp(stdin()).is_ok_and(|group| group == rustix::process::getpgrp())
    }

    pub fn hush() {
        if is_in_front()
            && let Ok(mut saved) = SAVED.lock()
            && let Ok(mut modes) = termios::tcgetattr(stdin())
        {
            saved.get_or_insert_with(|| modes.clone());
            modes.local_modes -= LocalModes::ECHO | LocalModes::ICANON;
            // Otherwise Enter would reach the line editor as Ctrl-J.
            modes.input_modes -= InputModes::ICRNL;
            let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &modes);
        }
    }

    pub fn restore() {
        if let Some(modes) = SAVED.lock().ok().and_then(|mut saved| saved.take()).filter(|_| is_in_front()) {
            let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &modes);
        }
    }
}

/// A Windows console echoes only while it is being read.
#[cfg(not(unix))]
mod imp {
    pub fn hush() {}

    pub fn restore() {}
}
