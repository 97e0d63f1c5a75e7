//! Opening a plugin for a session.

use std::sync::Arc;

use brant_base::Cancel;
use brant_loader::{Instance, Plugin};
use brant_sdk::Result;
use brant_sdk::manifest::Setting;
use serde_json::Value;

/// Opens one of a plugin's offers with the session's services. It does not keep the session alive.
pub trait Opener: Send + Sync {
    /// `offer` is an interface and an id. `keys` are the settings and secrets that the instance may read besides those
    /// of its manifest.
    fn open(
        &self,
        plugin: &Arc<Plugin>,
        offer: (&str, &str),
        config: Value,
        keys: &[Setting],
        cancel: &Cancel,
    ) -> Result<Instance>;
}
