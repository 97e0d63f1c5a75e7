//! Taking secrets out of what is about to leave this machine.

use serde_json::Value;

use crate::settings::Settings;
use crate::{App, Result};

/// Masks every secret that is stored or in the environment, whether or not this process has used it.
pub struct Filter<'a> {
    app: &'a App,
    names: Vec<String>,
}

impl<'a> Filter<'a> {
    /// `names` are those of more variables that hold secrets.
    pub fn new(app: &'a App, settings: &Settings, mut names: Vec<String>) -> Self {
        for (name, value) in std::env::vars_os() {
            app.secrets.mask_if_secret(&name.to_string_lossy(), &value.to_string_lossy());
            // A key or a passphrase is secret in every line and word.
            let has_words = value.to_str().is_some_and(|it| it.trim().contains(char::is_whitespace));
            names.extend(name.into_string().ok().filter(|name| has_words && super::suggests_secret(name)));
        }
        names.extend(crate::providers::secret_names(app, settings).into_iter().filter(|it| std::env::var(it).is_ok()));
        Self { app, names }
    }

    /// Cleans each string and key. The stores are read anew, as a token may have been refreshed.
    pub fn clean(&self, value: &mut Value) -> Result<()> {
        let secrets = &self.app.secrets;
        secrets.refresh();
        for name in secrets.list()?.keys().chain(&self.names) {
            let secret = secrets.get(name)?.unwrap_or_default();
            // A patch puts a sign before each line, and a file of JSON has escapes.
            secret.lines().for_each(|line| secrets.mask(line));
            secrets.mask(Value::from(secret).to_string().trim_matches('"'));
        }
        crate::session::scrub(value, &|text| secrets.redact(text).into_owned());
        Ok(())
    }
}
