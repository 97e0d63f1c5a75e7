//! Keeping standard output from the plugins.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Gives the real standard output, and has whatever is printed from now on go to standard error. None if it is left
/// as it is.
pub fn reserve() -> io::Result<Option<File>> {
    let real = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(Some(real.into()))
}

/// Its number, for a confinement to leave open.
pub fn descriptor(reserved: &File) -> Option<u32> {
    Some(reserved.as_raw_fd().cast_unsigned())
}

/// Whether a write would have to wait for its reader.
pub fn is_stalled(reserved: &File) -> bool {
    poll(&mut [PollFd::new(reserved, PollFlags::OUT)], Some(&Timespec::default())) == Ok(0)
}
