//! A program that has been started, and the way to learn how it ends.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Mutex;
use std::sync::mpsc::Receiver;

use brant_base::sync::lock;
use brant_sdk::process::Exit;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions};

/// The first process of a session.
pub struct Leader {
    pub pid: Pid,
    /// Where its status arrives, if it is a child of the sandbox's and not ours.
    report: Option<Mutex<Receiver<i32>>>,
}

impl Leader {
    pub(crate) fn child(pid: Pid) -> Self {
        Self { pid, report: None }
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn reported(pid: Pid, status: Receiver<i32>) -> Self {
        Self { pid, report: Some(Mutex::new(status)) }
    }

    /// Blocks until it exits. Call it once.
    pub fn wait(&self) -> Exit {
        let status = match &self.report {
            Some(report) => lock(report).recv().ok(),
            None => {
                let waited = retry_on_intr(|| rustix::process::waitpid(Some(self.pid), WaitOptions::empty()));
                waited.ok().flatten().map(|(_, status)| status.as_raw())
            }
        };
        status.map(ExitStatus::from_raw).map(|it| Exit { code: it.code(), signal: it.signal() }).unwrap_or_default()
    }
}
