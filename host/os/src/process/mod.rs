//! Child processes: starting them, and making sure that they end.

mod child;
mod joined_output;
mod launcher;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;
mod plain;

#[cfg(unix)]
#[cfg(unix)]
pub use crate::spawn::Leader;
pub use crate::spawn::Plan;
pub use brant_sdk::process::{Exit, STDERR, STDIN, STDOUT, Spawn};
pub use child::{Child, kill_all};
pub use joined_output::JoinedOutput;
pub use launcher::{Launcher, split_command};
pub use os::{Reader, Writer, is_hangup, read_now};
#[cfg(unix)]
pub use os::{own_terminal, start};
