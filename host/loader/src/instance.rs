//! Calls into one open instance: numbering, cancelling, time-outs and limits.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_sdk::ffi::{self, Outcome, Packet, abi};
use brant_sdk::mcp::CallTool;
use brant_sdk::service::Progress;
use brant_sdk::wire::{self, Close, Empty, Method, Open, Request};
use brant_sdk::{Error, ErrorKind, Result};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use crate::link::Receiver;
use crate::{CallUnderWay, Callback, Endpoint, Served, ServiceCall, Services, handover};

/// Limit: what a plugin sends in one call, events and result together, in bytes. Past it: the call fails.
const MAX_CALL_BYTES: usize = 256 << 20;
/// How long a call that should be quick may stay silent.
const QUICK: Duration = Duration::from_secs(30);
/// How long a cancelled call has to return before it is abandoned or killed.
const GRACE: Duration = Duration::from_secs(2);
/// Services that wait for a person, a model or a server: time spent in them is not the plugin's silence.
const PATIENT_SERVICES: [&str; 7] = ["user", "sign_in", "gate", "model", "agent", "sessions", "extensions"];

/// A sign of life from a running call.
pub enum Signal {
    Event(Box<RawValue>),
    Progress(Progress),
}

enum Update {
    Signal(Signal),
    /// The silence timer starts again.
    Alive,
    Done(Outcome, i32),
}

/// Gathers one call's result, and passes on its events.
struct Collector {
    plugin: String,
    outcome: Outcome,
    bytes: usize,
    updates: mpsc::Sender<Update>,
}

/// A call under way, as its service requests see it.
struct Running {
    cancel: Cancel,
    updates: mpsc::Sender<Update>,
    in_patient_service: AtomicU32,
    under_way: CallUnderWay,
}

/// Serves the requests that a plugin makes of the host.
struct ServiceDispatcher {
    services: Arc<dyn Services>,
    running: Mutex<HashMap<u64, Arc<Running>>>,
    closed: Cancel,
}

/// One provider, extension, guard, middleware or command, opened for one session. Dropping it closes it.
pub struct Instance {
    plugin: String,
    number: u64,
    endpoint: Arc<dyn Endpoint>,
    dispatcher: Arc<ServiceDispatcher>,
    /// Whether most calls are over in microseconds, and are followed at once by others of their kind.
    pub has_short_calls: bool,
}

impl Instance {
    /// Opens an instance of the plugin called `plugin`, which `connect` reaches.
    pub fn open(
        plugin: &str,
        connect: impl FnOnce(Callback) -> Result<Arc<dyn Endpoint>>,
        open: &Open,
        services: Arc<dyn Services>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let dispatcher = Arc::new(ServiceDispatcher { services, running: Mutex::default(), closed: Cancel::new() });
        // Weak, so that an abandoned call cannot keep the instance's children alive.
        let weak = Arc::downgrade(&dispatcher);
        let endpoint = connect(Arc::new(move |method, request, put| {
            let dispatcher = weak.upgrade().ok_or_else(Error::cancelled);
            match dispatcher.and_then(|dispatcher| dispatcher.serve(method, request)) {
                Ok(Served { json, blob }) => {
                    put(Packet { json: &json, blob: &blob });
                    abi::OK
                }
                Err(error) => ffi::fail(error, put),
            }
        }))?;
        let instance =
            Self { plugin: plugin.into(), number: next_number(), endpoint, dispatcher, has_short_calls: false };
        instance.call(open, cancel)?;
        Ok(instance)
    }

    /// How often it has lost its memory in a crash. It is opened again for the next call.
    pub fn deaths(&self) -> u64 {
        self.endpoint.deaths()
    }

    /// See [`Services::take_failed_request`].
    pub fn take_failed_request(&self) -> Option<String> {
        self.dispatcher.services.take_failed_request()
    }

    /// Calls a method that should be quick.
    pub fn call<M: Method>(&self, params: &M, cancel: &Cancel) -> Result<M::Output> {
        self.watch::<M>(params, QUICK, cancel, &mut |_| {})
    }

    /// Calls a method on this very thread, for as long as it takes, as a command must be.
    pub fn call_here<M: Method>(&self, params: &M) -> Result<M::Output> {
        let request = serde_json::to_vec(&Request { instance: self.number, call: next_number(), params })?;
        let mut outcome = Outcome::default();
        let status = self.endpoint.call(M::NAME, Packet::json(&request), &mut |packet| {
            outcome.take_in(packet);
            true
        });
        Ok(outcome.finish(M::NAME, status)?.0)
    }

    /// Calls the method `M`, passing on its signals, and gives up after `silence` without one.
    /// `params` is anything that serialises as `M` does.
    pub fn watch<M: Method>(
        &self,
        params: &impl Serialize,
        silence: Duration,
        cancel: &Cancel,
        on_signal: &mut dyn FnMut(Signal),
    ) -> Result<M::Output> {
        self.watch_json::<M>(&[&serde_json::to_string(params)?], silence, cancel, on_signal)
    }

    /// The same for parameters that are JSON already, in pieces.
    pub fn watch_json<M: Method>(
        &self,
        params: &[&str],
        silence: Duration,
        cancel: &Cancel,
        on_signal: &mut dyn FnMut(Signal),
    ) -> Result<M::Output> {
        let call = next_number();
        let head = format!(r#"{{"instance":{},"call":{call},"params":"#, self.number);
        let request = [&[head.as_str()], params, &["}"]].concat().concat().into_bytes();
        let (outcome, status) = self.run(M::NAME, call, request, silence, cancel, on_signal)?;
        Ok(outcome.finish(M::NAME, status)?.0)
    }

    fn run(
        &self,
        method: &'static str,
        call: u64,
        request: Vec<u8>,
        silence: Duration,
        cancel: &Cancel,
        on_signal: &mut dyn FnMut(Signal),
    ) -> Result<(Outcome, i32)> {
        cancel.check()?;
        let (updates, mut inbox) = mpsc::channel(64);
        let running = Arc::new(Running {
            cancel: cancel.child(),
            updates,
            in_patient_service: AtomicU32::new(0),
            under_way: CallUnderWay::new(method),
        });
        lock(&self.dispatcher.running).insert(call, running.clone());
        self.spawn(method, request, running.updates.clone());
        let mut ended = loop {
            let Ok(update) = self.next_update(&mut inbox, silence, cancel) else { break Err(Error::cancelled()) };
            match update {
                Some(Update::Done(outcome, status)) => break Ok((outcome, status)),
                Some(Update::Signal(signal)) => on_signal(signal),
                Some(Update::Alive) => {}
                None if running.in_patient_service.load(Ordering::Relaxed) > 0 => {}
                None if running.under_way.waits_for_user() => {}
                None => {
                    let seconds = silence.as_secs_f64();
                    break Err(Error::transient(format_args!("{} made no progress for {seconds} s", self.plugin)));
                }
            }
        };
        if ended.is_err() {
            running.cancel.cancel();
            let last_words = self.stop(call, &mut inbox);
            // An interrupted tool can still say what it has done, and that is often why the user stopped it.
            if let Some(outcome) = last_words.filter(|_| method == CallTool::NAME && cancel.is_cancelled()) {
                ended = Ok((outcome, abi::OK));
            }
        }
        lock(&self.dispatcher.running).remove(&call);
        ended
    }

    /// None after `silence`.
    fn next_update(
        &self,
        inbox: &mut mpsc::Receiver<Update>,
        silence: Duration,
        cancel: &Cancel,
    ) -> Result<Option<Update>> {
        if self.has_short_calls
            && !cancel.is_cancelled()
            && let Some(update) = handover::await_answer(|| inbox.try_recv().ok())
        {
            return Ok(Some(update));
        }
        Ok(cancel.wait_for(silence, inbox.recv())?.flatten())
    }

    /// Starts the call, on a pooled thread if it needs one. The runtime is never shut down, so nothing waits for a stuck
    /// plugin.
    fn spawn(&self, method: &'static str, request: Vec<u8>, updates: mpsc::Sender<Update>) {
        let mut receiver: Box<dyn Receiver> =
            Box::new(Collector { plugin: self.plugin.clone(), outcome: Outcome::default(), bytes: 0, updates });
        if self.has_short_calls {
            let Some(given_back) = self.endpoint.try_start(method, Packet::json(&request), receiver) else { return };
            receiver = given_back;
        }
        let endpoint = self.endpoint.clone();
        let work = move || {
            let status = endpoint.call(method, Packet::json(&request), &mut |packet| receiver.put(packet));
            drop(request);
            receiver.finish(status);
        };
        if self.has_short_calls {
            handover::run(Box::new(work));
        } else {
            brant_base::cancel::runtime().spawn_blocking(work);
        }
    }

    /// Tells the plugin to end `call`, and waits a moment for it to. It gives the outcome, if the call still succeeds.
    fn stop(&self, call: u64, inbox: &mut mpsc::Receiver<Update>) -> Option<Outcome> {
        let request = Request { instance: self.number, call: next_number(), params: wire::Cancel { call } };
        self.spawn(wire::Cancel::NAME, serde_json::to_vec(&request).unwrap_or_default(), mpsc::channel(1).0);
        let returned = async {
            loop {
                if let Update::Done(outcome, status) = inbox.recv().await? {
                    return (status == abi::OK).then_some(outcome);
                }
            }
        };
        let Ok(Some(outcome)) = Cancel::new().wait_for(GRACE, returned) else {
            self.endpoint.kill();
            return None;
        };
        outcome
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.dispatcher.closed.cancel();
        let _ = self.watch::<Close>(&Close {}, GRACE, &Cancel::new(), &mut |_| {});
    }
}

impl Receiver for Collector {
    fn put(&mut self, packet: Packet<'_>) -> bool {
        // Each message counts for something, so that a flood of empty ones ends too.
        self.bytes = self.bytes.saturating_add(packet.json.len().max(64) + packet.blob.len());
        if self.bytes > MAX_CALL_BYTES {
            let error = Error::other(format_args!("{} sent over {} MB", self.plugin, MAX_CALL_BYTES >> 20));
            ffi::fail(error, &mut |packet| self.outcome.take_in(packet).is_none());
            return false;
        }
        match self.outcome.take_in(packet) {
            Some(event) => self.updates.blocking_send(Update::Signal(Signal::Event(event.to_owned()))).is_ok(),
            None => !self.outcome.failed(),
        }
    }

    fn finish(self: Box<Self>, status: i32) {
        let _ = self.updates.blocking_send(Update::Done(self.outcome, status));
    }
}

impl ServiceDispatcher {
    fn serve(&self, method: &str, request: Packet<'_>) -> Result<Served> {
        let Request::<&RawValue> { call, params, .. } = serde_json::from_slice(request.json)?;
        let running = lock(&self.running).get(&call).cloned();
        let cancel = running.as_ref().map_or(&self.closed, |running| &running.cancel);
        let during = running.as_ref().map(|running| &running.under_way);
        let service = ServiceCall { method, params, blob: request.blob, cancel, during };
        match &running {
            Some(running) if method == Progress::NAME => service.answer(|progress: Progress| {
                let _ = cancel.wait(running.updates.send(Update::Signal(Signal::Progress(progress))))?;
                Ok(Empty {})
            }),
            Some(running) if PATIENT_SERVICES.contains(&service.group()) => {
                running.in_patient_service.fetch_add(1, Ordering::Relaxed);
                let served = self.services.serve(&service);
                let _ = running.updates.try_send(Update::Alive);
                running.in_patient_service.fetch_sub(1, Ordering::Relaxed);
                served
            }
            _ => self.services.serve(&service),
        }
    }
}

/// Treats "unsupported" as the default result: a plugin need not answer the methods that it has no use for.
pub fn optional<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(error) if error.kind == ErrorKind::Unsupported => Ok(T::default()),
        other => other,
    }
}

/// Numbers instances and calls from 1, as 0 means none.
fn next_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
