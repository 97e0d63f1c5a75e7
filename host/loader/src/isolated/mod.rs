//! An instance that runs in a confined child of its own. The child has no way to name another instance.

mod child;
mod peer;

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use brant_base::sync::lock;
use brant_os::confine::Confinement;
use brant_os::process::{self, Launcher, Leader, Plan, STDERR, STDIN, STDOUT};
use brant_sdk::ffi::{self, Outcome, Packet, Put, abi};
use brant_sdk::service::{Level, Log};
use brant_sdk::wire::{Cancel, Close, Empty, Method, Open, Request};
use brant_sdk::{Context, Error, Result};
use rustix::process::Signal;

pub use self::child::serve;
use self::peer::{End, Peer};
use crate::link::Receiver;
use crate::{Callback, Endpoint};

/// The first argument that makes our executable call [`serve`].
pub const FLAG: &str = "--isolated-plugin";
/// Limit: one message from an isolated plugin, in bytes. Past it: the plugin is restarted.
const MAX_FRAME_BYTES: u64 = 64 << 20;
const MAX_LOG_LINE_BYTES: u64 = 4096;

/// What holds the child: its manifest, the session's sandbox, or both.
pub struct Bounds {
    pub executable: PathBuf,
    pub confinement: Option<Confinement>,
    pub sandbox: Option<Launcher>,
}

pub struct Isolated {
    name: String,
    library: PathBuf,
    bounds: Bounds,
    callback: Callback,
    /// The request that opened the instance, to open it again in the next child.
    opened: OnceLock<Vec<u8>>,
    /// Held while a child starts, so that no call overtakes its `open`.
    starting: Mutex<()>,
    latest: Mutex<Option<Link>>,
    /// How many children have been started.
    starts: AtomicU64,
}

#[derive(Clone)]
struct Link {
    peer: Arc<Peer>,
    process: Arc<Process>,
}

struct Process {
    /// None once it has been waited for, when its id may be another's.
    child: Mutex<Option<Leader>>,
    /// How it ended, as the rest of a sentence about the plugin.
    fate: OnceLock<String>,
}

impl Isolated {
    pub fn new(name: &str, library: PathBuf, bounds: Bounds, callback: Callback) -> Self {
        let opened = Default::default();
        let starting = Default::default();
        let latest = Default::default();
        Self { name: name.into(), library, bounds, callback, opened, starting, latest, starts: AtomicU64::new(0) }
    }

    fn try_call(&self, method: &str, request: Packet<'_>, put: Put<'_>) -> Result<i32> {
        let link = match method {
            // A child that has died has nothing to cancel or close.
            Cancel::NAME | Close::NAME => self.living(),
            _ => Some(self.ready()?),
        };
        let status = link.map_or(Ok(abi::OK), |link| self.call_on(&link, method, request, put))?;
        if method == Open::NAME {
            self.opened.get_or_init(|| request.json.to_vec());
        }
        Ok(status)
    }

    fn call_on(&self, link: &Link, method: &str, request: Packet<'_>, put: Put<'_>) -> Result<i32> {
        let is_restarted = self.opened.get().is_some();
        link.peer.call(method, request, put).ok_or_else(|| link.process.death(&self.name, is_restarted))
    }

    fn living(&self) -> Option<Link> {
        lock(&self.latest).clone().filter(|link| link.process.fate.get().is_none())
    }

    /// The living child, or a new one with the instance open again.
    fn ready(&self) -> Result<Link> {
        let _starting = lock(&self.starting);
        if let Some(link) = self.living() {
            return Ok(link);
        }
        if let Some(fate) = lock(&self.latest).as_ref().and_then(|link| link.process.fate.get()) {
            tracing::warn!(plugin = self.name, "it {fate}, and is restarted");
        }
        let link = self.start().context(format_args!("cannot start the plugin {}", self.name))?;
        *lock(&self.latest) = Some(link.clone());
        self.starts.fetch_add(1, Ordering::Relaxed);
        if let Some(open) = self.opened.get() {
            let mut outcome = Outcome::default();
            let status =
                self.call_on(&link, Open::NAME, Packet::json(open), &mut |it| outcome.take_in(it).is_none())?;
            let reopened = outcome.finish::<Empty>(Open::NAME, status).inspect_err(|_| self.kill());
            reopened.context(format_args!("cannot restart the plugin {}", self.name))?;
        }
        Ok(link)
    }

    fn start(&self) -> Result<Link> {
        let Bounds { executable, confinement, sandbox } = &self.bounds;
        let env = match (confinement, sandbox) {
            (None, Some(launcher)) => launcher.variables()?,
            _ => confinement.iter().flat_map(|it| &it.variables).map(|(name, it)| (name.into(), it.into())).collect(),
        };
        // Sockets, as a tool beside it in the sandbox could open a pipe of its through `/proc`.
        let (writer, its_input) = UnixStream::pair()?;
        let (reader, its_output) = UnixStream::pair()?;
        let (printed, its_errors) = io::pipe()?;
        let mut inputs = vec![(STDIN, OwnedFd::from(its_input).into())];
        let mut library = self.library.to_string_lossy().into_owned();
        // One that the host keeps in memory has a path only where the host's process can be seen.
        if self.library.starts_with("/proc") {
            inputs.push((3, OwnedFd::from(File::open(&self.library)?).into()));
            library = "/proc/self/fd/3".into();
        }
        let mut with_library = confinement.clone();
        if let Some(confinement) = &mut with_library {
            confinement.readable.push(self.library.clone());
        }
        let cell = sandbox.as_ref().and_then(Launcher::sandbox_launcher).map(|it| it.cell(with_library)).transpose()?;
        // A session of its own keeps the terminal's Ctrl-C from it, and lets us end what it starts.
        let child = process::start(
            Plan {
                program: brant_os::confine::own_program::path_to_start(executable),
                args: &[FLAG.into(), library, serde_json::to_string(confinement)?],
                env,
                dir: "/".into(),
                inputs,
                outputs: vec![(STDOUT, OwnedFd::from(its_output).into()), (STDERR, its_errors)],
                terminal: None,
                detached: false,
            },
            cell.as_deref(),
        )?;

        let process = Arc::new(Process { child: Mutex::new(Some(child)), fate: OnceLock::new() });
        let ending = process.clone();
        let name = self.name.clone();
        let on_end = move |end| {
            ending.stop(&end);
            ending.death(&name, true)
        };
        let callback = self.callback.clone();
        let peer = Peer::new(reader, writer, MAX_FRAME_BYTES, callback.clone(), on_end);
        std::thread::Builder::new().spawn(move || log(printed, &callback))?;
        peer.listen()?;
        Ok(Link { peer, process })
    }
}

impl Endpoint for Isolated {
    fn call(&self, method: &str, request: Packet<'_>, put: Put<'_>) -> i32 {
        self.try_call(method, request, put).unwrap_or_else(|error| ffi::fail(error, put))
    }

    fn try_start(&self, method: &str, request: Packet<'_>, receiver: Box<dyn Receiver>) -> Option<Box<dyn Receiver>> {
        let Ok(_not_starting) = self.starting.try_lock() else { return Some(receiver) };
        match self.living() {
            Some(link) => link.peer.try_start(method, request, receiver),
            None => Some(receiver),
        }
    }

    fn kill(&self) {
        if let Some(link) = self.living() {
            link.process.stop(&End::Fault("was stopped, as a call did not return"));
        }
    }

    fn deaths(&self) -> u64 {
        self.starts.load(Ordering::Relaxed).saturating_sub(self.living().is_some().into())
    }
}

impl Drop for Isolated {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Process {
    /// The error for a call that the end of the plugin `name` has cut short.
    fn death(&self, name: &str, is_restarted: bool) -> Error {
        let fate = self.fate.wait();
        let sequel = if is_restarted { "; it is restarted for the next call" } else { "" };
        Error::transient(format_args!("the plugin {name} {fate}{sequel}"))
    }

    fn stop(&self, end: &End) {
        let mut slot = lock(&self.child);
        let Some(child) = slot.take() else { return };
        let _ = rustix::process::kill_process_group(child.pid, Signal::KILL);
        let exit = child.wait();
        let code = exit.code.unwrap_or_default();
        self.fate.get_or_init(|| match (end, exit.signal) {
            (End::Fault(fault), _) => (*fault).into(),
            (End::Closed, Some(signal)) => match brant_system::crash::fatal_name(signal) {
                Some(name) => format!("crashed ({name})"),
                None => format!("crashed (signal {signal})"),
            },
            (End::Closed, None) => format!("exited with status {code}"),
        });
    }
}

/// Hands what the child prints to the debug log, line by line.
fn log(printed: PipeReader, callback: &Callback) {
    let mut printed = BufReader::new(printed);
    let mut line = Vec::new();
    while (&mut printed).take(MAX_LOG_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        let params = Log { level: Level::Debug, message: String::from_utf8_lossy(&line).trim_end().into() };
        let request = serde_json::to_vec(&Request { instance: 0, call: 0, params }).unwrap_or_default();
        callback(Log::NAME, Packet::json(&request), &mut |_| true);
        line.clear();
    }
}
