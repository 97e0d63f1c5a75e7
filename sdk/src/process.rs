//! Child processes. List `process` under `needs.services` in the manifest.
//!
//! A child has its own process group, no hold on the user's terminal, and none of the host's secrets in its environment. It outlives the
//! call that started it, and ends with the instance unless it is detached.
//!
//! ```no_run
//! # fn example(call: &brant_sdk::Call) -> brant_sdk::Result<()> {
//! use brant_sdk::process::{STDOUT, Spawn};
//!
//! let child = Spawn::new("git").args(["status", "--short"]).output(STDOUT).start(call)?;
//! let changes = std::io::read_to_string(child.pipe(call, STDOUT))?;
//! let succeeded = child.wait(call)?.success();
//! # Ok(()) }
//! ```

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, BufRead, Cursor, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::wire::{Empty, is_default};
use crate::{Error, Host, Result};

/// The descriptor of a child's standard input.
pub const STDIN: u32 = 0;
/// The descriptor of a child's standard output.
pub const STDOUT: u32 = 1;
/// The descriptor of a child's standard error.
pub const STDERR: u32 = 2;

messages! {
    /// Starts a program, which outlives the call, and ends with the instance unless it is detached. A standard
    /// descriptor that is given no pipe is the null device.
    pub struct Spawn {
        /// A path, or a name to look for in `PATH`.
        pub program: String,
        /// Its arguments.
        pub args: Vec<String>,
        /// Variables to add to its environment.
        pub env: BTreeMap<String, String>,
        /// Its folder, if not the session's.
        pub dir: Option<PathBuf>,
        /// Descriptors that it reads and the plugin writes. On Windows, one past 2 is an inherited handle, whose number
        /// takes the place of `{handle:DESCRIPTOR}` in `args`.
        pub inputs: Vec<u32>,
        /// Descriptors that it writes and the plugin reads.
        pub outputs: Vec<u32>,
        /// Whether it lives on after the instance and the host, as an opened browser should.
        pub detached: bool,
        /// Whether its standard descriptors are a terminal of 24 rows and 200 columns, in place of any pipes. The plugin
        /// then writes [`STDIN`] and reads [`STDOUT`]. Windows has no such terminal.
        #[serde(skip_serializing_if = "is_default")]
        pub terminal: bool,
    }

    /// A child that has started.
    pub struct Spawned {
        /// Its handle within this instance.
        pub process: u64,
        /// The system's id for it.
        pub pid: u32,
    }

    /// Writes the request's blob to a child, all of it.
    pub struct WriteProcess {
        /// The handle.
        pub process: u64,
        /// One of its inputs.
        pub descriptor: u32,
        /// Whether to close that input afterwards.
        pub close: bool,
    }

    /// Waits for output, which comes as the result's blob. Only one thread at a time may read a descriptor.
    pub struct ReadProcess {
        /// The handle.
        pub process: u64,
        /// Some of its outputs.
        pub descriptors: Vec<u32>,
        /// Whether to return, too, once the child has exited, as its own children may keep the pipes open.
        pub until_exit: bool,
        /// The longest wait; none for no limit.
        pub timeout_ms: Option<u64>,
    }

    /// What a read found. With no bytes, the time ran out, the child exited or the pipes are closed.
    pub struct Received {
        /// Where the bytes came from.
        pub descriptor: u32,
        /// Whether every descriptor that was named has reached its end.
        pub closed: bool,
        /// Set if the child had exited before the read. With no bytes, all that it wrote has been read.
        pub exit: Option<Exit>,
    }

    /// Waits for a child to exit.
    pub struct WaitProcess {
        /// The handle.
        pub process: u64,
        /// The longest wait; none for no limit.
        pub timeout_ms: Option<u64>,
    }

    /// What a wait found.
    pub struct Waited {
        /// None if the child still runs.
        pub exit: Option<Exit>,
    }

    /// How a child ended.
    #[derive(Copy, Eq)]
    pub struct Exit {
        /// Its exit code, if it gave one.
        pub code: Option<i32>,
        /// The signal that ended it, if one did.
        pub signal: Option<i32>,
    }

    /// Asks a child and what it started to end, forces them to after a second, and returns when they have.
    pub struct KillProcess {
        /// The handle.
        pub process: u64,
    }

    /// Gives up a handle and closes its pipes. What still runs ends with the instance.
    pub struct CloseProcess {
        /// The handle.
        pub process: u64,
    }
}

methods! {
    "process/spawn": Spawn => Spawned;
    "process/write": WriteProcess => Empty;
    "process/read": ReadProcess => Received;
    "process/wait": WaitProcess => Waited;
    "process/kill": KillProcess => Empty;
    "process/close": CloseProcess => Empty;
}

impl Spawn {
    /// `program`, with no arguments and no pipes.
    pub fn new(program: impl Into<String>) -> Self {
        Self { program: program.into(), ..Self::default() }
    }

    /// Adds arguments.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets the folder.
    #[must_use]
    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = Some(dir.into());
        self
    }

    /// Adds a pipe that the child reads.
    #[must_use]
    pub fn input(mut self, descriptor: u32) -> Self {
        self.inputs.push(descriptor);
        self
    }

    /// Adds a pipe that the child writes. Read it, or the child stops once it is full.
    #[must_use]
    pub fn output(mut self, descriptor: u32) -> Self {
        self.outputs.push(descriptor);
        self
    }

    /// Lets the child outlive the instance and the host.
    #[must_use]
    pub fn detached(mut self) -> Self {
        self.detached = true;
        self
    }

    /// Starts the child. A missing program is an [`ErrorKind::NotFound`](crate::ErrorKind::NotFound).
    pub fn start(&self, host: &Host) -> Result<Child> {
        let Spawned { process, pid } = host.request(self)?;
        Ok(Child(Arc::new(Handle { host: host.unbound(), process, pid })))
    }

    /// Runs it to its end. It gives how that went, and the first megabyte of its standard output and error together.
    pub fn capture(self, host: &Host) -> Result<(Exit, String)> {
        const MAX_BYTES: usize = 1 << 20;
        let child = self.output(STDOUT).output(STDERR).start(host)?;
        let mut printed = Vec::new();
        loop {
            let (received, bytes) = child.read(host, &[STDOUT, STDERR], true, None)?;
            printed.extend(bytes.iter().take(MAX_BYTES - printed.len()));
            if bytes.is_empty() && (received.closed || received.exit.is_some()) {
                return Ok((child.wait(host)?, crate::text::decode_start(&printed).into_owned()));
            }
        }
    }
}

impl Exit {
    /// Whether the exit code is 0.
    pub fn success(self) -> bool {
        self.code == Some(0)
    }
}

impl Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code, self.signal) {
            (Some(code), _) => write!(formatter, "exit code {code}"),
            (None, Some(signal)) => write!(formatter, "signal {signal}"),
            (None, None) => formatter.write_str("an unknown status"),
        }
    }
}

struct Handle {
    host: Host,
    process: u64,
    pid: u32,
}

impl Drop for Handle {
    fn drop(&mut self) {
        let _ = self.host.request(&CloseProcess { process: self.process });
    }
}

/// A child process. Dropping the last clone closes its pipes, and does not kill it.
///
/// Methods that wait take the [`Host`] or [`Call`](crate::Call) whose cancellation ends the wait.
#[derive(Clone)]
pub struct Child(Arc<Handle>);

impl Child {
    /// The system's id for it.
    pub fn pid(&self) -> u32 {
        self.0.pid
    }

    /// One of its inputs, to write, or outputs, to read.
    pub fn pipe(&self, host: &Host, descriptor: u32) -> Pipe {
        Pipe { child: self.clone(), host: host.clone(), descriptor, unread: Cursor::default() }
    }

    /// Waits for output on any of `descriptors`, as [`ReadProcess`] describes.
    pub fn read(
        &self,
        host: &Host,
        descriptors: &[u32],
        until_exit: bool,
        limit: Option<Duration>,
    ) -> Result<(Received, Vec<u8>)> {
        let process = self.0.process;
        let timeout_ms = limit.map(milliseconds);
        host.exchange(&ReadProcess { process, descriptors: descriptors.into(), until_exit, timeout_ms }, &[])
    }

    /// Waits for it to exit.
    pub fn wait(&self, host: &Host) -> Result<Exit> {
        let waited = host.request(&WaitProcess { process: self.0.process, timeout_ms: None })?;
        waited.exit.ok_or_else(|| Error::other("the host stopped waiting for a child that still runs"))
    }

    /// As [`wait`](Self::wait), but gives `None` after `limit`.
    pub fn wait_for(&self, host: &Host, limit: Duration) -> Result<Option<Exit>> {
        Ok(host.request(&WaitProcess { process: self.0.process, timeout_ms: Some(milliseconds(limit)) })?.exit)
    }

    /// Ends it and what it started. This works in a cancelled call too.
    pub fn kill(&self) -> Result<()> {
        self.0.host.request(&KillProcess { process: self.0.process }).map(drop)
    }
}

/// Rounds up, so that a wait never ends before its limit.
fn milliseconds(time: Duration) -> u64 {
    time.as_micros().div_ceil(1000).try_into().unwrap_or(u64::MAX)
}

/// One pipe to or from a [`Child`].
pub struct Pipe {
    child: Child,
    host: Host,
    descriptor: u32,
    unread: Cursor<Vec<u8>>,
}

impl Pipe {
    /// Closes an input, so that the child sees its end.
    pub fn close(self) -> Result<()> {
        self.send(&[], true)
    }

    fn send(&self, bytes: &[u8], close: bool) -> Result<()> {
        let request = WriteProcess { process: self.child.0.process, descriptor: self.descriptor, close };
        self.host.exchange(&request, bytes).map(drop)
    }
}

impl BufRead for Pipe {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.fill_buf()?.is_empty() {
            let (_, bytes) = self.child.read(&self.host, &[self.descriptor], false, None).map_err(io::Error::other)?;
            self.unread = Cursor::new(bytes);
        }
        self.unread.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.unread.consume(count);
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.unread.read(buffer)
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(bytes, false).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
