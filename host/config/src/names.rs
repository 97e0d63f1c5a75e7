//! The spellings of a key: `mode`, `BRANT_MODE` and `GOOSE_MODE` are all `MODE`.

use crate::brand::Brand;
use crate::goose;
use crate::values::known;

#[derive(Clone, Debug)]
pub(crate) struct Names {
    prefix: String,
    reads_goose: bool,
}

impl Names {
    pub fn new(brand: &Brand) -> Self {
        Self { prefix: brand.variable(""), reads_goose: brand.reads_goose }
    }

    /// Upper case, without a prefix.
    pub fn canonical(&self, key: &str) -> String {
        let key = key.trim().to_uppercase().replace('-', "_");
        match key.strip_prefix(&self.prefix).or_else(|| key.strip_prefix(goose::VARIABLE_PREFIX)).unwrap_or(&key) {
            "ACTIVE_PROVIDER" => "PROVIDER".into(),
            name => name.into(),
        }
    }

    /// What the product's variables start with, the strongest first.
    pub fn prefixes(&self) -> impl Iterator<Item = &str> {
        [self.prefix.as_str()].into_iter().chain(self.reads_goose.then_some(goose::VARIABLE_PREFIX))
    }

    /// Which of two spellings in one file counts: the higher.
    pub fn rank(key: &str) -> u8 {
        match key.to_uppercase().as_str() {
            old if old.starts_with(goose::VARIABLE_PREFIX) => 0,
            "ACTIVE_PROVIDER" => 1,
            _ => 2,
        }
    }

    /// The variables that can set `key`, strongest first.
    ///
    /// `MODE`, `SHELL` and the like belong to other programs. Only a plugin's key, such as `OPENAI_HOST`,
    /// is read as it stands.
    pub fn variables(&self, key: &str) -> Vec<String> {
        let name = self.canonical(key);
        let plugins_key = || name.contains('_') && name.eq_ignore_ascii_case(key);
        let unprefixed = known::find(&name).map_or_else(plugins_key, |known| known.unprefixed);
        self.prefixes().chain(unprefixed.then_some("")).map(|prefix| format!("{prefix}{name}")).collect()
    }
}
