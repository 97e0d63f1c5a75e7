//! Keeping standard output from the plugins.
#![allow(unsafe_code, reason = "the standard handles")]

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::windows::io::{AsHandle, AsRawHandle};

use windows_sys::Win32::System::Console::{STD_OUTPUT_HANDLE, SetStdHandle};

/// A console is left as it is: no program reads it, and only the standard library writes Unicode to it.
pub fn reserve() -> io::Result<Option<File>> {
    if io::stdout().is_terminal() {
        return Ok(None);
    }
    let real = io::stdout().as_handle().try_clone_to_owned()?;
    // SAFETY: we keep a copy of the handle that `dup2` closes, and standard error stays open for good.
    let is_moved = unsafe {
        // The C runtime, through which a plugin in C prints, has a table of its own.
        libc::dup2(2, 1);
        SetStdHandle(STD_OUTPUT_HANDLE, io::stderr().as_raw_handle()) != 0
    };
    if is_moved { Ok(Some(real.into())) } else { Err(io::Error::last_os_error()) }
}

pub fn descriptor(_reserved: &File) -> Option<u32> {
    None
}

/// The writing end of a pipe does not tell.
pub fn is_stalled(_reserved: &File) -> bool {
    false
}
