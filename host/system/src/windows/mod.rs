//! Windows. Each function is described with its twin in `unix`, and here only where it differs.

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
