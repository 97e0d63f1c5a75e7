//! Children on Windows. Each is in a job object, which the system empties when the host is gone.
#![allow(unsafe_code)]

mod handles;
mod reader;

use std::io::{self, PipeWriter};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{ptr, thread};

use brant_base::sync::lock;
use brant_system::process::program_of;
pub use tokio::fs::File as Writer;
use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, CREATE_SUSPENDED};

pub use self::reader::{Reader, read_now, reader};
use super::{Exit, STDERR, STDIN, STDOUT};
use crate::spawn::Plan;

pub const DEFAULT_PATH: &str = r"C:\Windows\System32;C:\Windows";

const LAST_CLOSE: Duration = Duration::from_millis(250);

/// The ids of a job's processes, laid out as `JOBOBJECT_BASIC_PROCESS_ID_LIST` with room for more than one.
#[repr(C)]
#[derive(Default)]
struct Members {
    count: u32,
    listed: u32,
    ids: [usize; 8],
}

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    /// `ResumeThread` takes the first thread's handle, which the standard library keeps to itself.
    fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

pub fn writer(pipe: PipeWriter) -> io::Result<Writer> {
    Ok(Writer::from_std(OwnedHandle::from(pipe).into()))
}

pub fn attach_terminal(_: &mut Plan<'_>) -> io::Result<(Writer, Reader)> {
    Err(io::Error::other("a program cannot be given a terminal on Windows"))
}

pub fn is_hangup(_: &io::Error) -> bool {
    false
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
        let mut args = plan.args.to_vec();
        let mut inherited = Vec::new();
        command.env_clear().envs(&plan.env).current_dir(&plan.dir);
        // It does not run until it is in the job, or what it starts at once would not be.
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW | CREATE_SUSPENDED);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let inputs = plan.inputs.into_iter().map(|(target, pipe)| (target, OwnedHandle::from(pipe)));
        for (target, pipe) in inputs.chain(plan.outputs.into_iter().map(|(target, pipe)| (target, pipe.into()))) {
            match target {
                STDIN => command.stdin(pipe),
                STDOUT => command.stdout(pipe),
                STDERR => command.stderr(pipe),
                _ => {
                    handles::pass(target, &pipe, &mut args)?;
                    inherited.push(pipe);
                    continue;
                }
            };
        }
        add_arguments(&mut command, &plan.program, &args);
        let job = new_job(plan.detached)?;
        let mut leader = command.spawn()?;
        if let Err(error) = run_in(&job, &leader) {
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
        let code = lock(&self.leader).wait().ok().and_then(|status| status.code());
        // Its pipes may close a moment later, and one that is open passes for a process that was left running.
        let exited = Instant::now();
        while self.is_running() && self.is_empty() && exited.elapsed() < LAST_CLOSE {
            thread::sleep(Duration::from_millis(1));
        }
        Exit { code, signal: None }
    }

    /// Whether the leader has left nothing running. It stays listed for a moment after its exit, and so does the host
    /// of its hidden console.
    pub fn is_empty(&self) -> bool {
        let is_console =
            |program: PathBuf| program.file_name().is_some_and(|it| it.eq_ignore_ascii_case("conhost.exe"));
        let is_left = |id: u32| id != self.pid && program_of(id).is_some_and(|program| !is_console(program));
        let members = self.members();
        members.count == members.listed
            && !members.ids.iter().take(members.listed as usize).any(|id| is_left(*id as u32))
    }

    pub fn is_running(&self) -> bool {
        self.members().count > 0
    }

    fn members(&self) -> Members {
        let mut members = Members::default();
        let class = JobObjectBasicProcessIdList;
        let size = size_of_val(&members) as u32;
        // SAFETY: the handle is open, and the buffer has the layout of its class. The call counts what does not fit.
        unsafe {
            QueryInformationJobObject(self.job.as_raw_handle(), class, (&raw mut members).cast(), size, ptr::null_mut())
        };
        members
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

/// `cmd` knows no escaped quote. With `/S` it takes all that stands between the outer quotes as its line.
fn add_arguments(command: &mut Command, program: &Path, args: &[String]) {
    let is_cmd = program.file_stem().is_some_and(|name| name.eq_ignore_ascii_case("cmd"));
    match args {
        [options @ .., flag, line] if is_cmd && flag.eq_ignore_ascii_case("/C") => {
            command.args(options).args(["/S", "/C"]).raw_arg(format!("\"{line}\""))
        }
        args => command.args(args),
    };
}

fn run_in(job: &OwnedHandle, suspended: &process::Child) -> io::Result<()> {
    // SAFETY: both handles are open.
    check(unsafe { AssignProcessToJobObject(job.as_raw_handle(), suspended.as_raw_handle()) })?;
    // SAFETY: the handle is open.
    match unsafe { NtResumeProcess(suspended.as_raw_handle()) } {
        0.. => Ok(()),
        status => Err(io::Error::other(format!("it cannot be resumed (status {status:#X})"))),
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
