//! Settings, from flags, the environment and files.
//!
//! Strongest first: flags, the environment, a trusted project's config, the user's, goose's, the system's,
//! the brand's defaults, and the defaults in [`known`]. A key that policy locks is read from the last three alone.

pub mod edit;
mod layer;
mod load;
mod near_miss;
mod own;
mod rewrite;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;

use brant_sdk::{Context, Error, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::layer::{Layer, Owner};
pub use self::load::Defaults;
use crate::claude_code::Setup;
use crate::names::Names;
use crate::policy::{Policy, Sandbox};
pub use crate::trust::{Project, Trust};
pub use crate::values::document::line_of;
use crate::values::kind;
pub use crate::values::{ExtensionConfig, ExtensionKind, Kind, Mode, as_text, known, show};

/// The file of rules for tool calls, in the config folder.
pub const RULES_FILE: &str = "permission.yaml";

/// The settings as they were when loaded. Cheap to clone.
///
/// A key may be spelled in any of its ways: `MAX_TURNS`, `max_turns`, `GOOSE_MAX_TURNS`.
#[derive(Clone)]
pub struct Settings {
    flags: BTreeMap<String, Value>,
    /// The keys that count as gone from the user's own config.
    cleared: BTreeSet<String>,
    tried_secrets: BTreeMap<String, Option<String>>,
    loaded: Arc<Loaded>,
    /// How many of the first layers are projects'.
    projects: usize,
    claude_code: Arc<Setup>,
}

struct Loaded {
    names: Names,
    policy: Policy,
    own_file: PathBuf,
    /// Strongest first.
    layers: Vec<Layer>,
    extensions: Vec<ExtensionConfig>,
    warnings: Vec<String>,
    /// Why no session may start, if the project's config has changed since it was trusted.
    lapse: Option<Error>,
}

/// Where a value came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Flag,
    Variable(String),
    File(PathBuf),
    Default,
}

impl Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag => formatter.write_str("command line"),
            Self::Variable(name) => write!(formatter, "environment variable {name}"),
            Self::File(path) => path.display().fmt(formatter),
            Self::Default => formatter.write_str("default"),
        }
    }
}

impl Settings {
    /// Sets `key` above every other source. Fails if the value is not one that the key takes, or policy forbids it.
    pub fn set_flag(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        let name = self.canonical(key);
        let value = check(&name, &value.into()).context(name.to_lowercase())?;
        self.permit(key, value.clone())?;
        self.flags.insert(name, value);
        Ok(())
    }

    /// The secrets that are being tried, which stand in for the stored ones. One without a value counts as not set.
    pub fn tried_secrets(&self) -> &BTreeMap<String, Option<String>> {
        &self.tried_secrets
    }

    pub(crate) fn try_secret(&mut self, name: &str, value: Option<String>) {
        self.tried_secrets.insert(name.into(), value);
    }

    /// Fails if policy forbids this value, wherever it comes from: a flag, a command, a stored session.
    pub fn permit(&self, key: &str, value: impl Into<Value>) -> Result<()> {
        let policy = &self.loaded.policy;
        let text = as_text(&value.into());
        if policy.locker(key).is_some() && !self.text(key).is_some_and(|locked| locked.eq_ignore_ascii_case(&text)) {
            policy.check_unlocked(key)?;
        }
        match self.canonical(key).as_str() {
            "MODE" => policy.check_mode(text.parse()?),
            "SANDBOX" => policy.check_sandbox(kind::coerce(&check("SANDBOX", &text.into())?)?),
            "PROVIDER" => policy.check_provider(&text.to_lowercase()),
            _ => Ok(()),
        }
    }

    /// The value in force, and where it came from.
    pub fn lookup(&self, key: &str) -> Option<(Value, Source)> {
        let name = self.canonical(key);
        if name == "MODEL"
            && let Some(provider) = self.provider()
        {
            return self.find_model(&provider);
        }
        let (value, source) = self
            .above_files(key)
            .or_else(|| self.in_files(key))
            .or_else(|| Some((self.default(&name)?.into(), Source::Default)))?;
        Some((check(&name, &value).unwrap_or(value), source))
    }

    /// The one spelling of `key` that all others stand for: upper case, without a prefix.
    pub fn canonical(&self, key: &str) -> String {
        self.loaded.names.canonical(key)
    }

    /// The canonical keys that some file sets.
    pub fn keys_in_files(&self) -> BTreeSet<&str> {
        self.loaded.layers.iter().flat_map(|layer| layer.values.keys().map(String::as_str)).collect()
    }

    /// The value as a `T`; none if it is not set and has no default.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let Some((value, source)) = self.lookup(key) else { return Ok(None) };
        kind::coerce(&value).map(Some).or_else(|error| Err(error).context(self.blame(key, &source)))
    }

    /// The value as text; a list or a map as JSON.
    pub fn text(&self, key: &str) -> Option<String> {
        self.lookup(key).map(|(value, _)| as_text(&value))
    }

    /// Whether `key` is on.
    pub fn flag(&self, key: &str) -> Result<bool> {
        Ok(self.get(key)?.unwrap_or_default())
    }

    /// Fails if policy forbids the mode that was chosen.
    pub fn mode(&self) -> Result<Mode> {
        let mode = self.get("MODE")?.unwrap_or_default();
        self.loaded.policy.check_mode(mode).map(|()| mode)
    }

    /// Fails if policy requires a stricter sandbox than was chosen.
    pub fn sandbox(&self) -> Result<Sandbox> {
        let sandbox = self.get("SANDBOX")?.unwrap_or_default();
        self.loaded.policy.check_sandbox(sandbox).map(|()| sandbox)
    }

    /// The items that any source lists under `key`, for a list to which each can only add.
    pub fn gathered(&self, key: &str) -> Vec<String> {
        let name = self.canonical(key);
        let in_files =
            self.loaded.layers_for(key).into_iter().filter_map(|it| Some(it.values.get(&name)?.value.clone()));
        let lists = self.lookup(key).map(|(value, _)| value).into_iter().chain(in_files);
        lists.flat_map(|list| serde_json::from_value::<Vec<String>>(list).unwrap_or_default()).collect()
    }

    pub fn provider(&self) -> Option<String> {
        self.text("PROVIDER")
    }

    /// The model chosen for `provider`. One that a file names beside another provider does not count.
    pub fn model(&self, provider: &str) -> Option<String> {
        self.find_model(provider).map(|(model, _)| as_text(&model))
    }

    /// The configured extensions, enabled or not. One that no file mentions is not here.
    pub fn extensions(&self) -> &[ExtensionConfig] {
        &self.loaded.extensions
    }

    /// What applies of Claude Code's setup. Its servers are among the [`extensions`](Self::extensions).
    pub fn claude_code(&self) -> &Setup {
        &self.claude_code
    }

    /// Fails if the project's config has changed since it was trusted. Call it before anything acts for a model.
    pub fn check_trust(&self) -> Result<()> {
        self.loaded.lapse.clone().map_or(Ok(()), Err)
    }

    /// What was passed over while loading, for the user to see.
    pub fn warnings(&self) -> &[String] {
        &self.loaded.warnings
    }

    fn find_model(&self, provider: &str) -> Option<(Value, Source)> {
        let in_layer = |layer: &Layer| Some((layer.model(provider)?.into(), layer.source()));
        self.above_files("MODEL").or_else(|| self.loaded.layers_for("MODEL").into_iter().find_map(in_layer))
    }

    fn in_files(&self, key: &str) -> Option<(Value, Source)> {
        let name = self.canonical(key);
        let mut layers = self.loaded.layers_for(key);
        layers.retain(|layer| !(self.cleared.contains(&name) && self.is_own(layer)));
        layers.into_iter().find_map(|layer| Some((layer.values.get(&name)?.value.clone(), layer.source())))
    }

    fn above_files(&self, key: &str) -> Option<(Value, Source)> {
        if self.loaded.policy.locker(key).is_some() {
            return None;
        }
        let flag = self.flags.get(&self.canonical(key)).map(|value| (value.clone(), Source::Flag));
        let variable = |name: String| Some((read_variable(&name)?, Source::Variable(name)));
        flag.or_else(|| self.loaded.names.variables(key).into_iter().find_map(variable))
    }

    fn default(&self, name: &str) -> Option<&'static str> {
        if let Some((loosest, _)) = self.loaded.policy.sandbox()
            && name == "SANDBOX"
        {
            return Some(loosest.as_str());
        }
        let allowed_mode = (name == "MODE").then(|| self.loaded.policy.mode_in_place_of(Mode::default())).flatten();
        allowed_mode.map(Mode::as_str).or(known::find(name).map(|known| known.default)).filter(|it| !it.is_empty())
    }

    /// Where the user must go to mend the value of `key`.
    fn blame(&self, key: &str, source: &Source) -> String {
        let name = self.canonical(key);
        let mut layers = self.loaded.layers_for(key).into_iter();
        match (source, layers.find_map(|layer| Some((layer, &layer.values.get(&name)?.key)))) {
            (Source::File(_), Some((layer, key))) => format!("{}: {key}", layer.document.place(&[key])),
            (Source::Variable(_), _) => source.to_string(),
            _ => key.into(),
        }
    }
}

impl Loaded {
    fn in_files(&self, key: &str) -> Option<(Value, Source)> {
        let name = self.names.canonical(key);
        self.layers_for(key)
            .into_iter()
            .find_map(|layer| Some((layer.values.get(&name)?.value.clone(), layer.source())))
    }

    /// The files that may set `key`, strongest first.
    fn layers_for(&self, key: &str) -> Vec<&Layer> {
        let mut layers: Vec<_> = self.layers.iter().collect();
        if let Some(part) = self.policy.locker(key) {
            layers.retain(|layer| layer.owner != Owner::User);
            // What a brand both sets and locks, the system's config cannot change either.
            layers.sort_by_key(|layer| layer.document.path != part.file);
        }
        layers
    }
}

fn read_variable(name: &str) -> Option<Value> {
    Some(std::env::var_os(name)?.to_string_lossy().into()).filter(|value| !layer::is_empty(value))
}

/// The proper form of a known setting's value. A plugin's value is the plugin's to judge.
fn check(name: &str, value: &Value) -> Result<Value> {
    if name == "EXTENSIONS" && !value.is_object() {
        return Err(Error::invalid("expected `name: {...}` for each extension"));
    }
    known::find(name).map_or_else(|| Ok(value.clone()), |known| known.kind.check(value))
}
