//! Finding, loading and calling plugins.

mod instance;
mod link;

pub use instance::{Instance, Signal, optional};
pub use link::{Callback, Endpoint, Served, ServiceCall, Services};
