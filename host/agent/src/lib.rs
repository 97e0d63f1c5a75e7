//! The loop, and the services that plugins call. It knows no recipe, goal, hook or plugin by name, and never prints.

mod agent;
mod call;
mod explain;
mod goose;
pub mod mcp_server;
pub mod new_rule;
pub mod planning;
mod scope;
pub mod secret_filter;
mod seen;

pub use self::agent::{Agent, Features, Inbox, Log, Options, Plan, Restore, Start, TurnRule, jobs};
pub use self::explain::explain;
pub use self::scope::Scope;
pub use brant_middleware::AtStop;
