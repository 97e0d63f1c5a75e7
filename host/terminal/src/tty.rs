//! The terminal's modes. With no message box, keys that are typed ahead are not echoed into the live area.

use std::io::stderr;
use std::sync::atomic::{AtomicBool, Ordering};

use brant_sdk::{Context, Result};
use brant_system::tty as modes;
use crossterm::event::{DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange};
use crossterm::execute;
use crossterm::style::Print;

const SAVE_TITLE: &str = "\x1b[22;2t";
const RESTORE_TITLE: &str = "\x1b[23;2t";

static IS_TAKEN_OVER: AtomicBool = AtomicBool::new(false);

/// Has every key, paste and change of focus sent to the message box.
pub fn take_over() -> Result<()> {
    modes::restore();
    crossterm::terminal::enable_raw_mode().context("cannot read from the terminal")?;
    modes::keep_line_ends();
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
        modes::hush();
    }
}

/// Gives the terminal its modes back. Call it before any exit that skips destructors.
pub fn restore() {
    if is_taken_over() {
        // The shell's prompt must not start in the midst of the box.
        let _ = execute!(stderr(), Print("\r\n\x1b[J"));
    }
    give_back();
    let _ = crossterm::terminal::disable_raw_mode();
    modes::restore();
}
