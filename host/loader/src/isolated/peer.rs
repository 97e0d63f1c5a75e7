//! One end of the pipes between the host and an isolated plugin. Each end both makes calls and serves them.

use std::collections::HashMap;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, mpsc};

use brant_base::sync::lock;
use brant_sdk::ffi::{Packet, Put};

use crate::Callback;

/// The calls that one end serves at once.
const MAX_CALLS: usize = 128;
const BUFFER: usize = 64 << 10;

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

pub struct Peer {
    reader: Mutex<BufReader<Box<dyn Read + Send>>>,
    writer: Mutex<BufWriter<Box<dyn Write + Send>>>,
    max_frame_bytes: u64,
    next_call: AtomicU32,
    /// Our calls that wait for frames; none once the link has ended.
    waiting: Mutex<Option<HashMap<u32, mpsc::SyncSender<Frame>>>>,
    /// Their calls that we are serving, each with whether it was told to stop.
    serving: Mutex<HashMap<u32, Arc<AtomicBool>>>,
    /// The threads that read, or wait their turn to.
    listeners: AtomicU32,
    serve: Callback,
    on_end: Box<dyn Fn(End) + Send + Sync>,
}

impl Peer {
    /// `on_end` runs once, before the calls under way fail. Frames are taken in once a thread runs `listen`.
    pub fn new(
        reader: impl Read + Send + 'static,
        writer: impl Write + Send + 'static,
        max_frame_bytes: u64,
        serve: Callback,
        on_end: impl Fn(End) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            reader: Mutex::new(BufReader::with_capacity(BUFFER, Box::new(reader))),
            writer: Mutex::new(BufWriter::with_capacity(BUFFER, Box::new(writer))),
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
        lock(&self.waiting).as_mut()?.insert(call, sender);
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
        let _ = caller.ok_or(End::Fault("answered a call that was not made"))?.send(frame);
        Ok(None)
    }

    /// A write fails only when the other end has gone, which the reader finds out too.
    fn send(&self, kind: Kind, call: u32, status: i32, method: &str, packet: Packet<'_>) {
        let parts = [method.as_bytes(), packet.json, packet.blob];
        let lengths = parts.map(|part| u32::try_from(part.len()).unwrap_or(u32::MAX));
        let header = [kind as u32, call, status.cast_unsigned(), lengths[0], lengths[1], lengths[2]];
        let mut writer = lock(&self.writer);
        let _ = writer.write_all(header.map(u32::to_le_bytes).as_flattened());
        let _ = parts.iter().try_for_each(|part| writer.write_all(part));
        // A result is of no use until its call returns, so the two share one write and one wake-up.
        if !(matches!(kind, Kind::Put) && packet.json.starts_with(b"{\"result\"")) {
            let _ = writer.flush();
        }
    }

    fn end(&self, end: End) {
        let waiting = lock(&self.waiting).take();
        if waiting.is_some() {
            (self.on_end)(end);
        }
        for stopped in lock(&self.serving).values() {
            stopped.store(true, SeqCst);
        }
    }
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
