//! One end of the pipes between the host and an isolated plugin. Each end both makes calls and serves them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, mpsc};

use brant_base::sync::lock;
use brant_sdk::Error;
use brant_sdk::ffi::{self, Packet, Put, abi};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::Callback;
use crate::link::Receiver;

/// Limit: requests that an isolated plugin has open. Past it: the plugin is restarted.
const MAX_CALLS: usize = 128;
const BUFFER: usize = 64 << 10;
/// Linux reports room in a socket once three quarters of its 200 KB are free, so this much never blocks.
const SMALL_REQUEST: usize = 16 << 10;

/// What a frame says about the call that it names.
#[derive(Clone, Copy)]
enum Kind {
    Call,
    /// A message for the caller's sink.
    Put,
    /// The caller's sink wants no more.
    Stop,
    Return,
}

/// On the wire: the kind, the call, the status and the lengths of method, JSON and blob, each as a 32-bit word,
/// then those three. Both ends are one program, so the format is not part of the ABI.
struct Frame {
    kind: Kind,
    call: u32,
    status: i32,
    method: Vec<u8>,
    json: Vec<u8>,
    blob: Vec<u8>,
}

/// Why the link ended.
pub enum End {
    Closed,
    /// The other end did what the words say.
    Fault(&'static str),
}

/// Who waits for the frames of one of our calls.
#[derive(Clone)]
enum Caller {
    Thread(mpsc::SyncSender<Frame>),
    /// The thread that reads hands them over itself.
    Receiver(Arc<Mutex<Option<Box<dyn Receiver>>>>),
}

pub struct Peer {
    reader: Mutex<BufReader<Box<dyn Read + Send>>>,
    writer: Mutex<BufWriter<File>>,
    max_frame_bytes: u64,
    next_call: AtomicU32,
    /// Our calls that wait for frames; none once the link has ended.
    waiting: Mutex<Option<HashMap<u32, Caller>>>,
    /// Their calls that we are serving, each with whether it was told to stop.
    serving: Mutex<HashMap<u32, Arc<AtomicBool>>>,
    /// The threads that read, or wait their turn to.
    listeners: AtomicU32,
    serve: Callback,
    on_end: Box<dyn Fn(End) -> Error + Send + Sync>,
}

impl Peer {
    /// `on_end` runs once, and gives the error for the calls under way. Frames are taken in once a thread runs `listen`.
    pub fn new(
        reader: impl Read + Send + 'static,
        writer: impl Into<OwnedFd>,
        max_frame_bytes: u64,
        serve: Callback,
        on_end: impl Fn(End) -> Error + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            reader: Mutex::new(BufReader::with_capacity(BUFFER, Box::new(reader))),
            writer: Mutex::new(BufWriter::with_capacity(BUFFER, File::from(writer.into()))),
            max_frame_bytes,
            next_call: AtomicU32::new(0),
            waiting: Mutex::new(Some(HashMap::new())),
            serving: Mutex::default(),
            listeners: AtomicU32::new(0),
            serve,
            on_end: Box::new(on_end),
        })
    }

    /// Calls the other end, and gives its status; none if the link ended first.
    pub fn call(&self, method: &str, request: Packet<'_>, put: Put<'_>) -> Option<i32> {
        let call = self.next_call.fetch_add(1, SeqCst);
        // Bounded, so that a flood waits in the pipe and not in our memory.
        let (sender, frames) = mpsc::sync_channel(2);
        lock(&self.waiting).as_mut()?.insert(call, Caller::Thread(sender));
        self.send(Kind::Call, call, 0, method, request);
        let mut wants_more = true;
        loop {
            let frame = frames.recv().ok()?;
            if let Kind::Return = frame.kind {
                return Some(frame.status);
            }
            if wants_more && !put(Packet { json: &frame.json, blob: &frame.blob }) {
                wants_more = false;
                self.send(Kind::Stop, call, 0, "", Packet::json(&[]));
            }
        }
    }

    /// Starts a call whose frames go to `receiver`, which is given back if sending might block.
    pub fn try_start(
        &self,
        method: &str,
        request: Packet<'_>,
        receiver: Box<dyn Receiver>,
    ) -> Option<Box<dyn Receiver>> {
        let Ok(mut writer) = self.writer.try_lock() else { return Some(receiver) };
        if writer.buffer().len() + request.json.len() + request.blob.len() > SMALL_REQUEST
            || !has_room(writer.get_ref())
        {
            return Some(receiver);
        }
        let call = self.next_call.fetch_add(1, SeqCst);
        match lock(&self.waiting).as_mut() {
            Some(waiting) => waiting.insert(call, Caller::Receiver(Arc::new(Mutex::new(Some(receiver))))),
            None => return Some(receiver),
        };
        write_frame(&mut writer, Kind::Call, call, 0, method, request);
        None
    }

    /// Starts another thread that takes in frames until the link ends.
    pub fn listen(self: &Arc<Self>) -> io::Result<()> {
        let peer = self.clone();
        self.listeners.fetch_add(1, SeqCst);
        std::thread::Builder::new().spawn(move || peer.take_turns()).map(drop)
    }

    /// The thread that reads a call also serves it, while another takes over the reading. That saves each call
    /// a switch of threads.
    fn take_turns(self: Arc<Self>) {
        while let Some((frame, stopped)) = self.next_request() {
            if self.listeners.fetch_sub(1, SeqCst) == 1 && self.listen().is_err() {
                return self.end(End::Fault("needed more threads than the system gives"));
            }
            let request = Packet { json: &frame.json, blob: &frame.blob };
            let status = (self.serve)(&String::from_utf8_lossy(&frame.method), request, &mut |packet| {
                self.send(Kind::Put, frame.call, 0, "", packet);
                !stopped.load(SeqCst)
            });
            lock(&self.serving).remove(&frame.call);
            self.listeners.fetch_add(1, SeqCst);
            self.send(Kind::Return, frame.call, status, "", Packet::json(&[]));
        }
    }

    /// Passes replies on to our own calls, until a call of theirs comes or the link ends.
    fn next_request(&self) -> Option<(Frame, Arc<AtomicBool>)> {
        let mut reader = lock(&self.reader);
        while lock(&self.waiting).is_some() {
            match Frame::read(&mut *reader, self.max_frame_bytes).and_then(|frame| self.route(frame)) {
                Ok(None) => {}
                Ok(request) => return request,
                Err(end) => self.end(end),
            }
        }
        None
    }

    fn route(&self, frame: Frame) -> Result<Option<(Frame, Arc<AtomicBool>)>, End> {
        let caller = match frame.kind {
            Kind::Call => {
                let mut serving = lock(&self.serving);
                let stopped = Arc::<AtomicBool>::default();
                if serving.insert(frame.call, stopped.clone()).is_some() || serving.len() > MAX_CALLS {
                    return Err(End::Fault("had too many requests open at once"));
                }
                return Ok(Some((frame, stopped)));
            }
            Kind::Stop => {
                lock(&self.serving).get(&frame.call).inspect(|stopped| stopped.store(true, SeqCst));
                return Ok(None);
            }
            Kind::Put => lock(&self.waiting).as_ref().and_then(|waiting| waiting.get(&frame.call).cloned()),
            Kind::Return => lock(&self.waiting).as_mut().and_then(|waiting| waiting.remove(&frame.call)),
        };
        match caller.ok_or(End::Fault("answered a call that was not made"))? {
            Caller::Thread(sender) => drop(sender.send(frame)),
            Caller::Receiver(receiver) => self.hand_over(&frame, &mut lock(&receiver)),
        }
        Ok(None)
    }

    /// A receiver that wants no more is finished at once, and the rest of its call's frames are dropped.
    fn hand_over(&self, frame: &Frame, slot: &mut Option<Box<dyn Receiver>>) {
        let Some(mut receiver) = slot.take() else { return };
        if let Kind::Return = frame.kind {
            receiver.finish(frame.status);
        } else if receiver.put(Packet { json: &frame.json, blob: &frame.blob }) {
            *slot = Some(receiver);
        } else {
            receiver.finish(abi::FAILED);
            self.send(Kind::Stop, frame.call, 0, "", Packet::json(&[]));
        }
    }

    fn send(&self, kind: Kind, call: u32, status: i32, method: &str, packet: Packet<'_>) {
        write_frame(&mut lock(&self.writer), kind, call, status, method, packet);
    }

    fn end(&self, end: End) {
        let waiting = lock(&self.waiting).take();
        if let Some(waiting) = waiting {
            let error = (self.on_end)(end);
            for caller in waiting.into_values() {
                if let Caller::Receiver(receiver) = caller
                    && let Some(mut receiver) = lock(&receiver).take()
                {
                    let status = ffi::fail(error.clone(), &mut |packet| receiver.put(packet));
                    receiver.finish(status);
                }
            }
        }
        for stopped in lock(&self.serving).values() {
            stopped.store(true, SeqCst);
        }
    }
}

/// A write fails only when the other end has gone, which the reader finds out too.
fn write_frame(writer: &mut BufWriter<File>, kind: Kind, call: u32, status: i32, method: &str, packet: Packet<'_>) {
    let parts = [method.as_bytes(), packet.json, packet.blob];
    let lengths = parts.map(|part| u32::try_from(part.len()).unwrap_or(u32::MAX));
    let header = [kind as u32, call, status.cast_unsigned(), lengths[0], lengths[1], lengths[2]];
    let _ = writer.write_all(header.map(u32::to_le_bytes).as_flattened());
    let _ = parts.iter().try_for_each(|part| writer.write_all(part));
    // A result is of no use until its call returns, so the two share one write and one wake-up.
    if !(matches!(kind, Kind::Put) && packet.json.starts_with(b"{\"result\"")) {
        let _ = writer.flush();
    }
}

fn has_room(socket: &File) -> bool {
    let mut watched = [PollFd::new(socket, PollFlags::OUT)];
    poll(&mut watched, Some(&Timespec::default())).is_ok() && watched[0].revents() == PollFlags::OUT
}

impl Frame {
    fn read(reader: &mut impl Read, max_bytes: u64) -> Result<Self, End> {
        let mut header = [[0; 4]; 6];
        reader.read_exact(header.as_flattened_mut()).map_err(|_| End::Closed)?;
        let [kind, call, status, method, json, blob] = header.map(u32::from_le_bytes);
        let kinds = [Kind::Call, Kind::Put, Kind::Stop, Kind::Return];
        let kind = *kinds.get(kind as usize).ok_or(End::Fault("wrote junk to its link with the host"))?;
        if [method, json, blob].map(u64::from).iter().sum::<u64>() > max_bytes {
            return Err(End::Fault("sent a message that is too large"));
        }
        let mut part = |length: u32| {
            let mut bytes = vec![0; length as usize];
            reader.read_exact(&mut bytes).map(|()| bytes).map_err(|_| End::Closed)
        };
        Ok(Self {
            kind,
            call,
            status: status.cast_signed(),
            method: part(method)?,
            json: part(json)?,
            blob: part(blob)?,
        })
    }
}
