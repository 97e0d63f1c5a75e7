//! The manual's references, each made from the definitions that it lists. `UPDATE_DOCS=1` rewrites the pages.

mod abi;
mod commands;
mod files;
mod formats;
mod manifests;
mod page;
mod providers;
mod server;
mod settings;
mod source;
mod terminal;
// The tools that drive the desktop differ from system to system.
#[cfg(target_os = "linux")]
mod tools;
