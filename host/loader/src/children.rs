//! The `process` service: one plugin instance's children.

use std::collections::{BTreeMap, HashMap};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;
use std::{io, mem};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_os::process::{Child, Launcher, Reader, Writer, is_hangup, kill_all, read_now};
use brant_sdk::process::{
    CloseProcess, KillProcess, ReadProcess, Received, Spawn, Spawned, WaitProcess, Waited, WriteProcess,
};
use brant_sdk::wire::{Empty, Method};
use brant_sdk::{Context, Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{Served, ServiceCall};

/// The most that one read gives.
const CHUNK: usize = 256 << 10;

/// The children of one instance. Dropping it ends those that are not detached.
pub struct Children {
    launcher: Launcher,
    next: AtomicU64,
    open: Mutex<HashMap<u64, Arc<Handle>>>,
    /// Children whose handle was closed while they, or what they started, still ran.
    lingering: Mutex<Vec<Arc<Child>>>,
}

/// A pipe is `None` once it is closed.
struct Handle {
    inputs: BTreeMap<u32, tokio::sync::Mutex<Option<Writer>>>,
    outputs: BTreeMap<u32, Mutex<Option<Reader>>>,
    child: Arc<Child>,
}

impl Children {
    pub fn new(launcher: Launcher) -> Self {
        Self { launcher, next: AtomicU64::new(1), open: Mutex::default(), lingering: Mutex::default() }
    }

    /// Answers a request of the group `process`.
    pub fn serve(&self, call: &ServiceCall<'_>) -> Result<Served> {
        let cancel = call.cancel;
        match call.method {
            Spawn::NAME => call.answer(|spawn: Spawn| cancel.check().and_then(|()| self.spawn(&spawn))),
            WriteProcess::NAME => {
                call.answer(|write: WriteProcess| self.find(write.process)?.write(&write, call.blob, cancel))
            }
            ReadProcess::NAME => {
                call.answer_with_blob(|read: ReadProcess| self.find(read.process)?.read(&read, cancel))
            }
            WaitProcess::NAME => call.answer(|WaitProcess { process, timeout_ms }| {
                Ok(Waited { exit: cancel.wait_for(limit(timeout_ms), self.find(process)?.child.wait())? })
            }),
            KillProcess::NAME => call.answer(|KillProcess { process }| {
                self.find(process)?.child.kill();
                Ok(Empty {})
            }),
            CloseProcess::NAME => call.answer(|CloseProcess { process }| Ok(self.close(process))),
            unknown => Err(Error::unsupported(unknown)),
        }
    }

    fn spawn(&self, spawn: &Spawn) -> Result<Spawned> {
        let mut child = self.launcher.spawn(spawn)?;
        let spawned = Spawned { process: self.next.fetch_add(1, Ordering::Relaxed), pid: child.pid() };
        let inputs = mem::take(&mut child.inputs).into_iter().map(|(key, pipe)| (key, Some(pipe).into())).collect();
        let outputs = mem::take(&mut child.outputs).into_iter().map(|(key, pipe)| (key, Some(pipe).into())).collect();
        lock(&self.open).insert(spawned.process, Arc::new(Handle { inputs, outputs, child: Arc::new(child) }));
        Ok(spawned)
    }

    fn find(&self, process: u64) -> Result<Arc<Handle>> {
        let found = lock(&self.open).get(&process).cloned();
        found.ok_or_else(|| Error::invalid(format_args!("process handle {process} is not open")))
    }

    fn close(&self, process: u64) -> Empty {
        let closed = lock(&self.open).remove(&process);
        let mut lingering = lock(&self.lingering);
        lingering.extend(closed.map(|handle| handle.child.clone()));
        lingering.retain(|child| !child.detached && !child.is_over());
        Empty {}
    }
}

impl Drop for Children {
    fn drop(&mut self) {
        let open = lock(&self.open);
        let lingering = lock(&self.lingering);
        let all = open.values().map(|handle| &handle.child).chain(lingering.iter());
        kill_all(&all.map(Arc::as_ref).filter(|child| !child.detached).collect::<Vec<_>>());
    }
}

impl Handle {
    fn write(&self, request: &WriteProcess, bytes: &[u8], cancel: &Cancel) -> Result<Empty> {
        let input = pipe(&self.inputs, request.descriptor, "input")?;
        let written = cancel.wait(async {
            let mut input = input.lock().await;
            let writer = input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
            writer.write_all(bytes).await?;
            writer.flush().await?;
            input.take_if(|_| request.close);
            io::Result::Ok(Empty {})
        });
        written?.context("cannot write to the child")
    }

    fn read(&self, request: &ReadProcess, cancel: &Cancel) -> Result<(Received, Vec<u8>)> {
        cancel.check()?;
        let outputs = request.descriptors.iter().map(|&key| Ok((key, pipe(&self.outputs, key, "output")?)));
        let mut reading = Reading { outputs: outputs.collect::<Result<_>>()?, bytes: Vec::with_capacity(CHUNK) };
        // The exit is noted before each look at the pipes, so that an empty look means that nothing is left.
        let mut exit = self.child.exit();
        let mut found = reading.look(read_now)?;
        if found.is_none() {
            let mut exited = pin!(self.child.wait());
            let event = poll_fn(|context| {
                let found = reading.look(|reader, bytes| pin!(reader.read_buf(bytes)).poll(context));
                let over = if request.until_exit { exited.as_mut().poll(context).is_ready() } else { reading.closed() };
                if over || !matches!(found, Ok(None)) { Poll::Ready(found) } else { Poll::Pending }
            });
            if request.timeout_ms != Some(0) {
                found = cancel.wait_for(limit(request.timeout_ms), event)?.transpose()?.flatten();
            }
        }
        if found.is_none() {
            exit = self.child.exit();
            found = reading.look(read_now)?;
        }
        Ok((Received { descriptor: found.unwrap_or_default(), closed: reading.closed(), exit }, reading.bytes))
    }
}

/// A read from whichever of several pipes has something.
struct Reading<'a> {
    outputs: Vec<(u32, &'a Mutex<Option<Reader>>)>,
    bytes: Vec<u8>,
}

impl Reading<'_> {
    /// Tries `read` on each open pipe, and gives the descriptor of the first that had bytes.
    fn look(
        &mut self,
        mut read: impl FnMut(&mut Reader, &mut Vec<u8>) -> Poll<io::Result<usize>>,
    ) -> Result<Option<u32>> {
        for (descriptor, output) in &self.outputs {
            let mut output = lock(output);
            let Some(reader) = output.as_mut() else { continue };
            match read(reader, &mut self.bytes) {
                Poll::Ready(Ok(0)) => *output = None,
                Poll::Ready(Ok(_)) => return Ok(Some(*descriptor)),
                Poll::Ready(Err(error)) if is_hangup(&error) => *output = None,
                Poll::Ready(Err(error)) => return Err(error.into()),
                Poll::Pending => {}
            }
        }
        Ok(None)
    }

    fn closed(&self) -> bool {
        self.outputs.iter().all(|(_, output)| lock(output).is_none())
    }
}

fn pipe<'a, T>(pipes: &'a BTreeMap<u32, T>, descriptor: u32, kind: &str) -> Result<&'a T> {
    pipes.get(&descriptor).ok_or_else(|| Error::invalid(format_args!("the child has no {kind} {descriptor}")))
}

fn limit(timeout_ms: Option<u64>) -> Duration {
    timeout_ms.map_or(Duration::MAX, Duration::from_millis)
}
