//! Write a brant plugin in safe Rust: implement a trait, and call [`export!`].
//!
//! | Trait | Interface | What it adds |
//! |---|---|---|
//! | [`Provider`] | `provider/1` | a way to talk to models |
//! | [`Extension`] | `extension/1` | tools, resources and prompts |
//! | [`Guard`] | `guard/1` | a second opinion on tool calls |
//! | [`Middleware`] | `middleware/1` | a part in each turn, and slash commands |
//! | [`Command`] | `command/1` | a subcommand |
//!
//! A plugin is a `cdylib` crate. It needs no async runtime and no TLS: [`Host`] lends it the host's.
//!
//! A whole extension, and its test:
//!
//! ```
//! use brant_sdk::testing::TestHost;
//! use brant_sdk::{Call, Extension, Host, Open, Result, Tool, ToolResult, Toolbox};
//!
//! brant_sdk::export!(
//!     r#"{"name": "sums", "version": "1.0.0", "interfaces": ["extension/1"], "extensions": [{"id": "sums"}]}"#,
//!     extension: Sums,
//! );
//!
//! struct Sums;
//!
//! impl Extension for Sums {
//!     fn open(_: &Host, _: Open) -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn tools(&self) -> Toolbox<Self> {
//!         Toolbox::new().with::<Add>()
//!     }
//! }
//!
//! /// Adds numbers.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Add {
//!     numbers: Vec<f64>,
//! }
//!
//! impl Tool<Sums> for Add {
//!     const NAME: &'static str = "add";
//!     const READ_ONLY: bool = true;
//!
//!     fn run(self, _: &Sums, _: &Call) -> Result<ToolResult> {
//!         Ok(ToolResult::text(self.numbers.iter().sum::<f64>().to_string()))
//!     }
//! }
//!
//! fn main() -> Result<()> {
//!     let sums = TestHost::new(PLUGIN).open()?;
//!     assert_eq!(sums.tool("add", serde_json::json!({"numbers": [1, 2]}))?, ToolResult::text("3"));
//!     Ok(())
//! }
//! ```
//!
//! For a provider, start at [`completions`].
//!
//! Messages gain fields over time. Build the ones that implement `Default` with `..Default::default()`,
//! and your source keeps compiling too.
#![deny(missing_docs)]

#[macro_use]
pub mod wire;

pub mod adapt;
pub mod agent;
pub mod audit;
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
pub mod front_matter;
pub mod guard;
mod host;
pub mod http;
pub mod manifest;
pub mod mcp;
pub mod middleware;
pub mod path;
pub mod process;
pub mod provider;
pub mod schedule;
pub mod service;
pub mod sign_in;
pub mod sse;
pub mod testing;
pub mod text;
mod toolbox;
pub mod transcript;

pub use command::Command;
pub use error::{Context, Error, ErrorKind, Result};
pub use extension::{Extension, Preview};
pub use guard::Guard;
pub use host::{Call, Host};
pub use mcp::{Content, ToolResult};
pub use middleware::Middleware;
pub use provider::Provider;
pub use toolbox::{Tool, Toolbox};
pub use wire::Open;
