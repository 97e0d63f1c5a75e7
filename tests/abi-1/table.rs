// The declarations of brant-abi 1.0.0. Never edit this file.

pub const ABI: u32 = 1;
pub const PLUGIN_SYMBOL: &str = "brant_plugin_v1";
pub const LAYOUT_SYMBOL: &str = "brant_layout_v1";

pub const OK: i32 = 0;
pub const FAILED: i32 = 1;
pub const UNSUPPORTED: i32 = 2;

#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct Bytes {
    pub ptr: *const u8,
    pub len: usize,
}

#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct Message {
    pub json: Bytes,
    pub blob: Bytes,
}

#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct Sink {
    pub ctx: *mut c_void,
    pub put: unsafe extern "C" fn(*mut c_void, Message) -> i32,
}

#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct Host {
    pub ctx: *mut c_void,
    pub call: unsafe extern "C" fn(*mut c_void, Bytes, Message, Sink) -> i32,
}

#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct Plugin {
    pub abi: u32,
    pub call: unsafe extern "C" fn(Host, Bytes, Message, Sink) -> i32,
}

pub extern "C" fn layout() -> &'static TypeLayout {
    Plugin::LAYOUT
}
