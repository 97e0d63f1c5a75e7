//! Providers that users define in `custom_providers/*.json`, and the gateway that a brand defines alike.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brant_base::files;
use brant_config::brand::serves_engine;
use brant_context::App;
use brant_loader::Plugin;
use brant_sdk::endpoint::Definition;
use brant_sdk::manifest::ProviderInfo;
use brant_sdk::{Context, Error, Result};
use serde_json::Value;

use super::Provider;

/// One file, which may be broken: that only matters to whoever asks for its provider.
pub(super) struct ProviderFile {
    /// The `name` inside, or the file's own if that cannot be read.
    pub id: String,
    path: PathBuf,
    pub contents: Result<(Definition, Value)>,
}

/// The files, strongest first, one for each id. No user's file replaces the brand's gateway.
pub(super) fn all(app: &App) -> Vec<ProviderFile> {
    let mut found: Vec<ProviderFile> = Vec::new();
    if let Some((id, contents)) = app.brand.gateway_id().zip(app.brand.gateway_definition()) {
        found.push(ProviderFile { id, path: app.brand.file(), contents });
    }
    for folders in app.paths.all_folders() {
        let entries = files::entries(&folders.config.join("custom_providers"));
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(|path| is_provider_file(path)).collect();
        paths.sort();
        for file in paths.into_iter().map(ProviderFile::read) {
            if found.iter().all(|earlier| earlier.id != file.id) {
                found.push(file);
            }
        }
    }
    found
}

fn is_provider_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.ends_with(".json") && !name.starts_with('.') && path.is_file()
}

impl ProviderFile {
    fn read(path: PathBuf) -> Self {
        let contents = parse(&path);
        let name = contents.as_ref().ok().map(|(definition, _)| definition.name.trim()).filter(|name| !name.is_empty());
        let id = name.unwrap_or(&path.file_stem().unwrap_or_default().to_string_lossy()).to_lowercase();
        Self { id, path, contents }
    }

    /// Pairs the file with the plugin that serves its engine.
    pub fn provider(self, app: &App) -> Result<Provider> {
        let (definition, config) = self.contents?;
        let plugin = if app.brand.gateway_id().as_ref() == Some(&self.id) {
            app.gateway_plugin()?
        } else {
            plugin_of(app, &definition.engine).context(self.path.display())?
        };
        let info = ProviderInfo {
            display_name: if definition.display_name.is_empty() { &self.id } else { &definition.display_name }.clone(),
            description: definition.description.clone(),
            default_model: definition.models.first().map(|model| model.name.clone()).unwrap_or_default(),
            keys: definition.keys(),
            id: self.id,
            config,
            ..ProviderInfo::default()
        };
        Ok(Provider { plugin, info, definition: Some(Arc::new(definition)) })
    }
}

fn plugin_of(app: &App, engine: &str) -> Result<Arc<Plugin>> {
    let plugins = app.plugins.all();
    plugins.iter().find(|plugin| serves_engine(&plugin.manifest, engine)).cloned().ok_or_else(|| {
        let engine = engine.trim().to_lowercase();
        let engines: Vec<_> = plugins.iter().flat_map(|plugin| plugin.manifest.engines.clone()).collect();
        Error::invalid(format_args!("no plugin serves the engine `{engine}`; there are: {}", engines.join(", ")))
    })
}

fn parse(path: &Path) -> Result<(Definition, Value)> {
    let json = serde_json::from_str(&files::read_text(path)?)
        .map_err(|error| Error::invalid(format_args!("{}:{}: not JSON: {error}", path.display(), error.line())))?;
    let definition = Definition::read(&json).context(path.display())?;
    match [("engine", &definition.engine), ("base_url", &definition.base_url)]
        .iter()
        .find(|(_, value)| value.is_empty())
    {
        Some((key, _)) => Err(Error::invalid(format_args!("{}: `{key}` is missing", path.display()))),
        None => Ok((definition, json)),
    }
}
