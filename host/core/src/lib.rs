//! The agent as a library: the loop, sessions, settings, permissions and the plugin loader.
//!
//! Nothing here prints or prompts: a [`Frontend`] receives events and answers questions.
//! Calls block, and take a [`Cancel`] where they may take long.

pub mod agent;
mod aliases;
mod app;
pub mod artifact;
pub mod brand;
pub mod budget;
mod bundles;
mod cancel;
mod child;
pub mod confine;
pub mod distribution;
pub mod entry;
pub mod event;
pub mod extensions;
pub mod files;
pub mod gate;
pub mod http;
pub mod jobs;
pub mod mcp;
pub mod paths;
pub mod plugin;
pub mod policy;
pub mod process;
pub mod providers;
pub mod recipe;
pub mod review;
pub mod rewind;
pub mod schedule;
pub mod scope;
pub mod secrets;
mod services;
pub mod session;
pub mod settings;
mod sync;

pub use agent::Agent;
pub use app::App;
pub use brant_sdk::{Context, Error, ErrorKind, Result};
pub use cancel::Cancel;
pub use child::serve_if_child;
pub use event::{Event, Frontend};
