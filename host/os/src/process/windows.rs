//! Children on Windows. Each is in a job object, which the system empties when the host is gone.
#![allow(unsafe_code)]

use std::io::{self, PipeReader, PipeWriter};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::ptr;
use std::sync::Mutex;
use std::task::Poll;
use std::time::Duration;

use brant_base::Cancel;
use brant_base::sync::lock;
pub use tokio::fs::{File as Reader, File as Writer};
use tokio::io::AsyncReadExt;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

use super::{Exit, STDERR, STDIN, STDOUT};
use crate::spawn::Plan;

pub const DEFAULT_PATH: &str = r"C:\Windows\System32;C:\Windows";

pub fn reader(pipe: PipeReader) -> io::Result<Reader> {
    Ok(Reader::from_std(OwnedHandle::from(pipe).into()))
}

pub fn writer(pipe: PipeWriter) -> io::Result<Writer> {
    Ok(Writer::from_std(OwnedHandle::from(pipe).into()))
}

/// Reads what the pipe holds. These pipes can only be read by blocking, so a thread is given a moment to.
pub fn read_now(reader: &mut Reader, bytes: &mut Vec<u8>) -> Poll<io::Result<usize>> {
    let read = Cancel::new().wait_for(Duration::from_millis(10), reader.read_buf(bytes));
    read.ok().flatten().map_or(Poll::Pending, Poll::Ready)
}

pub fn attach_terminal(_: &mut Plan<'_>) -> io::Result<(Writer, Reader)> {
    Err(io::Error::other("a program cannot be given a terminal on Windows"))
}

pub fn is_hangup(_: &io::Error) -> bool {
    false
}

pub fn executable(file: PathBuf) -> Option<PathBuf> {
    let endings = ["exe", "com", "cmd", "bat"].map(|ending| file.with_added_extension(ending));
    endings.into_iter().chain(file.extension().is_some().then_some(file)).find(|file| file.is_file())
}

/// A program and its descendants.
pub struct Family {
    pid: u32,
    leader: Mutex<process::Child>,
    job: OwnedHandle,
}

impl Family {
    pub fn start(plan: Plan<'_>, _: Option<&crate::confine::Cell>) -> io::Result<Self> {
        let mut command = Command::new(&plan.program);
        command.args(plan.args).env_clear().envs(&plan.env).current_dir(&plan.dir);
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let inputs = plan.inputs.into_iter().map(|(target, pipe)| (target, Stdio::from(pipe)));
        for (target, pipe) in inputs.chain(plan.outputs.into_iter().map(|(target, pipe)| (target, pipe.into()))) {
            match target {
                STDIN => command.stdin(pipe),
                STDOUT => command.stdout(pipe),
                STDERR => command.stderr(pipe),
                _ => return Err(io::Error::other("Windows has no descriptors beyond the standard three")),
            };
        }
        let job = new_job(plan.detached)?;
        let mut leader = command.spawn()?;
        // SAFETY: both handles are open.
        if let Err(error) = check(unsafe { AssignProcessToJobObject(job.as_raw_handle(), leader.as_raw_handle()) })
            && leader.try_wait()?.is_none()
        {
            leader.kill()?;
            return Err(error);
        }
        Ok(Self { pid: leader.id(), leader: Mutex::new(leader), job })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Blocks until the leader exits.
    pub fn wait(&self) -> Exit {
        Exit { code: lock(&self.leader).wait().ok().and_then(|status| status.code()), signal: None }
    }

    pub fn is_empty(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let class = JobObjectBasicAccountingInformation;
        let size = size_of_val(&counts) as u32;
        // SAFETY: the handle is open, and the buffer has the type and size of its class.
        unsafe {
            QueryInformationJobObject(self.job.as_raw_handle(), class, (&raw mut counts).cast(), size, ptr::null_mut())
        };
        counts.ActiveProcesses == 0
    }

    pub fn is_running(&self) -> bool {
        !self.is_empty()
    }

    /// A program without a console cannot be asked to end.
    pub fn terminate(&self) {
        self.kill();
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), 1) };
    }
}

fn new_job(detached: bool) -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = if detached { 0 } else { JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE };
    let class = JobObjectExtendedLimitInformation;
    let size = size_of_val(&limits) as u32;
    // SAFETY: the new handle is checked and then owned by nothing else; the buffer has the type and size of its class.
    unsafe {
        let job = CreateJobObjectW(ptr::null(), ptr::null());
        check((!job.is_null()).into())?;
        let job = OwnedHandle::from_raw_handle(job);
        check(SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size))?;
        Ok(job)
    }
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
