//! A provider with the values that the user has entered for it, none of which is stored before [`Trial::store`].

use std::collections::BTreeMap;

use brant_config::policy::address_owner;
use brant_config::proposal::Proposal;
use brant_config::secrets::Saved;
use brant_config::settings::{Settings, Source};
use brant_context::App;
use brant_sdk::manifest::Setting;
use brant_sdk::{Error, Result};

use super::Provider;

/// Values by key. None removes the stored one, and so does empty text unless the key is a secret.
pub type Entries = BTreeMap<String, Option<String>>;

pub struct Trial {
    pub provider: Provider,
    /// With the entered values in force.
    pub settings: Settings,
    earlier: Settings,
    proposal: Proposal,
}

impl Trial {
    pub fn new(app: &App, settings: Settings, provider: Provider, entries: Entries) -> Result<Self> {
        let mut proposal = Proposal::default();
        for (name, value) in entries {
            let key = provider.info.keys.iter().find(|key| key.name == name);
            let key = key.ok_or_else(|| Error::invalid(format_args!("`{}` has no key {name}", provider.info.id)))?;
            match value.as_deref().map(str::trim) {
                Some("") if key.secret => {}
                value if key.secret => drop(proposal.secrets.insert(name, value.map(String::from))),
                None | Some("") if settings.own(&name).is_some() => drop(proposal.settings.insert(name, None)),
                None | Some("") => check_has_no_value(&settings, key)?,
                Some(value) if value_of(&settings, key).as_deref() == Some(value) => {}
                Some(value) => drop(proposal.settings.insert(name, Some(value.into()))),
            }
        }
        let tried = proposal.applied_to(app, &settings, &app.secrets)?;
        let trial = Self { provider, settings: tried, earlier: settings, proposal };
        trial.check_new_address_counts(app)?;
        Ok(trial)
    }

    /// Fails on a blank name, and on one that policy forbids.
    pub fn check_model(&self, app: &App, model: &str) -> Result<()> {
        if model.trim().is_empty() {
            return Err(Error::invalid("the model has no name; choose one, or type its name"));
        }
        self.provider.check_policy(app, &self.settings, model)
    }

    /// The secrets that were given for one address and would go to another, by name.
    pub fn moved_secrets(&self, app: &App) -> Result<Vec<String>> {
        let had_address = self.provider.address_keys().any(|key| value_of(&self.earlier, key).is_some());
        if !had_address || self.changed_addresses().next().is_none() {
            return Ok(Vec::new());
        }
        let mut moved = Vec::new();
        for Setting { name, .. } in self.provider.secret_keys() {
            let stays = match self.proposal.secrets.get(name) {
                None => app.secrets.get(name)?.is_some(),
                Some(None) => app.secrets.inherited(name)?.is_some(),
                Some(Some(_)) => app.secrets.mask_variable(name).is_some(),
            };
            moved.extend(stays.then(|| name.clone()));
        }
        moved.extend(self.provider.is_signed_in(app).then(|| "your sign-in".into()));
        Ok(moved)
    }

    /// What would not count once it is stored with `model`, each with the source that beats it.
    pub fn overridden(&self, app: &App, model: Option<&str>) -> Vec<(String, Source)> {
        let id = &self.provider.info.id;
        let mut found = Vec::new();
        let mut note = |name: &str, source: Option<Source>| found.extend(source.map(|source| (name.into(), source)));
        for key in &self.provider.info.keys {
            if self.proposal.secrets.contains_key(&key.name) || self.proposal.settings.contains_key(&key.name) {
                note(&key.name, self.provider.overrider(app, &self.earlier, key));
            }
        }
        if let Some(model) = model {
            let is_other_provider = self.earlier.provider().is_some_and(|other| !other.eq_ignore_ascii_case(id));
            let of_provider = self.earlier.overrider("PROVIDER").filter(|_| is_other_provider);
            note("provider", of_provider);
            note(
                "model",
                self.earlier.model_overrider(id).filter(|_| self.earlier.model(id).as_deref() != Some(model)),
            );
        }
        found
    }

    /// Stores all of it or none of it. With a `model`, that and the provider become the default.
    pub fn store(&self, app: &App, model: Option<&str>) -> Result<Option<Saved>> {
        let mut proposal = self.proposal.clone();
        if let Some(model) = model {
            self.check_model(app, model)?;
            proposal.model = Some((self.provider.info.id.clone(), model.into()));
        }
        proposal.store(app, &app.secrets)
    }

    fn changed_addresses(&self) -> impl Iterator<Item = &Setting> {
        self.provider.address_keys().filter(|key| value_of(&self.settings, key) != value_of(&self.earlier, key))
    }

    /// Otherwise a key that was entered for one server would be sent to another.
    fn check_new_address_counts(&self, app: &App) -> Result<()> {
        let is_new =
            |(name, value): (&String, &Option<String>)| value.is_some() && app.secrets.mask_variable(name).is_none();
        if !self.proposal.secrets.iter().any(is_new) {
            return Ok(());
        }
        let is_entered = |key: &&Setting| self.proposal.settings.contains_key(&key.name);
        for entered in self.provider.address_keys().filter(is_entered) {
            let name = &entered.name;
            if let Some(source) = self.earlier.overrider(name) {
                return Err(Error::invalid(format_args!(
                    "{name} is overridden by {source}, so the new key would go to the old address; change it there"
                )));
            }
            let mut others = self.provider.address_keys().filter(|key| !is_entered(key));
            if let Some((other, source)) = others.find_map(|other| self.rival_address(entered, other)) {
                return Err(Error::invalid(format_args!(
                    "{other} ({source}) names another address than {name}, and might get the new key; change or \
                     remove it too"
                )));
            }
        }
        for key @ Setting { name, .. } in self.provider.address_keys() {
            let is_other_stored = self.earlier.own(name).is_some_and(|own| Some(own) != value_of(&self.earlier, key));
            if let Some(source) = self.earlier.overrider(name).filter(|_| is_other_stored) {
                return Err(Error::invalid(format_args!(
                    "{name} is overridden by {source}, and your config names another address, which would get the new \
                     key too; make the two agree first"
                )));
            }
        }
        Ok(())
    }

    /// The name and source of `other`, if it is another spelling of the `entered` address and disagrees with it.
    fn rival_address<'a>(&self, entered: &Setting, other: &'a Setting) -> Option<(&'a str, Source)> {
        let (_, source) = self.settings.lookup(&other.name)?;
        let value = self.settings.text(&other.name);
        let is_spelling = address_owner(&other.name).is_some_and(|owner| address_owner(&entered.name) == Some(owner));
        let disagrees = value != other.default && value != value_of(&self.settings, entered);
        // One that is removed with no default in its place leaves the matter to the other, as the user means it to.
        (is_spelling && disagrees && value_of(&self.settings, entered).is_some()).then_some((&other.name, source))
    }
}

impl Provider {
    /// The variable or project that beats whatever the user stores under `key`.
    pub fn overrider(&self, app: &App, settings: &Settings, key: &Setting) -> Option<Source> {
        if !key.secret {
            return settings.overrider(&key.name);
        }
        app.policy.check_unlocked(&key.name).ok()?;
        let exported = |name: &str| app.secrets.mask_variable(name).map(|_| Source::Variable(name.into()));
        // An endpoint leaves its stored headers alone while its key comes from the environment.
        let config = &self.info.config;
        let of_key = config["api_key_env"].as_str().filter(|_| config["headers_env"] == key.name.as_str());
        exported(&key.name).or_else(|| exported(of_key?))
    }
}

fn value_of(settings: &Settings, key: &Setting) -> Option<String> {
    settings.text(&key.name).or_else(|| key.default.clone())
}

/// A value that is not in the user's config cannot be removed from it.
fn check_has_no_value(settings: &Settings, Setting { name, .. }: &Setting) -> Result<()> {
    match settings.lookup(name) {
        Some((_, source)) if source != Source::Default => {
            Err(Error::invalid(format_args!("{name} comes from {source}; remove it there, or enter another value")))
        }
        _ => Ok(()),
    }
}
