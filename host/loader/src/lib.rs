//! Finding, loading and calling plugins. It knows no session, and nothing of what a plugin is called for.

mod cache;
mod catalogue;
mod change;
mod child;
mod children;
mod connections;
mod crash;
mod describe;
mod grants;
mod handover;
mod idle;
mod install;
mod instance;
#[cfg(unix)]
pub(crate) mod isolated;
mod library;
mod link;
mod manage;
pub mod manifest;
pub mod native;
pub mod needs;
mod owners;
mod removed;
mod sheet;
mod shipped;
mod site;
pub mod stamps;
mod under_way;

pub use self::child::serve_if_child;
pub use brant_config::policy::PluginSource as Source;
pub use catalogue::{Catalogue, Setup};
pub use change::{Change, is_older};
pub use children::Children;
pub use connections::Connections;
pub use describe::Rollback;
pub use install::{Candidate, Locked, Plan, Request, Step};
pub use instance::{Instance, Signal, optional};
pub use library::{Bundled, Plugin};
pub use link::{Callback, Endpoint, Receiver, Served, ServiceCall, Services};
pub use manage::InstalledPlugin;
pub use removed::RemovedTool;
pub use sheet::Sheet;
pub use site::{IndexOrigin, Installed};
pub use under_way::CallUnderWay;
