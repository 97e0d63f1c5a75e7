//! Installed plugins that do nothing until they are named, so that a start need not read their manifests.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Plugin;
use crate::cache::Cache;

/// All that a session needs to know of them. It is noted in the cache, once they have been read and found in order.
#[derive(Clone, Serialize, Deserialize)]
pub struct Idle {
    /// The host and the plugins that it ships, beside which they were found in order.
    beside: String,
    pub secrets: Vec<String>,
    /// Ids, with their descriptions.
    pub extensions: Vec<(String, String)>,
}

/// Where that is noted, for one state of the index and one set of shipped plugins.
pub struct Note {
    path: PathBuf,
    beside: String,
}

impl Note {
    pub fn new(path: PathBuf, shipped: &[Arc<Plugin>]) -> Self {
        let mut words = vec![env!("CARGO_PKG_VERSION")];
        for plugin in shipped {
            words.push(&plugin.manifest.name);
            for (kind, id) in plugin.manifest.offers() {
                words.extend([kind, id]);
            }
        }
        Self { path, beside: words.join(" ") }
    }

    pub fn read(&self) -> Option<Idle> {
        let idle: Idle = serde_json::from_str(&fs::read_to_string(&self.path).ok()?).ok()?;
        (idle.beside == self.beside).then_some(idle)
    }

    /// Writes it, unless one of `installed` may take part in a session unasked.
    pub fn write(self, installed: &[Arc<Plugin>], disabled: &[Arc<Plugin>], cache: &Cache) {
        let acts = |plugin: &Arc<Plugin>| {
            let manifest = &plugin.manifest;
            !manifest.guards.is_empty()
                || !manifest.middleware.is_empty()
                || manifest.extensions.iter().any(|offer| offer.default_enabled || !offer.removed.is_empty())
        };
        if !installed.iter().any(acts) {
            let secrets = [secrets(installed), secrets(disabled)].concat();
            let idle = Idle { beside: self.beside, secrets, extensions: extensions(installed) };
            // Failing only makes the next start slower.
            let _ = serde_json::to_vec(&idle).map(|json| cache.write(&self.path, &json));
        }
    }
}

/// The settings that any of `plugins` calls secret.
pub fn secrets(plugins: &[Arc<Plugin>]) -> Vec<String> {
    let keys = plugins.iter().flat_map(|plugin| {
        plugin.manifest.providers.iter().flat_map(|provider| &provider.keys).chain(&plugin.manifest.settings)
    });
    keys.filter(|key| key.secret).map(|key| key.name.clone()).collect()
}

/// The id and description of each extension that they offer.
pub fn extensions(plugins: &[Arc<Plugin>]) -> Vec<(String, String)> {
    let offers = plugins.iter().flat_map(|plugin| &plugin.manifest.extensions);
    offers.map(|offer| (offer.id.clone(), offer.description.clone())).collect()
}
