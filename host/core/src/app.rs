//! The product, as an embedding program sees it.

use std::sync::Arc;

use brant_loader::Setup;
use brant_sdk::Result;

/// The product as installed on this machine.
pub struct App(pub(crate) Arc<brant_context::App>);

impl App {
    /// Finds the brand and its folders. Whatever costs time is put off until it is used.
    pub fn load(setup: Setup) -> Result<Arc<Self>> {
        Ok(Arc::new(Self(brant_context::App::load(setup)?)))
    }
}
