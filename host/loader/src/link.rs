//! The two directions between the host and an instance, wherever that instance runs.

use std::sync::Arc;

use brant_base::Cancel;
use brant_os::process::Launcher;
use brant_sdk::ffi::{Packet, Put};
use brant_sdk::wire::{Method, Reply};
use brant_sdk::{Context, Error, Result};
use serde_json::value::RawValue;

use crate::under_way::CallUnderWay;

/// The way into one instance: the ABI's `call`, in this process or over a pipe.
pub trait Endpoint: Send + Sync {
    /// Blocks until the plugin returns, and gives its status.
    fn call(&self, method: &str, request: Packet<'_>, put: Put<'_>) -> i32;

    /// Starts a call that needs no thread to wait for it. If that cannot be done at once, `receiver` is given back.
    fn try_start(&self, _method: &str, _request: Packet<'_>, receiver: Box<dyn Receiver>) -> Option<Box<dyn Receiver>> {
        Some(receiver)
    }

    /// A call has ignored `cancel`. End it if that can be done.
    fn kill(&self) {}

    /// How often the instance has lost its memory, as its process has ended.
    fn deaths(&self) -> u64 {
        0
    }
}

/// Takes in what one call gives.
pub trait Receiver: Send {
    /// False if no more is wanted.
    fn put(&mut self, packet: Packet<'_>) -> bool;

    /// The call has returned.
    fn finish(self: Box<Self>, status: i32);
}

/// The way back: what an endpoint does with a plugin's call to the host.
pub type Callback = Arc<dyn Fn(&str, Packet<'_>, Put<'_>) -> i32 + Send + Sync>;

/// The host services of one instance. They are dropped when it closes, and with them its connections and children.
pub trait Services: Send + Sync {
    fn serve(&self, call: &ServiceCall<'_>) -> Result<Served>;

    /// What starts programs in the session's sandbox, if the instance itself must run there.
    fn sandbox(&self) -> Option<Launcher> {
        None
    }

    /// The method and address of the instance's latest HTTP request, if its status was no success. It is given once.
    fn take_failed_request(&self) -> Option<String> {
        None
    }
}

/// A plugin's request for a service.
pub struct ServiceCall<'a> {
    pub method: &'a str,
    pub params: &'a RawValue,
    pub blob: &'a [u8],
    /// Cancelled with the plugin's call, or with the instance if the request belongs to no call.
    pub cancel: &'a Cancel,
    /// The plugin's call that it belongs to, if any.
    pub during: Option<&'a CallUnderWay>,
}

/// A service's reply, ready for the sink.
pub struct Served {
    pub json: Vec<u8>,
    pub blob: Vec<u8>,
}

impl ServiceCall<'_> {
    /// The part of the method's name before the slash, which is what a manifest asks for.
    pub fn group(&self) -> &str {
        self.method.split('/').next().unwrap_or_default()
    }

    pub fn answer<M: Method>(&self, run: impl FnOnce(M) -> Result<M::Output>) -> Result<Served> {
        self.answer_with_blob(|params| Ok((run(params)?, Vec::new())))
    }

    pub fn answer_with_blob<M: Method>(&self, run: impl FnOnce(M) -> Result<(M::Output, Vec<u8>)>) -> Result<Served> {
        let params = serde_json::from_str(self.params.get()).map_err(Error::from);
        let (result, blob) = run(params.context(format_args!("malformed `{}` request", self.method))?)?;
        Ok(Served { json: serde_json::to_vec(&Reply::outcome(Ok(result)))?, blob })
    }
}
