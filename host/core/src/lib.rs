//! The agent as a library: the loop, sessions, settings, permissions and the plugin loader.
//!
//! Nothing here prints or prompts: a [`Frontend`] receives events and answers questions.
//! Calls block, and take a [`Cancel`] where they may take long.
//!
//! Later versions keep what these pages show. What is hidden from them serves the command line, and can change.

#[doc(hidden)]
pub mod agent;
mod aliases;
mod app;
#[doc(hidden)]
pub mod artifact;
#[doc(hidden)]
pub mod brand;
mod budget;
mod bundles;
mod cancel;
mod child;
#[doc(hidden)]
pub mod confine;
mod credentials;
#[doc(hidden)]
pub mod distribution;
#[doc(hidden)]
pub mod entry;
#[doc(hidden)]
pub mod event;
#[doc(hidden)]
pub mod extensions;
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod gate;
mod http;
#[doc(hidden)]
pub mod jobs;
mod json_schema;
#[doc(hidden)]
pub mod mcp;
#[doc(hidden)]
pub mod panics;
mod paths;
#[doc(hidden)]
pub mod plugin;
#[doc(hidden)]
pub mod policy;
mod process;
#[doc(hidden)]
pub mod providers;
#[doc(hidden)]
pub mod recipe;
#[doc(hidden)]
pub mod review;
#[doc(hidden)]
pub mod rewind;
#[doc(hidden)]
pub mod schedule;
#[doc(hidden)]
pub mod scope;
#[doc(hidden)]
pub mod secrets;
mod services;
#[doc(hidden)]
pub mod session;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod sync;
mod watch;

pub use app::App;
#[doc(no_inline)]
pub use brant_sdk::{Context, Error, ErrorKind, Result, chat::Message};
pub use cancel::Cancel;
pub use child::serve_if_child;

#[doc(inline)]
pub use self::{
    agent::{Agent, Options, Start, Stop},
    entry::{Entry, ModelId},
    event::{Answer, Approval, Event, Frontend, LimitSource, Meter},
    extensions::Function,
    plugin::Setup,
    session::{Selector, Session},
    settings::{ExtensionConfig, ExtensionKind, Mode},
};
