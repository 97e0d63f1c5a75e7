//! The terminal's modes. Keys that are typed ahead are not echoed into the live area, and wait for the next prompt.

pub use self::imp::{hush, restore as restore_echo};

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
        if let Some(modes) = SAVED.lock().ok().and_then(|mut saved| saved.take())
            && is_in_front()
        {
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

/// Gives the terminal its modes back. Call it before any exit that skips destructors.
pub fn restore() {
    if crossterm::terminal::is_raw_mode_enabled().unwrap_or_default() {
        let _ = crossterm::terminal::disable_raw_mode();
        let _ = crossterm::execute!(std::io::stderr(), crossterm::event::DisableBracketedPaste);
    }
    imp::restore();
}
