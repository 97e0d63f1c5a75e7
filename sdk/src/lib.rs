//! Write a brant plugin in safe Rust: implement a trait, and call [`export!`].
//!
//! | Trait | Interface | What it adds |
//! |---|---|---|
//! | [`Provider`] | `provider/1` | a way to talk to models |
//! | [`Extension`] | `extension/1` | tools, resources and prompts |
//! | [`Guard`] | `guard/1` | a second opinion on tool calls |
//! | [`Command`] | `command/1` | a subcommand |
//!
//! A plugin is a `cdylib` crate. It needs no async runtime and no TLS: [`Host`] lends it the host's.
//!
//! Messages gain fields over time. Build the ones that implement `Default` with `..Default::default()`,
//! and your source keeps compiling too.
#![deny(missing_docs)]

#[macro_use]
pub mod wire;

pub mod chat;
pub mod command;
pub mod completions;
pub mod endpoint;
mod error;
#[doc(hidden)]
pub mod export;
pub mod extension;
#[doc(hidden)]
pub mod ffi;
pub mod guard;
mod host;
pub mod http;
pub mod manifest;
pub mod mcp;
pub mod process;
pub mod provider;
pub mod service;
pub mod sse;
pub mod testing;
mod toolbox;

pub use command::Command;
pub use error::{Context, Error, ErrorKind, Result};
pub use extension::{Extension, Preview};
pub use guard::Guard;
pub use host::{Call, Host};
pub use mcp::{Content, ToolResult};
pub use provider::Provider;
pub use toolbox::{Tool, Toolbox};
pub use wire::Open;
