//! The modes of the user's terminal.

use std::io::stdin;
use std::sync::Mutex;

use rustix::termios::{self, InputModes, LocalModes, OptionalActions, OutputModes, Termios};

static SAVED: Mutex<Option<Termios>> = Mutex::new(None);

/// A job in the background would be stopped for touching the terminal's modes.
fn is_in_front() -> bool {
    termios::tcgetpgrp(stdin()).is_ok_and(|group| group == rustix::process::getpgrp())
}

/// Stops the echo of keys that are typed ahead.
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

/// Undoes [`hush`].
pub fn restore() {
    if let Some(modes) = SAVED.lock().ok().and_then(|mut saved| saved.take())
        && is_in_front()
    {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &modes);
    }
}
