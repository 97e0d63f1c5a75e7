//! What the layers above the loop add to every session.

use std::sync::Arc;

use brant_context::App;
use brant_loader::{Served, ServiceCall};
use brant_sdk::Result;
use brant_store::session::Session;

use super::Options;
use super::options::Source;
use crate::Scope;

/// Answers a request of a plugin, which is trusted or not.
type Serve = fn(&Scope, bool, &ServiceCall<'_>) -> Result<Served>;
/// Adds to the options of a resumed session what it was given before, and gives a warning for what cannot be had.
type Recall = fn(&Arc<App>, &Session, &mut Options) -> Result<Vec<String>>;

pub struct Features {
    /// Further groups of services, by name.
    pub services: &'static [(&'static str, Serve)],
    /// The tasks that the model can delegate in a session that has none of its own.
    pub library: fn(&Scope) -> Vec<Arc<dyn Source>>,
    pub recall: Recall,
}
