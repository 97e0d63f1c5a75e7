//! A pseudo-terminal in place of a child's standard pipes.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use brant_sdk::process::{STDERR, STDIN, STDOUT};
use rustix::fs::{Mode, OFlags};
use rustix::pty;
use rustix::termios::{Winsize, tcsetwinsize};

use super::{Reader, Writer};
use crate::spawn::Plan;

/// Wide, so that programs wrap and shorten few lines.
const SIZE: Winsize = Winsize { ws_row: 24, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };

/// A new pseudo-terminal.
pub(super) struct Pair {
    /// The side of the keyboard and the screen.
    pub ours: OwnedFd,
    /// The side of the programs.
    pub theirs: OwnedFd,
    device: PathBuf,
}

impl Pair {
    pub fn open(our_flags: OFlags) -> io::Result<Self> {
        let open = |path: &std::path::Path, flags| {
            rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC | flags, Mode::empty())
        };
        let ours = open("/dev/ptmx".as_ref(), our_flags)?;
        pty::grantpt(&ours)?;
        pty::unlockpt(&ours)?;
        let device = PathBuf::from(OsStr::from_bytes(pty::ptsname(&ours, Vec::new())?.as_bytes()));
        Ok(Self { ours, theirs: open(&device, OFlags::empty())?, device })
    }
}

/// Gives `plan` a new terminal, and gives our ends of it: the keyboard and the screen.
pub fn attach_terminal(plan: &mut Plan<'_>) -> io::Result<(Writer, Reader)> {
    let Pair { ours, theirs, device } = Pair::open(OFlags::NONBLOCK)?;
    tcsetwinsize(&theirs, SIZE)?;
    plan.inputs.push((STDIN, theirs.try_clone()?.into()));
    plan.outputs.push((STDOUT, theirs.try_clone()?.into()));
    plan.outputs.push((STDERR, theirs.into()));
    plan.terminal = Some(device);
    Ok((Writer::from_owned_fd_unchecked(ours.try_clone()?)?, Reader::from_owned_fd_unchecked(ours)?))
}

/// Where a pipe has its end, a terminal whose programs have all gone has this error.
pub fn is_hangup(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EIO)
}
