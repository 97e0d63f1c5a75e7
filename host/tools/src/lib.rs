//! Tools: extensions from plugins, MCP servers and embedding programs. It does not judge a call, and knows no model.

mod arguments;
pub mod container;
pub mod docker;
mod extension;
mod function;
pub mod mcp;
mod on_demand;
mod plugin;
mod running;
mod setup;
mod toolset;
mod unopened;

pub use self::extension::{Backend, Extension};
pub use self::function::{Function, function_extension};
pub use self::running::{Extensions, configured};
pub use self::setup::{Bans, ToolSetup};
pub use self::toolset::{Resolved, Tool, Toolset};
