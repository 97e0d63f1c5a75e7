//! Taking secrets out of what is about to leave this machine.

use brant_config::secrets::Secrets;
use brant_context::App;
use brant_sdk::Result;
use serde_json::Value;

/// Masks every secret that is stored or in the environment, whether or not this process has used it.
pub struct Filter<'a> {
    app: &'a App,
    names: Vec<String>,
}

impl<'a> Filter<'a> {
    /// `names` are those of more variables that hold secrets.
    pub fn new(app: &'a App, names: Vec<String>) -> Self {
        for name in brant_providers::secret_names(app) {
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
