//! Which processes are inside: the supervisor's descendants. No other can be signalled, slowed or limited.

use std::fs;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};

use super::caller::Caller;
use super::listener::{Answer, Reply};

const IOPRIO_WHO_PROCESS: i32 = 1;
/// A chain of parents that is read while it changes could lead in a circle.
const MAX_GENERATIONS: usize = 4096;

pub struct Processes {
    starter: u32,
}

pub struct Status {
    pub parent: u32,
    group: u32,
    /// The device of its terminal, or 0.
    pub terminal: u32,
}

impl Processes {
    pub fn new(starter: Pid) -> Self {
        Self { starter: starter.as_raw_pid().unsigned_abs() }
    }

    /// Takes the id of a thread too.
    pub fn is_inside(&self, id: u32) -> bool {
        let parents = std::iter::successors(status(id), |it| status(it.parent)).take(MAX_GENERATIONS);
        let own = std::process::id();
        id != self.starter && parents.map(|it| it.parent).any(|parent| parent == own)
    }

    /// None if the call names no process. An id is no pointer, so the kernel can make a call that has passed.
    pub fn answer(&self, caller: &Caller<'_>) -> Option<Answer> {
        let is_inside = |id: i32| id == 0 || (id > 0 && self.is_inside(id.unsigned_abs()));
        let first = caller.int(0);
        let is_allowed = match caller.number {
            // A group lies within a session, and each program leads a session of its own.
            libc::SYS_kill if first < -1 => self.has_group(first.unsigned_abs()),
            libc::SYS_kill
            | libc::SYS_tkill
            | libc::SYS_tgkill
            | libc::SYS_rt_sigqueueinfo
            | libc::SYS_rt_tgsigqueueinfo
            | libc::SYS_prlimit64
            | libc::SYS_sched_setaffinity
            | libc::SYS_sched_setattr
            | libc::SYS_sched_setparam
            | libc::SYS_sched_setscheduler => is_inside(first),
            libc::SYS_setpriority => first == libc::PRIO_PROCESS as i32 && is_inside(caller.int(1)),
            libc::SYS_ioprio_set => first == IOPRIO_WHO_PROCESS && is_inside(caller.int(1)),
            _ => return None,
        };
        Some(if is_allowed { Ok(Reply::Proceed) } else { Err(Errno::SRCH) })
    }

    fn has_group(&self, group: u32) -> bool {
        let is_member = |id: &u32| status(*id).is_some_and(|it| it.group == group);
        [group].into_iter().chain(all()).find(is_member).is_some_and(|member| self.is_inside(member))
    }
}

/// The children of those that are killed become ours, and are killed in their turn.
pub fn end_all() {
    let own = std::process::id();
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => continue,
            Ok(None) => {}
            Err(_) => return,
        }
        let children = all().filter(|id| status(*id).is_some_and(|it| it.parent == own));
        for child in children.filter_map(|id| Pid::from_raw(id.cast_signed())) {
            let _ = rustix::process::kill_process(child, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn status(id: u32) -> Option<Status> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.splitn(6, ' ').collect();
    let [_state, parent, group, _session, terminal, _] = fields[..] else { return None };
    let terminal = terminal.parse::<i32>().ok()?.cast_unsigned();
    Some(Status { parent: parent.parse().ok()?, group: group.parse().ok()?, terminal })
}

fn all() -> impl Iterator<Item = u32> {
    brant_base::files::entries("/proc".as_ref()).filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}
