//! What this process has inherited from its caller.
#![allow(unsafe_code, reason = "the flags of handles")]

use std::io::{stderr, stdin, stdout};
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};

/// Every child would get a copy of our standard handles, and one that outlives us would keep the caller's pipes open.
pub fn prepare_for_children() {
    for handle in [stdin().as_raw_handle(), stdout().as_raw_handle(), stderr().as_raw_handle()] {
        // SAFETY: the call touches no memory of ours, and refuses a handle that is not open.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Handles have no low limit.
pub fn allow_more_files() {}
