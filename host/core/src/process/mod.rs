//! Child processes: starting them, and making sure that they end.

mod child;
mod launcher;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod plain;

pub use brant_sdk::process::{Exit, STDERR, STDIN, STDOUT, Spawn};
pub use child::{Child, kill_all};
pub use launcher::Launcher;
#[cfg(unix)]
pub(crate) use launcher::Plan;
#[cfg(unix)]
pub(crate) use os::start;
pub use os::{Reader, Writer, read_now};
