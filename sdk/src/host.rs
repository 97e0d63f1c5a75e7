//! A plugin's way back into the host.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::ffi::{HostHandle, Outcome, Packet};
use crate::wire::{Method, Request};
use crate::{Error, Result};

/// The host's services. Clone it freely: it works on any thread until the instance is closed.
#[derive(Clone)]
pub struct Host {
    pub(crate) handle: HostHandle,
    pub(crate) instance: u64,
    pub(crate) call: u64,
}

impl Host {
    /// Calls a service, and waits for its result.
    pub fn request<M: Method>(&self, params: &M) -> Result<M::Output> {
        Ok(self.exchange(params, &[])?.0)
    }

    /// Calls a service with raw bytes beside the parameters, and gives the raw bytes beside its result.
    pub fn exchange<M: Method>(&self, params: &M, blob: &[u8]) -> Result<(M::Output, Vec<u8>)> {
        let json = serde_json::to_vec(&Request { instance: self.instance, call: self.call, params })?;
        let mut outcome = Outcome::default();
        let status = self.handle.call(M::NAME, Packet { json: &json, blob }, &mut |reply| {
            outcome.take_in(reply);
            true
        });
        outcome.finish(M::NAME, status)
    }

    /// A handle that belongs to no call, and so is not cancelled with one. Use it for work that outlives a call.
    #[must_use]
    pub fn unbound(&self) -> Self {
        Self { call: 0, ..self.clone() }
    }
}

/// One call from the host. It is also a [`Host`] whose services return at once when the call is cancelled.
#[derive(Clone)]
pub struct Call {
    pub(crate) host: Host,
    pub(crate) cancelled: Arc<AtomicBool>,
}

impl Call {
    /// Fails once the call is cancelled. Call it now and then in long work.
    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Error::cancelled()) } else { Ok(()) }
    }
}

impl Deref for Call {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}
