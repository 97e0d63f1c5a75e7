//! Settings and secrets that the user has entered. They can be tried without being stored, and are stored together.

use brant_sdk::{Error, Result};
use serde_json::Value;

use crate::Config;
use crate::secrets::{Changes, Saved, Secrets};
use crate::settings::{Settings, edit};

/// A name without a value is to be removed.
#[derive(Clone, Default)]
pub struct Proposal {
    pub settings: Changes,
    pub secrets: Changes,
    /// A provider and its model, to become the default.
    pub model: Option<(String, String)>,
}

impl Proposal {
    /// `settings` with all of this in force, above every other source. Fails on what could not be stored.
    pub fn applied_to(&self, config: &Config, settings: &Settings, secrets: &Secrets) -> Result<Settings> {
        let mut tried = settings.clone();
        for (name, value) in &self.secrets {
            if let Some(value) = value {
                secrets.mask(name, value);
                config.policy.check_unlocked(name)?;
            }
            let value = if value.is_some() { value.clone() } else { secrets.inherited(name)? };
            tried.try_secret(name, value);
        }
        for (key, value) in &self.settings {
            match value {
                Some(value) => tried.set_flag(key, value.as_str())?,
                None => tried.clear_own(key),
            }
        }
        Ok(tried)
    }

    /// Stores all of it or none of it. It gives where the secrets went, if there are new ones.
    pub fn store(&self, config: &Config, secrets: &Secrets) -> Result<Option<Saved>> {
        // The secrets go first, as a keyring may keep us waiting, and is the likelier to refuse.
        let earlier = secrets.own_values(self.secrets.keys())?;
        let saved = secrets.change_all(&self.secrets)?;
        let Err(error) = self.store_settings(config) else { return Ok(saved) };
        match secrets.change_all(&earlier) {
            Ok(_) => Err(error),
            Err(also) => Err(Error::other(format_args!("{error}; and the earlier secrets were not put back: {also}"))),
        }
    }

    fn store_settings(&self, config: &Config) -> Result<()> {
        let entered = self.settings.iter().map(|(key, value)| (key.as_str(), value.as_deref().map(Value::from)));
        let mut changes = Vec::from_iter(entered);
        if let Some((provider, model)) = &self.model {
            config.policy.check_model(provider, model)?;
            changes.extend([("provider", Some(provider.as_str().into())), ("model", Some(model.as_str().into()))]);
        }
        edit::change_all(config, &changes)
    }
}
