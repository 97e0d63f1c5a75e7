//! The sandbox where there are no namespaces.
//!
//! Landlock can only allow whole folders, so it cannot keep `.git/hooks` from a tool that may write the workspace.
//! Here it lets tools write nowhere, and seccomp hands each call that opens or changes a file to the supervisor. That
//! reads the arguments once, finds the file, judges what it has found, and makes the call itself. A tool cannot change
//! its mind after the check, since the kernel never looks at its arguments again.

mod caller;
mod changes;
mod listener;
mod lookup;
mod open;
mod processes;
mod rules;
mod sockets;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, RwLock};
use std::thread;

use brant_base::sync::lock;
use brant_sdk::{Context, Result};
use rustix::fs::Mode;
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{DumpableBehavior, Pid, WaitOptions};

use self::caller::{Caller, SeenCall};
use self::listener::{Answer, Listener, Reply};
use self::processes::Processes;
use self::rules::{Rules, SHARED_MEMORY};
use self::sockets::Sockets;
use super::super::{filter, keep_capabilities_for_tools, landlock_rules};
use super::link::{self, hear, say};
use super::{fork, starter};
use crate::confine::Setup;
use crate::confine::layers::{Access, Layer, access};

const MAX_WORKERS: usize = 4;

struct Supervisor {
    listener: Listener,
    rules: RwLock<Rules>,
    processes: Processes,
    sockets: Sockets,
    /// By thread: what was done for a call that a signal has interrupted, which will come again.
    undelivered: Mutex<HashMap<u32, (SeenCall, Reply)>>,
}

/// The host's sockets: for programs to start, for new layers, and for the news that a program has ended.
pub struct Links {
    pub starter: UnixStream,
    pub layers: UnixStream,
    pub exits: UnixStream,
}

/// Serves until the host leaves, and then ends every process inside.
pub fn run(links: Links, setup: &Setup) -> Result<()> {
    let shared_memory = make_shared_memory(&setup.layers);
    let served = serve(links, setup, shared_memory.as_deref());
    processes::end_all();
    if let Some(folder) = shared_memory {
        let _ = fs::remove_dir_all(folder);
    }
    served
}

fn serve(links: Links, setup: &Setup, shared_memory: Option<&Path>) -> Result<()> {
    let started = start(&links, setup, shared_memory);
    say(&links.starter, &started.as_ref().map(drop))?;
    drop(links.starter);
    let supervisor: &'static Supervisor = Box::leak(Box::new(started?));

    // Each caller's own mask is applied to what is made for it.
    rustix::process::umask(Mode::empty());
    // A call that comes again must find the outcome of its first try, so where that happens they are served in turn.
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let workers = if supervisor.listener.calls_can_be_interrupted { 1 } else { cores.clamp(2, MAX_WORKERS) };
    for _ in 0..workers {
        thread::Builder::new().spawn(|| supervisor.work())?;
    }
    thread::Builder::new().spawn(move || report_exits(&links.exits))?;
    while let Ok(layers) = hear::<Vec<Layer>>(&links.layers) {
        supervisor.rules.write().unwrap_or_else(|poisoned| poisoned.into_inner()).lay(&layers);
        say(&links.layers, &Result::<()>::Ok(()))?;
    }
    Ok(())
}

fn start(links: &Links, setup: &Setup, shared_memory: Option<&Path>) -> Result<Supervisor> {
    keep_capabilities_for_tools()?;
    // With this every process inside stays our descendant, which Yama asks of those whose memory we read.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).map_err(io::Error::from)?;
    landlock_rules::limit_writes(&setup.layers)?;

    let (ours, its) = UnixStream::pair()?;
    let Some(starter) = fork(&[links.layers.as_fd(), links.exits.as_fd(), ours.as_fd()])? else {
        let served = enter(&its, setup).and_then(|()| starter::serve(&links.starter));
        std::process::exit(served.map_or(1, |()| 0));
    };
    drop(its);
    File::open(format!("/proc/{}/mem", starter.as_raw_pid()))
        .context("a process may not read the memory of its children, as when kernel.yama.ptrace_scope is over 1")?;
    say(&ours, &())?;
    let calls_can_be_interrupted = hear::<Result<bool>>(&ours)??;
    say(&ours, &())?;
    Ok(Supervisor {
        listener: Listener::new(link::receive_descriptor(&ours)?, calls_can_be_interrupted),
        rules: RwLock::new(Rules::new(setup, shared_memory)),
        processes: Processes::new(starter),
        sockets: Sockets::new(setup),
        undelivered: Mutex::default(),
    })
}

/// Confines the starter, and hands the supervisor the descriptor on which the calls arrive.
fn enter(supervisor: &UnixStream, setup: &Setup) -> Result<()> {
    hear::<()>(supervisor)?;
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable).map_err(io::Error::from)?;
    let handed_over = landlock_rules::forbid_writes(setup).and_then(|()| filter::supervised::install(setup));
    say(supervisor, &handed_over.as_ref().map(|it| it.calls_can_be_interrupted))?;
    hear::<()>(supervisor)?;
    Ok(link::send_descriptor(supervisor, handed_over?.listener.as_fd())?)
}

/// A folder that stands for `/dev/shm`, where the user's other programs keep their memory. None if that is granted.
fn make_shared_memory(layers: &[Layer]) -> Option<PathBuf> {
    if access(layers, SHARED_MEMORY.as_ref()) == Access::Write {
        return None;
    }
    let make = |path: &Path| fs::DirBuilder::new().mode(0o700).create(path);
    let made = tempfile::Builder::new().prefix("sandbox-").disable_cleanup(true).make_in(SHARED_MEMORY, make);
    Some(made.ok()?.path().into())
}

fn report_exits(mut host: &UnixStream) {
    while let Ok(Some((pid, status))) = retry_on_intr(|| rustix::process::wait(WaitOptions::empty())) {
        let _ = host.write_all([Pid::as_raw(Some(pid)), status.as_raw()].map(i32::to_ne_bytes).as_flattened());
    }
}

impl Supervisor {
    fn work(&'static self) {
        while let Some((id, call)) = self.listener.receive() {
            match Caller::new(&self.listener, id, call) {
                Ok(caller) => self.serve_call(id, caller),
                Err(errno) => _ = self.listener.send(id, &Err(errno)),
            }
        }
    }

    fn serve_call(&'static self, id: u64, caller: Caller<'_>) {
        let answer = self.take_undelivered(&caller).transpose().unwrap_or_else(|| self.answer(&caller));
        let seen = caller.into_seen();
        if let Ok(Reply::Slow(finish)) = answer {
            if thread::Builder::new().spawn(move || self.deliver(id, seen, finish())).is_err() {
                self.listener.send(id, &Err(Errno::AGAIN));
            }
        } else {
            self.deliver(id, seen, answer);
        }
    }

    /// The reply that was kept for this very call. One that was kept for another is dropped, as its thread has gone on.
    fn take_undelivered(&self, caller: &Caller<'_>) -> rustix::io::Result<Option<Reply>> {
        let mut undelivered = lock(&self.undelivered);
        let Some((earlier, _)) = undelivered.get(&caller.thread) else { return Ok(None) };
        let is_repeated = caller.repeats(earlier)?;
        let kept = undelivered.remove(&caller.thread).map(|(_, reply)| reply);
        Ok(kept.filter(|_| is_repeated))
    }

    fn deliver(&self, id: u64, seen: SeenCall, answer: Answer) {
        // That takes two steps, between which an interrupted caller would be left with a stray descriptor.
        let can_hand_over = !self.listener.calls_can_be_interrupted;
        let is_writable = |file: &std::os::fd::OwnedFd| {
            rustix::fs::fcntl_getfl(file).is_ok_and(|it| it.intersects(rustix::fs::OFlags::RWMODE))
        };
        let answer = match answer {
            Ok(Reply::File { file, closes_on_exec, .. }) if can_hand_over && is_writable(&file) => {
                return self.listener.hand_over(id, file, closes_on_exec);
            }
            other => other,
        };
        let arrived = self.listener.send(id, &answer);
        if !arrived
            && self.listener.calls_can_be_interrupted
            && let Ok(reply @ (Reply::Done | Reply::File { is_new: true, .. })) = answer
        {
            lock(&self.undelivered).insert(seen.call.thread, (seen, reply));
        }
    }

    fn answer(&self, caller: &Caller<'_>) -> Answer {
        let rules = self.rules.read().unwrap_or_else(|poisoned| poisoned.into_inner());
        let files = lookup::Files { caller, rules: &rules, processes: &self.processes };
        let answer = open::answer(&files)
            .or_else(|| changes::answer(&files))
            .or_else(|| self.sockets.answer(caller))
            .or_else(|| self.processes.answer(caller));
        answer.unwrap_or(Err(Errno::NOSYS))
    }
}
