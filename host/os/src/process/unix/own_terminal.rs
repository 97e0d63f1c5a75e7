//! A pseudo-terminal for this process itself, so that it does not depend on the user's.

use std::fs::File;
use std::io;

use rustix::fs::OFlags;
use rustix::termios::{Winsize, tcsetwinsize};

use super::terminal::Pair;

/// Starts a session, with a new terminal as its own and as the standard descriptors. Gives the terminal's other side.
pub fn take() -> io::Result<File> {
    let Pair { ours, theirs, .. } = Pair::open(OFlags::empty())?;
    rustix::process::setsid()?;
    rustix::process::ioctl_tiocsctty(&theirs)?;
    rustix::stdio::dup2_stdin(&theirs)?;
    rustix::stdio::dup2_stdout(&theirs)?;
    rustix::stdio::dup2_stderr(&theirs)?;
    Ok(ours.into())
}

pub fn resize(terminal: &File, columns: u16, rows: u16) -> io::Result<()> {
    Ok(tcsetwinsize(terminal, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?)
}
