//! Which plugins there are. Finding them reads manifests and nothing else.

use std::collections::HashMap;
use std::env::consts::DLL_EXTENSION;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::cache::Cache;
use super::library::Origin;
use super::{Bundled, Plugin, Source, manifest};
use crate::brand::Brand;
use crate::paths::Paths;
use crate::sync::lock;
use crate::{Context, Result};

/// What a program tells the core about its plugins.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The plugins inside the executable.
    pub bundle: &'static [Bundled],
    /// Folders of trusted plugins, in place of the distribution's.
    pub folders: Vec<PathBuf>,
}

/// The plugins of every source, found on first use.
pub struct Catalogue {
    bundle: &'static [Bundled],
    distribution: Vec<PathBuf>,
    /// The files and folders that `path_variable` lists.
    search_path: Vec<PathBuf>,
    cache: Arc<Cache>,
    found: Mutex<Option<Arc<Found>>>,
}

#[derive(Default)]
struct Found {
    plugins: Vec<Arc<Plugin>>,
    problems: Vec<String>,
}

impl Catalogue {
    pub fn new(setup: Setup, brand: &Brand, paths: &Paths) -> Self {
        let Setup { bundle, mut folders } = setup;
        if folders.is_empty() {
            let beside_executable = || Some(std::env::current_exe().ok()?.parent()?.to_owned());
            let dir = brand.dir.clone().or_else(|| bundle.is_empty().then(beside_executable)?);
            folders.extend(dir.map(|dir| dir.join("plugins")).filter(|dir| dir.is_dir()));
        }
        let search_path = std::env::var_os(brand.variable("PLUGIN_PATH")).unwrap_or_default();
        Self {
            bundle: if brand.dir.is_some() { &[] } else { bundle },
            distribution: folders,
            // An empty entry is dropped here, and never means the current folder.
            search_path: std::env::split_paths(&search_path).flat_map(std::path::absolute).collect(),
            cache: Arc::new(Cache { dir: paths.own.state.join("plugin-cache") }),
            found: Mutex::default(),
        }
    }

    /// Every plugin in use, in the order of the sources.
    pub fn all(&self) -> Vec<Arc<Plugin>> {
        self.found().plugins.clone()
    }

    /// The plugin that offers a provider.
    pub fn provider(&self, id: &str) -> Option<Arc<Plugin>> {
        self.offering("provider", id)
    }

    /// The plugin that offers an extension.
    pub fn extension(&self, id: &str) -> Option<Arc<Plugin>> {
        self.offering("extension", id)
    }

    /// One message for each file that could not be used. The other plugins are not affected.
    pub fn problems(&self) -> Vec<String> {
        self.found().problems.clone()
    }

    /// Looks at the sources again. Instances that are open stay on the version that they have.
    pub fn reload(&self) {
        *lock(&self.found) = None;
    }

    fn offering(&self, kind: &str, id: &str) -> Option<Arc<Plugin>> {
        let offers = |plugin: &&Arc<Plugin>| manifest::offers(&plugin.manifest).any(|offer| offer == (kind, id));
        self.found().plugins.iter().find(offers).cloned()
    }

    fn found(&self) -> Arc<Found> {
        lock(&self.found).get_or_insert_with(|| Arc::new(self.scan())).clone()
    }

    fn scan(&self) -> Found {
        let mut found = Found::default();
        for bundled in self.bundle {
            let manifest = manifest::parse(bundled.manifest.as_bytes()).context("a bundled plugin");
            found.add(manifest.map(|it| Plugin::new(it, Source::Bundled, Origin::Bundle(bundled), &self.cache)));
        }
        self.scan_places(&self.distribution, Source::Distribution, &mut found);
        self.scan_places(&self.search_path, Source::Path, &mut found);
        found.drop_rivals();
        found
    }

    fn scan_places(&self, places: &[PathBuf], source: Source, found: &mut Found) {
        for place in places {
            match libraries_in(place).context(place.display()) {
                Ok(files) => files.iter().for_each(|file| found.add(self.read(file, source))),
                Err(error) => found.problems.push(error.message),
            }
        }
    }

    fn read(&self, path: &Path, source: Source) -> Result<Plugin> {
        let file = File::open(path).context(path.display())?;
        let manifest = manifest::read(&object::ReadCache::new(file)).context(path.display())?;
        Ok(Plugin::new(manifest, source, Origin::File(path.into()), &self.cache))
    }
}

impl Found {
    fn add(&mut self, plugin: Result<Plugin>) {
        match plugin.map(Arc::new) {
            Ok(plugin) => match self.plugins.iter_mut().find(|old| old.manifest.name == plugin.manifest.name) {
                Some(old) => *old = plugin,
                None => self.plugins.push(plugin),
            },
            Err(error) => self.problems.push(error.message),
        }
    }

    /// Leaves out a plugin that claims an id of an earlier one: only a name replaces, and never by accident.
    fn drop_rivals(&mut self) {
        let all = std::mem::take(&mut self.plugins);
        let mut owners = HashMap::new();
        for plugin in &all {
            let name = plugin.manifest.name.as_str();
            match manifest::offers(&plugin.manifest).find_map(|offer| Some((offer, *owners.get(&offer)?))) {
                Some(((kind, id), owner)) => self.problems.push(format!(
                    "the plugin {name} is left out, as {owner} already offers the {kind} `{id}`; \
                     remove one of them, or give the {kind} another id"
                )),
                None => {
                    owners.extend(manifest::offers(&plugin.manifest).map(|offer| (offer, name)));
                    self.plugins.push(plugin.clone());
                }
            }
        }
    }
}

/// `place` if it is a file, else the libraries directly inside it, by name.
fn libraries_in(place: &Path) -> Result<Vec<PathBuf>> {
    if place.is_file() {
        return Ok(vec![place.into()]);
    }
    let mut files: Vec<_> = fs::read_dir(place)?.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == DLL_EXTENSION) && file.is_file());
    files.sort();
    Ok(files)
}
