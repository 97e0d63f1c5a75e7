//! Taking secrets out of what is about to leave this machine.

use brant_config::secrets::Secrets;
use brant_config::settings::Settings;
use brant_sdk::Result;
use serde_json::Value;

use crate::App;

/// Masks every secret that is stored or in the environment, whether or not this process has used it.
pub struct Filter<'a> {
    app: &'a App,
    names: Vec<String>,
}

impl<'a> Filter<'a> {
    /// `names` are those of more variables that hold secrets.
    pub fn new(app: &'a App, settings: &Settings, names: Vec<String>) -> Self {
        for name in crate::providers::secret_names(app, settings) {
            app.secrets.mask_variable(&name);
        }
        Self { app, names }
    }

    /// Cleans each string and key. The stores are read anew, as a token may have been refreshed.
    pub fn clean(&self, value: &mut Value) -> Result<()> {
        let secrets = &self.app.secrets;
        secrets.refresh();
        secrets.list()?;
        for name in &self.names {
            secrets.get(name)?;
        }
        secrets.redact_value(value, Secrets::redact);
        Ok(())
    }
}
