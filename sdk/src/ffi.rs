//! Safe wrappers for both ends of the ABI. The host and the SDK use them; plugins do not need to.
#![allow(unsafe_code, reason = "this module is the ABI edge")]

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use brant_abi as abi;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::wire::Reply;
use crate::{Context, Error, ErrorKind, Result};

/// A message, borrowed.
#[derive(Clone, Copy)]
pub struct Packet<'a> {
    pub json: &'a [u8],
    pub blob: &'a [u8],
}

impl<'a> Packet<'a> {
    pub fn json(json: &'a [u8]) -> Self {
        Self { json, blob: &[] }
    }

    fn raw(self) -> abi::Message {
        abi::Message { json: abi::Bytes::new(self.json), blob: abi::Bytes::new(self.blob) }
    }

    /// # Safety
    /// The message's bytes must stay valid for `'a`.
    unsafe fn from_raw(message: abi::Message) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self { json: message.json.as_slice(), blob: message.blob.as_slice() } }
    }
}

/// A sink: takes a message, and says whether to go on.
pub type Put<'a> = &'a mut (dyn FnMut(Packet<'_>) -> bool + Send);

/// Lends `put` to foreign code as a sink for the length of `call`.
fn with_sink(mut put: Put<'_>, call: impl FnOnce(abi::Sink) -> i32) -> i32 {
    unsafe extern "C" fn trampoline(ctx: *mut c_void, message: abi::Message) -> i32 {
        // SAFETY: `ctx` is the `put` below. The ABI lets a sink be used only until its call returns, on one thread
        // at a time, and keeps a message's bytes valid while we run.
        let (put, packet) = unsafe { (&mut *ctx.cast::<Put<'_>>(), Packet::from_raw(message)) };
        i32::from(!catch_unwind(AssertUnwindSafe(|| put(packet))).unwrap_or(false))
    }
    call(abi::Sink { ctx: (&raw mut put).cast(), put: trampoline })
}

/// Hands an incoming call to `serve`. An error or a panic goes to the sink, and never unwinds into the caller.
///
/// # Safety
/// The arguments must be those of an ABI call that has not yet returned.
pub unsafe fn receive(
    method: abi::Bytes,
    message: abi::Message,
    sink: abi::Sink,
    serve: impl FnOnce(&str, Packet<'_>, Put<'_>) -> Result<i32>,
) -> i32 {
    struct Lent(abi::Sink);
    // SAFETY: the ABI lets a sink be used from any one thread at a time, which `&mut` ensures.
    unsafe impl Send for Lent {}
    impl Lent {
        fn put(&mut self, packet: Packet<'_>) -> bool {
            // SAFETY: the call that lent the sink has not returned, and the packet outlives this one.
            unsafe { (self.0.put)(self.0.ctx, packet.raw()) == 0 }
        }
    }
    // SAFETY: the caller's promise.
    let (method, packet) = unsafe { (String::from_utf8_lossy(method.as_slice()), Packet::from_raw(message)) };
    let mut sink = Lent(sink);
    let mut put = move |packet: Packet<'_>| sink.put(packet);
    match catch_unwind(AssertUnwindSafe(|| serve(&method, packet, &mut put))) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => fail(error, &mut put),
        Err(panic) => {
            let said = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
            fail(Error::other(format_args!("panicked in `{method}`: {}", said.unwrap_or("no message"))), &mut put)
        }
    }
}

/// Puts `error` into a sink, and gives the status that goes with it.
pub fn fail(error: Error, put: Put<'_>) -> i32 {
    let status = if error.kind == ErrorKind::Unsupported { abi::UNSUPPORTED } else { abi::FAILED };
    put(Packet::json(&serde_json::to_vec(&Reply::<()>::outcome(Err(error))).unwrap_or_default()));
    status
}

/// The host, as a plugin holds it.
#[derive(Clone, Copy)]
pub struct HostHandle(abi::Host);

// SAFETY: the ABI lets the host be called from any thread, also from several at once.
unsafe impl Send for HostHandle {}
// SAFETY: as above.
unsafe impl Sync for HostHandle {}

impl HostHandle {
    /// # Safety
    /// `host.call` must follow the ABI, and answer with an error rather than misbehave once its instance is closed.
    pub unsafe fn new(host: abi::Host) -> Self {
        Self(host)
    }

    /// A host that answers through `serve`, which is never dropped, so that no use of the handle can be too late.
    pub(crate) fn leak<F: Fn(&str, Packet<'_>, Put<'_>) -> Result<i32> + Send + Sync + 'static>(serve: F) -> Self {
        unsafe extern "C" fn call<F: Fn(&str, Packet<'_>, Put<'_>) -> Result<i32>>(
            ctx: *mut c_void,
            method: abi::Bytes,
            message: abi::Message,
            sink: abi::Sink,
        ) -> i32 {
            // SAFETY: `ctx` is the `F` leaked below, and the rest are the arguments of the ABI call that is running.
            unsafe { receive(method, message, sink, &*ctx.cast::<F>()) }
        }
        Self(abi::Host { ctx: Box::into_raw(Box::new(serve)).cast(), call: call::<F> })
    }

    pub fn call(self, method: &str, request: Packet<'_>, put: Put<'_>) -> i32 {
        // SAFETY: the promise made to `new`; the method, request and sink outlive the call.
        with_sink(put, |sink| unsafe {
            (self.0.call)(self.0.ctx, abi::Bytes::new(method.as_bytes()), request.raw(), sink)
        })
    }
}

/// A plugin's table, as a host holds it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Table(abi::Plugin);

impl Table {
    /// # Safety
    /// `plugin.call` must follow the ABI, and stay loaded for the life of the process.
    pub const unsafe fn new(plugin: abi::Plugin) -> Self {
        Self(plugin)
    }

    pub fn call(self, host: HostHandle, method: &str, request: Packet<'_>, put: Put<'_>) -> i32 {
        // SAFETY: the promise made to `new`; the method, request and sink outlive the call.
        with_sink(put, |sink| unsafe { (self.0.call)(host.0, abi::Bytes::new(method.as_bytes()), request.raw(), sink) })
    }
}

/// Gathers what a callee puts into a sink.
#[derive(Default)]
pub struct Outcome(Option<Result<(Box<RawValue>, Vec<u8>)>>);

impl Outcome {
    /// Keeps a result or an error, and gives back an event. The first error stands.
    pub fn take_in<'a>(&mut self, packet: Packet<'a>) -> Option<&'a RawValue> {
        let outcome = match serde_json::from_slice::<Reply<&RawValue>>(packet.json) {
            Ok(Reply { error: Some(error), .. }) => Err(error),
            Ok(Reply { result: Some(result), .. }) => Ok((result.to_owned(), packet.blob.to_vec())),
            Ok(Reply { event, .. }) => return event,
            Err(error) => Err(Error::other(format_args!("a reply is not valid JSON: {error}"))),
        };
        if !self.failed() {
            self.0 = Some(outcome);
        }
        None
    }

    pub fn failed(&self) -> bool {
        matches!(self.0, Some(Err(_)))
    }

    /// The result and its blob, given the status that the call returned.
    pub fn finish<T: DeserializeOwned>(self, method: &str, status: i32) -> Result<(T, Vec<u8>)> {
        let (result, blob) = match (self.0.transpose()?, status) {
            (result, abi::OK) => result.unzip(),
            (_, abi::UNSUPPORTED) => return Err(Error::unsupported(method)),
            _ => return Err(Error::other(format_args!("`{method}` failed with status {status} and gave no reason"))),
        };
        let result = serde_json::from_str(result.as_deref().map_or("{}", RawValue::get));
        Ok((result.context(format_args!("the result of `{method}` is malformed"))?, blob.unwrap_or_default()))
    }
}
