//! Telling a command that is piped into us from a caller that has only left standard input open.
//!
//! Windows tells who made a pipe, and not who holds it. A shell makes one only for a pipeline.
#![allow(unsafe_code, reason = "asking about a pipe")]

use std::os::windows::io::AsRawHandle;
use std::path::PathBuf;

use windows_sys::Win32::System::Pipes::GetNamedPipeServerProcessId;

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
    super::process::program_of(id)
}
