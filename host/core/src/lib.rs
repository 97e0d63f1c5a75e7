//! The agent as a library: the loop, sessions, settings, permissions and the plugin loader.
//!
//! Nothing here prints or prompts: a [`Frontend`] receives events and answers questions.
//! Calls block, and take a [`Cancel`] where they may take long.

mod app;
pub mod brand;
mod cancel;
pub mod entry;
pub mod event;
pub mod files;
pub mod http;
pub mod paths;
pub mod plugin;
pub mod process;
pub mod secrets;
pub mod session;
pub mod settings;
mod sync;

pub use app::App;
pub use brant_sdk::{Context, Error, ErrorKind, Result};
pub use cancel::Cancel;
pub use event::{Event, Frontend};
