//! A library loaded into this process.
#![allow(unsafe_code, reason = "this module is the host's edge of the ABI")]

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::c_void;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use abi_stable::abi_stability::abi_checking::check_layout_compatibility;
use brant_base::sync::lock;
use brant_sdk::ffi::{self, HostHandle, Packet, Put, Table, abi};
use brant_sdk::{Error, Result};
use libloading::Library;

use crate::{Callback, Endpoint, crash};

/// The open instances. A plugin holds only a number, so using the host after `close` is an error and not a crash.
static CALLBACKS: Mutex<BTreeMap<usize, Callback>> = Mutex::new(BTreeMap::new());

/// Loads a library for the life of the process. This runs its code.
pub fn load(path: &Path) -> Result<Table> {
    let reason = |error: libloading::Error| error.source().map_or_else(|| error.to_string(), ToString::to_string);
    // SAFETY: whoever asks has trusted the library or confined this process, and nobody writes to the file.
    let library = unsafe { Library::new(path) }.map_err(|error| {
        Error::invalid(format_args!("the system cannot load it ({}); get a build for this system", reason(error)))
    })?;
    // Unloading Rust code is unsound while its threads or thread-local destructors remain.
    let library: &Library = Box::leak(Box::new(library));

    // SAFETY: by the ABI, this symbol is the address of the table.
    let table = *unsafe { library.get::<*const abi::Plugin>(abi::PLUGIN_SYMBOL) }.map_err(|_| {
        Error::invalid(format_args!("it does not export `{}`; define that table and build again", abi::PLUGIN_SYMBOL))
    })?;
    // SAFETY: every version of the table starts with its number.
    let number = unsafe { table.cast::<u32>().read() };
    if number != abi::ABI {
        let ours = abi::ABI;
        return Err(Error::invalid(format_args!(
            "it has ABI {number} and this host {ours}; get a build for ABI {ours}"
        )));
    }
    // SAFETY: by the ABI, a library that exports this symbol gives it this type.
    if let Ok(layout) = unsafe { library.get::<extern "C" fn() -> &'static abi::TypeLayout>(abi::LAYOUT_SYMBOL) }
        && check_layout_compatibility(abi::layout(), layout()).is_err()
    {
        return Err(Error::invalid("its ABI types differ from this host's; build it with an unchanged SDK"));
    }
    // SAFETY: the table is of our version, and the library stays loaded.
    Ok(unsafe { Table::new(*table) })
}

/// One instance's way into a loaded library.
pub struct Native {
    table: Table,
    number: usize,
    /// The name to give if a call brings the process down.
    blame: Option<&'static str>,
}

impl Native {
    pub fn new(table: Table, callback: Callback, blame: Option<&'static str>) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        lock(&CALLBACKS).insert(number, callback);
        Self { table, number, blame }
    }
}

impl Endpoint for Native {
    fn call(&self, method: &str, request: Packet<'_>, put: Put<'_>) -> i32 {
        let host = abi::Host { ctx: std::ptr::without_provenance_mut(self.number), call: serve };
        // SAFETY: `serve` follows the ABI, and answers a number that is no longer in the table with an error.
        let host = unsafe { HostHandle::new(host) };
        let mut put = |packet: Packet<'_>| crash::blaming(None, || put(packet));
        crash::blaming(self.blame, || self.table.call(host, method, request, &mut put))
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        let _dropped_unlocked = lock(&CALLBACKS).remove(&self.number);
    }
}

unsafe extern "C" fn serve(ctx: *mut c_void, method: abi::Bytes, message: abi::Message, sink: abi::Sink) -> i32 {
    let callback = lock(&CALLBACKS).get(&ctx.addr()).cloned();
    let answer = |method: &str, request: Packet<'_>, put: Put<'_>| {
        let callback = callback.ok_or_else(|| Error::invalid("the host was called after `close`"))?;
        // A service is the host's own code, and may be a whole subagent. Only the sink is the plugin's.
        let plugin = crash::blamed();
        let mut put = |packet: Packet<'_>| crash::blaming(plugin, || put(packet));
        Ok(crash::blaming(None, || callback(method, request, &mut put)))
    };
    // SAFETY: these are the arguments of the ABI call that is running.
    unsafe { ffi::receive(method, message, sink, answer) }
}
