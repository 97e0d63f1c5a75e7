//! What this process has inherited from its caller.
#![allow(unsafe_code, reason = "handles")]

use std::io::{stderr, stdin, stdout};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::process::Command;

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_NAME_WIN32, PROCESS_QUERY_LIMITED_INFORMATION, QueryFullProcessImageNameW,
};

/// Every child would get a copy of our standard handles, and one that outlives us would keep the caller's pipes open.
pub fn prepare_for_children() {
    for handle in [stdin().as_raw_handle(), stdout().as_raw_handle(), stderr().as_raw_handle()] {
        // SAFETY: the call touches no memory of ours, and refuses a handle that is not open.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Handles have no low limit.
pub fn allow_more_files() {}

/// The file that a process was started from. Only Windows has this function.
pub fn program_of(id: u32) -> Option<PathBuf> {
    // SAFETY: the call touches no memory of ours.
    let process = unsafe { OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, id) };
    // SAFETY: the handle is open, and nothing else owns it.
    let process = (!process.is_null()).then(|| unsafe { OwnedHandle::from_raw_handle(process) })?;
    let mut name = [0; 1024];
    let mut length = name.len() as u32;
    // SAFETY: the handle is open, and `length` is that of the buffer.
    let found = unsafe {
        QueryFullProcessImageNameW(process.as_raw_handle(), PROCESS_NAME_WIN32, name.as_mut_ptr(), &raw mut length)
    };
    (found != 0).then(|| String::from_utf16_lossy(&name[..length as usize]).into())
}

pub fn executable(file: PathBuf) -> Option<PathBuf> {
    let endings = ["exe", "com", "cmd", "bat"].map(|ending| file.with_added_extension(ending));
    endings.into_iter().chain(file.extension().is_some().then_some(file)).find(|file| file.is_file())
}

/// Left to itself, `Command` finds only an `.exe`, and programs such as `code` are batch files.
pub fn command(program: &str) -> Command {
    let found = if program.contains(std::path::is_separator) {
        executable(program.into())
    } else {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut folders = std::env::split_paths(&path).filter(|folder| !folder.as_os_str().is_empty());
        folders.find_map(|folder| executable(folder.join(program)))
    };
    Command::new(found.unwrap_or_else(|| program.into()))
}

/// The heap gives large blocks back by itself.
pub fn release_large_blocks() {}
