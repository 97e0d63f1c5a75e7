//! Linux and macOS.

pub mod crash;
pub mod files;
pub mod mounts;
pub mod process;
pub mod signals;
pub mod stdout;
pub mod tty;
