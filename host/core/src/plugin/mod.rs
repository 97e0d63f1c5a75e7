//! Finding, loading and calling plugins.

mod cache;
mod catalogue;
mod children;
pub mod conformance;
mod connections;
mod crash;
mod grants;
mod idle;
mod instance;
#[cfg(unix)]
pub(crate) mod isolated;
mod library;
mod link;
mod manage;
pub mod manifest;
mod native;
mod site;

pub use brant_config::policy::PluginSource as Source;
pub use catalogue::{Catalogue, Setup};
pub use children::Children;
pub use connections::Connections;
pub use instance::{Instance, Signal, optional};
pub use library::{Bundled, Plugin};
pub use link::{Callback, Endpoint, Served, ServiceCall, Services};
pub use manage::Candidate;
pub use site::Installed;
