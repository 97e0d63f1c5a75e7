//! Settings, from flags, the environment and files.
//!
//! Strongest first: flags, the environment, a trusted project's config, the user's, goose's, the system's,
//! the brand's defaults, and the defaults in [`known`].

pub(crate) mod document;
mod extension;
mod kind;
pub mod known;
mod layer;
mod mode;
mod names;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use self::document::Document;
pub use self::extension::{ExtensionConfig, ExtensionKind};
pub use self::kind::{Kind, as_text};
use self::layer::Layer;
pub use self::mode::Mode;
use self::names::Names;
use crate::brand::Brand;
use crate::paths::Paths;
use crate::{App, Context, Result};

/// The settings as they were when loaded. Cheap to clone.
///
/// A key may be spelled in any of its ways: `MAX_TURNS`, `max_turns`, `GOOSE_MAX_TURNS`.
#[derive(Clone)]
pub struct Settings {
    flags: BTreeMap<String, Value>,
    loaded: Arc<Loaded>,
}

struct Loaded {
    names: Names,
    /// Strongest first.
    layers: Vec<Layer>,
    extensions: Vec<ExtensionConfig>,
    warnings: Vec<String>,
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
    /// Reads and checks everything that applies in `working_dir`.
    pub fn load(app: &App, working_dir: impl AsRef<Path>) -> Result<Self> {
        let _ = working_dir.as_ref();
        Self::outside_projects(&app.brand, &app.paths)
    }

    pub(crate) fn outside_projects(brand: &Brand, paths: &Paths) -> Result<Self> {
        let names = Names::new(brand);
        let documents = config_files(paths).into_iter().filter_map(|path| Document::read(&path).transpose());
        let layers = documents.map(|document| Layer::new(document?, &names)).collect::<Result<Vec<_>>>()?;
        let (extensions, warnings) = layer::extensions(&layers);
        let settings =
            Self { flags: BTreeMap::new(), loaded: Arc::new(Loaded { names, layers, extensions, warnings }) };
        for known in known::KNOWN {
            if let Some((value, source)) = settings.variable(known.name) {
                known.kind.check(&value).context(source)?;
            }
        }
        Ok(settings)
    }

    /// Sets `key` above every other source. Fails if the value is not one that the key takes.
    pub fn set_flag(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        let name = self.loaded.names.canonical(key);
        let value = check(&name, &value.into()).context(name.to_lowercase())?;
        self.flags.insert(name, value);
        Ok(())
    }

    /// The value in force, and where it came from.
    pub fn lookup(&self, key: &str) -> Option<(Value, Source)> {
        let name = self.loaded.names.canonical(key);
        if name == "MODEL"
            && let Some(provider) = self.provider()
        {
            return self.find_model(&provider);
        }
        let default = || known::find(&name).filter(|known| !known.default.is_empty()).map(|known| known.default.into());
        let (value, source) = self
            .above_files(key)
            .or_else(|| self.in_files(|layer| Some(layer.values.get(&name)?.value.clone())))
            .or_else(|| Some((default()?, Source::Default)))?;
        Some((check(&name, &value).unwrap_or(value), source))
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

    pub fn mode(&self) -> Result<Mode> {
        Ok(self.get("MODE")?.unwrap_or_default())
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

    /// What was passed over while loading, for the user to see.
    pub fn warnings(&self) -> &[String] {
        &self.loaded.warnings
    }

    fn find_model(&self, provider: &str) -> Option<(Value, Source)> {
        self.above_files("MODEL").or_else(|| self.in_files(|layer| layer.model(provider).map(Value::from)))
    }

    fn above_files(&self, key: &str) -> Option<(Value, Source)> {
        let flag = self.flags.get(&self.loaded.names.canonical(key));
        flag.map(|value| (value.clone(), Source::Flag)).or_else(|| self.variable(key))
    }

    fn variable(&self, key: &str) -> Option<(Value, Source)> {
        self.loaded.names.variables(key).into_iter().find_map(|name| {
            let value = Value::from(std::env::var_os(&name)?.to_string_lossy());
            (!layer::is_empty(&value)).then_some((value, Source::Variable(name)))
        })
    }

    fn in_files(&self, find: impl Fn(&Layer) -> Option<Value>) -> Option<(Value, Source)> {
        self.loaded.layers.iter().find_map(|layer| Some((find(layer)?, Source::File(layer.document.path.clone()))))
    }

    /// Where the user must go to mend the value of `key`.
    fn blame(&self, key: &str, source: &Source) -> String {
        let name = self.loaded.names.canonical(key);
        let written = self.loaded.layers.iter().find_map(|layer| Some((layer, &layer.values.get(&name)?.key)));
        match (source, written) {
            (Source::File(_), Some((layer, key))) => format!("{}: {key}", layer.document.place(&[key])),
            (Source::Variable(_), _) => source.to_string(),
            _ => key.into(),
        }
    }
}

/// The proper form of a known setting's value. A plugin's value is the plugin's to judge.
fn check(name: &str, value: &Value) -> Result<Value> {
    known::find(name).map_or_else(|| Ok(value.clone()), |known| known.kind.check(value))
}

/// The files that apply in every folder, strongest first.
fn config_files(paths: &Paths) -> Vec<PathBuf> {
    let mut files = vec![paths.config_file()];
    if let Some(goose) = &paths.goose {
        files.push(goose.config.join("config.yaml"));
        let more = std::env::var_os("GOOSE_ADDITIONAL_CONFIG_FILES").unwrap_or_default();
        let more: Vec<_> = std::env::split_paths(&more).filter(|path| !path.as_os_str().is_empty()).collect();
        files.extend(more.into_iter().rev());
    }
    files.push(paths.system.join("config.yaml"));
    files.extend(paths.goose.as_ref().map(|_| paths.system.with_file_name("goose").join("config.yaml")));
    files
}
