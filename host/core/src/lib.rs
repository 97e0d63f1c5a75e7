//! The agent as a library: the loop, sessions, settings, permissions and the plugin loader.
//!
//! Nothing here prints or prompts: a [`Frontend`] receives events and answers questions.
//! Calls block, and take a [`Cancel`] where they may take long.
//!
//! Later versions keep what these pages show. What is hidden from them serves the command line, and can change.

#[doc(hidden)]
pub mod agent;
mod app;
mod budget;
#[doc(hidden)]
pub mod event;
#[doc(hidden)]
pub mod extensions;
#[doc(hidden)]
pub mod gate;
#[doc(hidden)]
pub mod jobs;
#[doc(hidden)]
pub mod mcp;
#[doc(hidden)]
pub mod providers;
#[doc(hidden)]
pub mod recipe;
#[doc(hidden)]
pub mod review;
#[doc(hidden)]
pub mod schedule;
#[doc(hidden)]
pub mod scope;
pub mod secret_filter;
mod services;

pub use app::App;
pub use brant_base::Cancel;
pub use brant_loader::{Setup, serve_if_child};
#[doc(no_inline)]
pub use brant_sdk::{Context, Error, ErrorKind, Result, chat::Message};

#[doc(inline)]
pub use self::{
    agent::{Agent, Options, Start, Stop},
    event::{Answer, Approval, Event, Frontend, LimitSource, Meter},
    extensions::Function,
};
pub use brant_config::settings::{ExtensionConfig, ExtensionKind, Mode};
pub use brant_store::entry::{Entry, ModelId};
pub use brant_store::session::{Selector, Session};
