//! The binary interface between brant and its plugins: the Rust twin of `brant.h`.
//!
//! These types never change. A new feature is a new method name, carried by the same two functions.
//! Plugin authors use `brant-sdk`, which wraps all of this in safe Rust.
#![deny(missing_docs)]
#![allow(unsafe_code, reason = "this crate is the ABI edge")]
#![allow(non_local_definitions, reason = "in the output of the StableAbi derive")]

use std::ffi::c_void;

use abi_stable::StableAbi;
pub use abi_stable::type_layout::TypeLayout;

/// The value of [`Plugin::abi`].
pub const ABI: u32 = 1;
/// The name under which a library exports its [`Plugin`] table.
pub const PLUGIN_SYMBOL: &str = "brant_plugin_v1";
/// The name under which a Rust library exports [`layout`].
pub const LAYOUT_SYMBOL: &str = "brant_layout_v1";

/// The call succeeded.
pub const OK: i32 = 0;
/// The call failed; the reason went to the sink.
pub const FAILED: i32 = 1;
/// The callee does not know the method.
pub const UNSUPPORTED: i32 = 2;

/// Bytes that are borrowed until the function that received them returns.
#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct Bytes {
    /// The first byte; may be null when `len` is 0.
    pub ptr: *const u8,
    /// The number of bytes.
    pub len: usize,
}

impl Bytes {
    /// Borrows `bytes`.
    pub const fn new(bytes: &[u8]) -> Self {
        Self { ptr: bytes.as_ptr(), len: bytes.len() }
    }

    /// The bytes as a slice.
    ///
    /// # Safety
    /// `ptr` must be null, or point to `len` bytes that stay unchanged for `'a`.
    pub unsafe fn as_slice<'a>(self) -> &'a [u8] {
        if self.ptr.is_null() {
            return &[];
        }
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.ptr, self.len) }
    }
}

/// One message.
#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct Message {
    /// A JSON object in UTF-8, with no terminating NUL.
    pub json: Bytes,
    /// Raw bytes that go with it, such as an HTTP body.
    pub blob: Bytes,
}

/// Where a callee puts its events and its result or error.
///
/// It is valid until the call that received it returns, on one thread at a time.
#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct Sink {
    /// The first argument of `put`.
    pub ctx: *mut c_void,
    /// Takes one message, copying what it keeps. A non-zero result asks the callee to stop.
    pub put: unsafe extern "C" fn(*mut c_void, Message) -> i32,
}

/// The way back into the host. It is valid on any thread from an instance's `open` to its `close`.
#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct Host {
    /// The first argument of `call`.
    pub ctx: *mut c_void,
    /// Calls a host service by name, and blocks until it is done or the plugin's call is cancelled.
    pub call: unsafe extern "C" fn(*mut c_void, Bytes, Message, Sink) -> i32,
}

/// The table that a plugin exports as [`PLUGIN_SYMBOL`].
#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct Plugin {
    /// Always [`ABI`].
    pub abi: u32,
    /// Runs a method by name. It may run on several threads at once, and must not unwind.
    pub call: unsafe extern "C" fn(Host, Bytes, Message, Sink) -> i32,
}

/// The layout of [`Plugin`] as this build sees it. The host compares a Rust plugin's with its own.
pub extern "C" fn layout() -> &'static TypeLayout {
    Plugin::LAYOUT
}
