//! Telling a command that is piped into us from a caller that has only left standard input open.
//!
//! Windows tells who made a pipe, and not who holds it. A shell makes one only for a pipeline.
#![allow(unsafe_code, reason = "asking about a pipe and a process")]

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::PathBuf;

use windows_sys::Win32::System::Pipes::GetNamedPipeServerProcessId;
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_NAME_WIN32, PROCESS_QUERY_LIMITED_INFORMATION, QueryFullProcessImageNameW,
};

const SHELLS: [&str; 6] = ["bash", "cmd", "nu", "powershell", "pwsh", "sh"];

pub fn writer() -> Option<String> {
    let maker = maker_of_the_pipe()?.file_stem()?.to_str()?.to_lowercase();
    SHELLS.contains(&maker.as_str()).then(|| format!("a command of `{maker}`"))
}

fn maker_of_the_pipe() -> Option<PathBuf> {
    let mut id = 0;
    // SAFETY: the call writes only the id, and refuses a handle that is no pipe.
    if unsafe { GetNamedPipeServerProcessId(std::io::stdin().as_raw_handle(), &raw mut id) } == 0 {
        return None;
    }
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
