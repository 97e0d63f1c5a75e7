//! Linux and macOS.

pub mod crash;
pub mod files;
pub mod folder;
pub mod links;
pub mod mounts;
pub mod process;
pub mod signals;
pub mod stdin;
pub mod stdout;
pub mod tty;
