//! Finding, loading and calling plugins.

mod cache;
mod catalogue;
mod instance;
mod library;
mod link;
pub mod manifest;
mod native;

pub use catalogue::{Catalogue, Setup};
pub use instance::{Instance, Signal, optional};
pub use library::{Bundled, Plugin, Source};
pub use link::{Callback, Endpoint, Served, ServiceCall, Services};
