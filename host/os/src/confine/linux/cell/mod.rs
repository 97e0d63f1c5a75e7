//! The sandbox on Linux: namespaces for mounts, processes, IPC and the network, under Landlock and seccomp.
//!
//! They are set up once, by two small processes that stay: the starter, which is confined and starts each
//! program as a child of the host, and the keeper, which is not, and holds the mounts in place.

mod keeper;
mod mounts;
mod request;
mod starter;

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Mutex;

use brant_base::sync::lock;
use brant_sdk::process::{STDIN, STDOUT};
use brant_sdk::{Error, Result};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::starter::serve;
use crate::confine::layers::Layer;
use crate::confine::own_program;
use crate::spawn::{Plan, spawn};

/// The first argument that makes our executable call [`serve`].
pub const FLAG: &str = "--sandbox-cell";

#[derive(Debug)]
pub struct Cell {
    /// None once it has been waited for.
    pid: Mutex<Option<Pid>>,
    starter: Mutex<UnixStream>,
    keeper: Mutex<UnixStream>,
}

impl Cell {
    pub fn open(executable: &Path, layers: &[Layer], network: bool) -> Result<Self> {
        super::available()?;
        let (starter, its_input) = UnixStream::pair()?;
        let (keeper, its_output) = UnixStream::pair()?;
        let pid = spawn(Plan {
            program: own_program::path_to_start(executable),
            args: &[FLAG.into()],
            env: Default::default(),
            dir: "/".into(),
            inputs: vec![(STDIN, OwnedFd::from(its_input).into())],
            outputs: vec![(STDOUT, OwnedFd::from(its_output).into())],
            terminal: None,
            detached: true,
        })?;
        let cell = Self { pid: Mutex::new(Some(pid)), starter: starter.into(), keeper: keeper.into() };
        let opened = ask(&lock(&cell.starter), &(layers, network));
        opened.map(|()| cell)
    }

    /// Adds the layers that protect or hide something. It binds the programs that already run, too.
    pub fn update(&self, layers: &[Layer]) -> Result<()> {
        ask(&lock(&self.keeper), &layers)
    }

    /// Starts `plan` as our child and the leader of a new session, just as it would be outside.
    pub(crate) fn start(&self, plan: Plan<'_>) -> io::Result<Pid> {
        let (pid, code) = request::send(&lock(&self.starter), &plan)?;
        match Pid::from_raw(pid.max(0)) {
            Some(pid) if code == 0 => Ok(pid),
            failed => {
                failed.inspect(|pid| wait(*pid));
                Err(io::Error::from_raw_os_error(code))
            }
        }
    }

    /// Returns once every process inside is gone: the kernel ends them with the keeper.
    pub fn close(&self) {
        for socket in [&self.keeper, &self.starter] {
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

fn wait(pid: Pid) {
    let _ = retry_on_intr(|| rustix::process::waitpid(Some(pid), WaitOptions::empty()));
}

fn ask(socket: &UnixStream, question: &impl Serialize) -> Result<()> {
    say(socket, question)?;
    hear(socket)?
}

/// One line of JSON. Each is answered before the next is sent, so a reader's buffer never holds more.
fn say(mut socket: &UnixStream, message: &impl Serialize) -> Result<()> {
    Ok(socket.write_all((serde_json::to_string(message)? + "\n").as_bytes())?)
}

fn hear<T: DeserializeOwned>(socket: &UnixStream) -> Result<T> {
    let line = BufReader::new(socket).lines().next().ok_or_else(|| Error::other("its process has ended"))?;
    Ok(serde_json::from_str(&line?)?)
}

/// The outcome of a call that gives -1 and sets `errno` when it fails.
fn check<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}
