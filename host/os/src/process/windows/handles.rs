//! Pipes beyond the standard three. Windows has no descriptors for them, so a child inherits their handles, and finds
//! each one's number where its arguments had `{handle:DESCRIPTOR}`.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};

use super::check;

/// Keep `pipe` open until the child has started.
pub fn pass(descriptor: u32, pipe: &OwnedHandle, args: &mut [String]) -> io::Result<()> {
    let placeholder = format!("{{handle:{descriptor}}}");
    if !args.iter().any(|argument| argument.contains(&placeholder)) {
        return Err(io::Error::other(format!(
            "on Windows, an argument must name descriptor {descriptor} as {placeholder}"
        )));
    }
    // SAFETY: the handle is open.
    check(unsafe { SetHandleInformation(pipe.as_raw_handle(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) })?;
    for argument in args {
        *argument = argument.replace(&placeholder, &pipe.as_raw_handle().addr().to_string());
    }
    Ok(())
}
