//! Finding, loading and calling plugins. It knows no session, and nothing of what a plugin is called for.

mod cache;
mod catalogue;
mod child;
mod children;
mod connections;
mod crash;
mod grants;
mod handover;
mod idle;
mod instance;
#[cfg(unix)]
pub(crate) mod isolated;
mod library;
mod link;
mod manage;
pub mod manifest;
pub mod native;
mod removed;
mod site;
mod under_way;

pub use self::child::serve_if_child;
pub use brant_config::policy::PluginSource as Source;
pub use catalogue::{Catalogue, Setup};
pub use children::Children;
pub use connections::Connections;
pub use instance::{Instance, Signal, optional};
pub use library::{Bundled, Plugin};
pub use link::{Callback, Endpoint, Receiver, Served, ServiceCall, Services};
pub use manage::Candidate;
pub use removed::RemovedTool;
pub use site::Installed;
pub use under_way::CallUnderWay;
