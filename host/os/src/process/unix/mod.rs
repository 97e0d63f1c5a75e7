//! Children on Unix. Each leads a session of its own, so it cannot reach the user's terminal and its descendants can be found.

pub mod own_terminal;
mod reaper;
mod terminal;

use std::io::{self, PipeReader, PipeWriter};
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal};
pub use tokio::net::unix::pipe::{Receiver as Reader, Sender as Writer};

pub use self::terminal::{attach_terminal, is_hangup};
use super::Exit;
use crate::confine::Cell;
use crate::spawn::{Leader, Plan, spawn};

pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub fn reader(pipe: PipeReader) -> io::Result<Reader> {
    Reader::from_owned_fd(pipe.into())
}

pub fn writer(pipe: PipeWriter) -> io::Result<Writer> {
    Writer::from_owned_fd(pipe.into())
}

/// Reads what the pipe holds. It asks the system, as the runtime may not have heard of the latest bytes yet.
pub fn read_now(reader: &mut Reader, bytes: &mut Vec<u8>) -> Poll<io::Result<usize>> {
    match rustix::io::read(&*reader, rustix::buffer::spare_capacity(bytes)) {
        Err(Errno::AGAIN) => Poll::Pending,
        // The pipe was full, so the child waits for us. Room is rationed by user, so only such pipes are given more.
        #[cfg(target_os = "linux")]
        Ok(full @ 65_536) => {
            let _ = rustix::pipe::fcntl_setpipe_size(&*reader, 1 << 20);
            Poll::Ready(Ok(full))
        }
        read => Poll::Ready(read.map_err(Into::into)),
    }
}

/// Starts `plan` as the leader of a new session, in `cell` if there is one. The caller must wait for it.
pub fn start(plan: Plan<'_>, cell: Option<&Cell>) -> io::Result<Leader> {
    match cell {
        Some(cell) => cell.start(plan),
        None => spawn(plan).map(Leader::child),
    }
}

/// A program and its descendants.
pub struct Family {
    leader: Leader,
    reaped: AtomicBool,
}

impl Family {
    pub fn start(plan: Plan<'_>, cell: Option<&Cell>) -> io::Result<Self> {
        let leader = if plan.detached { start(plan, cell) } else { reaper::guard(|| start(plan, cell)) }?;
        Ok(Self { leader, reaped: AtomicBool::new(false) })
    }

    pub fn pid(&self) -> u32 {
        self.leader.pid.as_raw_pid().unsigned_abs()
    }

    /// Blocks until the leader exits.
    pub fn wait(&self) -> Exit {
        let exit = self.leader.wait();
        self.reaped.store(true, Ordering::Relaxed);
        reaper::leader_exited(self.leader.pid);
        exit
    }

    /// Whether the leader's own process group is empty. This is cheap, and blind to the session's other groups.
    pub fn is_empty(&self) -> bool {
        process::test_kill_process_group(self.leader.pid).is_err() || self.id_was_reused()
    }

    pub fn is_running(&self) -> bool {
        !self.groups().is_empty()
    }

    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        for group in self.groups() {
            let _ = process::kill_process_group(group, signal);
        }
    }

    /// An id is given out again only once its group and session are empty: what bears it then is not ours.
    fn id_was_reused(&self) -> bool {
        self.reaped.load(Ordering::Relaxed) && process::test_kill_process(self.leader.pid) != Err(Errno::SRCH)
    }

    /// The process groups that still run. `timeout` and shells with job control make groups of their own.
    fn groups(&self) -> Vec<Pid> {
        let listed = (cfg!(target_os = "linux") && !self.id_was_reused()).then(|| groups_in_session(self.leader.pid));
        listed.flatten().unwrap_or_else(|| if self.is_empty() { Vec::new() } else { vec![self.leader.pid] })
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        reaper::forget(self.leader.pid);
    }
}

/// None where `/proc` is not mounted.
fn groups_in_session(session: Pid) -> Option<Vec<Pid>> {
    std::fs::metadata("/proc/self/stat").ok()?;
    let group = |entry: std::fs::DirEntry| {
        entry.file_name().to_str()?.parse::<u32>().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.splitn(5, ' ').collect();
        let [state, _parent, group, its_session, _] = fields[..] else { return None };
        let runs = state != "Z" && its_session.parse() == Ok(session.as_raw_pid());
        if runs { Pid::from_raw(group.parse().ok()?) } else { None }
    };
    let mut groups: Vec<_> = std::fs::read_dir("/proc").ok()?.flatten().filter_map(group).collect();
    groups.sort_by_key(|group| group.as_raw_pid());
    groups.dedup();
    Some(groups)
}
