//! The agent as a library: the loop, sessions, settings, permissions and the plugin loader.
//!
//! Nothing here prints or prompts: a [`Frontend`] receives events and answers questions.
//! Calls block, and take a [`Cancel`] where they may take long. Later versions keep what these pages show.

mod agent;
mod app;

#[doc(no_inline)]
pub use brant_sdk::{Context, Error, ErrorKind, Result, chat::Message};
#[doc(inline)]
pub use {
    brant_agent::{Inbox, Options, Start},
    brant_base::Cancel,
    brant_config::settings::{ExtensionConfig, ExtensionKind, Mode},
    brant_context::Stop,
    brant_context::event::{Answer, Approval, Event, Frontend, LimitSource, Meter, SignInPrompt},
    brant_loader::{Setup, serve_if_child},
    brant_store::entry::{Entry, ModelId},
    brant_store::session::{Selector, Session},
    brant_tools::Function,
};

pub use self::agent::Agent;
pub use self::app::App;
