//! Tools: extensions from plugins, MCP servers and embedding programs. It does not judge a call, and knows no model.

mod arguments;
pub mod container;
pub mod docker;
mod extension;
mod function;
pub mod mcp;
mod offer;
mod on_demand;
mod plugin;
mod resolve;
mod running;
mod setup;
mod tool;
mod toolset;
mod unopened;

pub use self::extension::{Backend, Extension};
pub use self::function::{Function, function_extension};
pub use self::offer::Profile;
pub use self::resolve::Resolved;
pub use self::running::{Extensions, configured, set_default};
pub use self::setup::{Bans, ToolSetup};
pub use self::tool::Tool;
pub use self::toolset::Toolset;
