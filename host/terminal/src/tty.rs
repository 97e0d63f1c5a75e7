//! The terminal's modes. With no message box, keys that are typed ahead are not echoed into the live area.

use std::io::stderr;
use std::sync::atomic::{AtomicBool, Ordering};

use brant_sdk::{Context, Result};
use crossterm::event::{DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange};
use crossterm::execute;
use crossterm::style::Print;

pub use self::imp::restore as restore_echo;

const SAVE_TITLE: &str = "\x1b[22;2t";
const RESTORE_TITLE: &str = "\x1b[23;2t";

static IS_TAKEN_OVER: AtomicBool = AtomicBool::new(false);

/// Has every key, paste and change of focus sent to the message box.
pub fn take_over() -> Result<()> {
    imp::restore();
    crossterm::terminal::enable_raw_mode().context("cannot read from the terminal")?;
    imp::keep_line_ends();
    IS_TAKEN_OVER.store(true, Ordering::SeqCst);
    // A terminal that lacks these still has its keys.
    let _ = execute!(stderr(), Print(SAVE_TITLE), EnableBracketedPaste, EnableFocusChange);
    Ok(())
}

pub fn give_back() {
    if IS_TAKEN_OVER.swap(false, Ordering::SeqCst) {
        let _ = execute!(stderr(), DisableFocusChange, DisableBracketedPaste, Print(RESTORE_TITLE));
        let _ = crossterm::terminal::disable_raw_mode();
    }
}

pub fn is_taken_over() -> bool {
    IS_TAKEN_OVER.load(Ordering::SeqCst)
}

pub fn hush() {
    if !is_taken_over() {
        imp::hush();
    }
}

#[cfg(unix)]
mod imp {
    use std::io::stdin;
    use std::sync::Mutex;

    use rustix::termios::{self, InputModes, LocalModes, OptionalActions, OutputModes, Termios};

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
            // Otherwise Enter would reach the message box as Ctrl-J.
            modes.input_modes -= InputModes::ICRNL;
            let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &modes);
        }
    }

    /// A line that a plugin or a library prints by itself must still start at the left.
    pub fn keep_line_ends() {
        if let Ok(mut modes) = termios::tcgetattr(stdin()) {
            modes.output_modes |= OutputModes::OPOST;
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

    pub fn keep_line_ends() {}

    pub fn restore() {}
}

/// Gives the terminal its modes back. Call it before any exit that skips destructors.
pub fn restore() {
    if is_taken_over() {
        // The shell's prompt must not start in the midst of the box.
        let _ = execute!(stderr(), Print("\r\n\x1b[J"));
    }
    give_back();
    let _ = crossterm::terminal::disable_raw_mode();
    imp::restore();
}
