//! The sandbox on Linux.
//!
//! It is set up once, by two small processes that stay. The starter is confined, and starts each program. Beside it,
//! the keeper holds the mounts of the namespaces in place; where there are none to be had, the supervisor does their work.

mod keeper;
mod link;
mod mounts;
mod namespaces;
mod request;
mod starter;
mod supervisor;

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};

use brant_base::sync::lock;
use brant_sdk::Result;
use brant_sdk::process::{STDERR, STDIN, STDOUT};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions};

use self::link::{ask, hear, say};
use super::{Method, close_all_but};
use crate::confine::layers::Layer;
use crate::confine::{Setup, own_program};
use crate::relay::{self, Server};
use crate::spawn::{Leader, Plan, spawn};

/// The first argument that makes our executable call [`serve`].
pub const FLAG: &str = "--sandbox-cell";

/// Where the status of each program that runs is to go, by its id.
type Awaited = Arc<Mutex<HashMap<i32, Sender<i32>>>>;

#[derive(Debug)]
pub struct Cell {
    /// None once it has been waited for.
    pid: Mutex<Option<Pid>>,
    starter: Mutex<UnixStream>,
    /// To the keeper or the supervisor.
    layers: Mutex<UnixStream>,
    /// None where the programs are our own children.
    awaited: Option<Awaited>,
    /// From the sandbox's own loopback to ours.
    forwarders: Vec<Server>,
    variables: BTreeMap<OsString, OsString>,
}

impl Cell {
    pub fn open(executable: &Path, method: Method, setup: Setup) -> Result<Self> {
        super::available()?;
        let (starter, its_input) = UnixStream::pair()?;
        let (layers, its_output) = UnixStream::pair()?;
        let (exits, its_errors) = UnixStream::pair()?;
        let pid = spawn(Plan {
            program: own_program::path_to_start(executable),
            args: &[FLAG.into()],
            env: Default::default(),
            dir: "/".into(),
            inputs: vec![(STDIN, OwnedFd::from(its_input).into())],
            outputs: vec![(STDOUT, OwnedFd::from(its_output).into()), (STDERR, OwnedFd::from(its_errors).into())],
            terminal: None,
            detached: true,
        })?;
        let mut cell = Self {
            pid: Mutex::new(Some(pid)),
            starter: starter.into(),
            layers: layers.into(),
            awaited: None,
            forwarders: Vec::new(),
            variables: setup.variables.clone(),
        };
        ask(&lock(&cell.starter), &(method, &setup))?;
        if method == Method::Supervisor {
            let awaited = cell.awaited.insert(Awaited::default()).clone();
            std::thread::Builder::new().spawn(move || pass_on_exits(exits, &awaited))?;
            return Ok(cell);
        }
        for port in &setup.ports {
            say(&lock(&cell.starter), &())?;
            let listener = link::receive_descriptor(&lock(&cell.starter))?;
            cell.forwarders.push(relay::forward(listener.into(), *port)?);
        }
        Ok(cell)
    }

    /// Adds the layers that protect or hide something. It binds the programs that already run, too.
    pub fn update(&self, layers: &[Layer]) -> Result<()> {
        ask(&lock(&self.layers), &layers)
    }

    /// Starts `plan` as the leader of a new session, just as it would be outside.
    pub(crate) fn start(&self, mut plan: Plan<'_>) -> io::Result<Leader> {
        plan.env.extend(self.variables.clone());
        // Held from before the start, as the program may end before we hear its id.
        let awaited = self.awaited.as_deref().map(lock);
        let (pid, code) = request::send(&lock(&self.starter), &plan)?;
        let Some(pid) = Pid::from_raw(pid.max(0)) else { return Err(io::Error::from_raw_os_error(code)) };
        let leader = match awaited {
            Some(mut awaited) => {
                let (sender, status) = mpsc::channel();
                awaited.insert(pid.as_raw_pid(), sender);
                Leader::reported(pid, status)
            }
            None => Leader::child(pid),
        };
        if code != 0 {
            leader.wait();
            return Err(io::Error::from_raw_os_error(code));
        }
        Ok(leader)
    }

    /// Returns once every process inside is gone: the kernel ends them with the keeper, or the supervisor does.
    pub fn close(&self) {
        for socket in [&self.layers, &self.starter] {
            let _ = lock(socket).shutdown(Shutdown::Both);
        }
        lock(&self.pid).take().inspect(|pid| wait(*pid));
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        self.close();
    }
}

fn pass_on_exits(mut supervisor: UnixStream, awaited: &Awaited) {
    let mut exit = [[0; 4]; 2];
    while supervisor.read_exact(exit.as_flattened_mut()).is_ok() {
        let [pid, status] = exit.map(i32::from_ne_bytes);
        if let Some(waiter) = lock(awaited).remove(&pid) {
            let _ = waiter.send(status);
        }
    }
    lock(awaited).clear();
}

/// Serves the host, whose sockets are the three standard descriptors, until it closes them.
pub fn serve() -> Result<()> {
    close_all_but(&[])?;
    let take = |descriptor: BorrowedFd<'_>| descriptor.try_clone_to_owned().map(UnixStream::from);
    let starter = take(io::stdin().as_fd())?;
    let layers = take(io::stdout().as_fd())?;
    let exits = take(io::stderr().as_fd())?;
    silence()?;
    match hear(&starter)? {
        (Method::Namespaces, setup) => namespaces::run(&starter, layers, &setup),
        (Method::Supervisor, setup) => supervisor::run(supervisor::Links { starter, layers, exits }, &setup),
    }
}

/// A program inherits the standard descriptors that it is given no pipe for, so in the end they are the sandbox's own.
fn silence() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}

/// Gives none in the copy, which is without `unwanted` and must end the process, and never return to their owners.
#[allow(unsafe_code, reason = "`fork` has no safe interface")]
fn fork(unwanted: &[BorrowedFd<'_>]) -> io::Result<Option<Pid>> {
    // SAFETY: this process has one thread, so its copy can go on as any program does.
    let pid = Pid::from_raw(check(unsafe { libc::fork() })?);
    if pid.is_none() {
        for descriptor in unwanted {
            // SAFETY: the copy neither uses it again nor drops its owner.
            unsafe { libc::close(descriptor.as_raw_fd()) };
        }
    }
    Ok(pid)
}

fn wait(pid: Pid) {
    let _ = retry_on_intr(|| rustix::process::waitpid(Some(pid), WaitOptions::empty()));
}

/// The outcome of a call that gives -1 and sets `errno` when it fails.
fn check<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}
