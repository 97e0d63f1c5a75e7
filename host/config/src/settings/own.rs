//! The user's own config among the other sources: what it holds, what beats it, and what lies beneath it.

use brant_sdk::Result;

use super::layer::{Layer, Owner};
use super::{Settings, Source, as_text};
use crate::Config;

impl Settings {
    /// What the user's own config gives `key`, whether or not that is in force.
    pub fn own(&self, key: &str) -> Option<String> {
        let layer = self.loaded.layers.iter().find(|layer| self.is_own(layer))?;
        layer.values.get(&self.canonical(key)).map(|written| as_text(&written.value))
    }

    /// The variable or project that beats whatever the user's own config gives `key`.
    pub fn overrider(&self, key: &str) -> Option<Source> {
        self.if_above_own(self.lookup(key)?.1)
    }

    /// The same for the model of `provider`.
    pub fn model_overrider(&self, provider: &str) -> Option<Source> {
        self.if_above_own(self.find_model(provider)?.1)
    }

    fn if_above_own(&self, source: Source) -> Option<Source> {
        let is_of_project = self.loaded.layers[..self.projects].iter().any(|layer| layer.source() == source);
        (is_of_project || matches!(source, Source::Flag | Source::Variable(_))).then_some(source)
    }

    /// What a weaker file gives `key`, which counts where the user's own config gives it nothing.
    pub fn inherited(&self, key: &str) -> Option<(String, Source)> {
        let name = self.canonical(key);
        let mut weaker = self.loaded.layers[self.projects..].iter().filter(|layer| !self.is_own(layer));
        weaker.find_map(|layer| Some((as_text(&layer.values.get(&name)?.value), layer.source())))
    }

    /// Whether the brand or the system gives `key` its value, and the user has never named one.
    pub fn is_preset(&self, key: &str) -> bool {
        let name = self.canonical(key);
        let mut setting_it = self.loaded.layers.iter().filter(|layer| layer.values.contains_key(&name));
        self.above_files(key).is_none() && setting_it.next().is_some_and(|layer| layer.owner != Owner::User)
    }

    /// The first of `keys` to which the user's config has given another value since these settings were loaded.
    pub fn first_outdated<'a>(&self, config: &Config, keys: &[&'a str]) -> Result<Option<&'a str>> {
        // This is asked before every request, and reading is much cheaper than parsing.
        let then = self.loaded.layers.iter().find(|layer| self.is_own(layer)).map(|layer| &layer.document.text);
        if brant_base::files::read_text(&self.loaded.own_file).ok().as_ref() == then {
            return Ok(None);
        }
        let now = Self::outside_projects(&config.brand, &config.paths, &config.policy)?;
        Ok(keys.iter().copied().find(|key| self.overrider(key).is_none() && now.own(key) != self.own(key)))
    }

    /// Has `key` count as gone from the user's own config, which is not changed.
    pub(crate) fn clear_own(&mut self, key: &str) {
        self.cleared.insert(self.canonical(key));
    }

    pub(super) fn is_own(&self, layer: &Layer) -> bool {
        layer.document.path == self.loaded.own_file
    }
}
