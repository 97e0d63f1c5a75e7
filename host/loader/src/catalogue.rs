//! Which plugins there are. Finding them reads manifests and nothing else.

use std::collections::HashMap;
use std::env::consts::DLL_EXTENSION;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use brant_base::artifact::{PublicKey, Version};
use brant_base::sync::lock;
use brant_config::brand::Brand;
use brant_config::paths::Paths;
use brant_config::policy::Policy;
use brant_os::sandbox::PluginPlaces;
use brant_sdk::manifest::Manifest;
use brant_sdk::{Context, Error, Result};

use crate::idle::{self, Idle, Note};
use crate::library::Origin;
use crate::shipped::Shipped;
use crate::site::{Installed, Site};
use crate::stamps::{self, Stamp};
use crate::{Bundled, Plugin, Source, crash, grants, manifest};

/// What a program tells the core about its plugins.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The plugins inside the executable.
    #[doc(hidden)]
    pub bundle: &'static [Bundled],
    /// Folders of trusted plugins, in place of the distribution's.
    pub folders: Vec<PathBuf>,
    /// A program whose `main` starts with [`serve_if_child`](crate::serve_if_child), to confine untrusted plugins in.
    /// Without one they are refused.
    pub executable: Option<PathBuf>,
}

/// The plugins of every source, found on first use.
pub struct Catalogue {
    /// What is inside the executable, whether it is in use or not.
    pub embedded: &'static [Bundled],
    pub bundle: &'static [Bundled],
    distribution: Vec<PathBuf>,
    /// The files and folders that the `PLUGIN_PATH` variable lists.
    search_path: Vec<PathBuf>,
    pub(super) site: Arc<Site>,
    found: Mutex<Option<Arc<Found>>>,
    /// Of the sources, at the last [`refresh`](Self::refresh).
    stamps: Mutex<Option<Vec<Stamp>>>,
}

#[derive(Clone, Default)]
struct Found {
    plugins: Vec<Arc<Plugin>>,
    /// Those whose name a later source has taken.
    replaced: Vec<Arc<Plugin>>,
    disabled: Vec<Arc<Plugin>>,
    /// Those in the bundle and the distribution, in use or not.
    shipped: Vec<Shipped>,
    isolated: Vec<String>,
    problems: Vec<String>,
    /// Stands in for the installed plugins, until one of them is wanted.
    idle: Option<Idle>,
}

impl Catalogue {
    pub fn new(setup: Setup, brand: &Brand, paths: &Paths, policy: &Policy) -> Self {
        let Setup { bundle: embedded, mut folders, executable } = setup;
        let bundle = if brand.dir.is_some() || embedded.iter().any(Bundled::is_blanked) { &[] } else { embedded };
        if folders.is_empty() {
            let beside_executable = || Some(executable.as_ref()?.parent()?.to_owned());
            let dir = brand.dir.clone().or_else(|| bundle.is_empty().then(beside_executable)?);
            folders.extend(dir.map(|dir| dir.join("plugins")).filter(|dir| dir.is_dir()));
        }
        let search_path = std::env::var_os(brand.variable("PLUGIN_PATH")).unwrap_or_default();
        Self {
            embedded,
            bundle,
            distribution: folders,
            // An empty entry is dropped here, and never means the current folder.
            search_path: std::env::split_paths(&search_path).flat_map(std::path::absolute).collect(),
            site: Arc::new(Site::new(brand, executable, paths, policy)),
            found: Mutex::default(),
            stamps: Mutex::default(),
        }
    }

    pub fn search_path(&self) -> &[PathBuf] {
        &self.search_path
    }

    pub fn places(&self) -> PluginPlaces {
        let sharing = self.all().into_iter().filter(|plugin| plugin.shares_its_data());
        PluginPlaces {
            executable: self.site.executable.clone(),
            search_path: self.search_path.clone(),
            shared_data: sharing.map(|plugin| plugin.data_dir()).collect(),
        }
    }

    /// Every plugin in use, in the order of the sources.
    pub fn all(&self) -> Vec<Arc<Plugin>> {
        self.found().plugins.clone()
    }

    /// At least the plugins that may take part in a session unasked, such as guards and middleware.
    pub fn in_play(&self) -> Vec<Arc<Plugin>> {
        self.found_so_far().plugins.clone()
    }

    /// The id and description of every extension on offer.
    pub fn extension_offers(&self) -> Vec<(String, String)> {
        let found = self.found_so_far();
        let mut offers = idle::extensions(&found.plugins);
        if let Some(idle) = &found.idle {
            offers.extend_from_slice(&idle.extensions);
        }
        offers
    }

    /// The plugin that offers a provider.
    pub fn provider(&self, id: &str) -> Option<Arc<Plugin>> {
        self.offering("provider", id)
    }

    /// The plugin that offers an extension.
    pub fn extension(&self, id: &str) -> Option<Arc<Plugin>> {
        self.offering("extension", id)
    }

    /// The plugin that keeps the audit trail.
    pub fn audit_keeper(&self) -> Option<Arc<Plugin>> {
        self.found_so_far().plugins.iter().find(|plugin| plugin.keeps_audit()).cloned()
    }

    /// The plugin with this name.
    pub fn named(&self, name: &str) -> Result<Arc<Plugin>> {
        let found = self.found();
        if let Some(plugin) = found.plugins.iter().find(|plugin| plugin.manifest.name == name) {
            return Ok(plugin.clone());
        }
        if found.disabled.iter().any(|plugin| plugin.manifest.name == name) {
            return Err(Error::not_found(self.how_to_enable(name)));
        }
        let command = &self.site.command;
        Err(Error::not_found(format_args!("no plugin is called `{name}`; see `{command} plugin list`")))
    }

    /// The installed plugins that the user has disabled.
    pub fn disabled(&self) -> Vec<Arc<Plugin>> {
        self.found().disabled.clone()
    }

    /// What to tell someone who asks for a provider or an extension that only a disabled plugin offers.
    pub fn disabled_offer(&self, kind: &str, id: &str) -> Option<String> {
        let plugin = self.disabled().into_iter().find(|plugin| plugin.manifest.offers().any(|it| it == (kind, id)))?;
        Some(self.how_to_enable(&plugin.manifest.name))
    }

    /// The version of the shipped plugin that an installed one hides, if that is newer.
    pub fn hidden_by(&self, plugin: &Plugin) -> Option<String> {
        let shipped = self.shipped(&plugin.manifest.name).filter(|_| plugin.source == Source::Installed)?;
        shipped.is_newer_than(&plugin.manifest.version).then_some(shipped.version)
    }

    /// The warning that an installed plugin hides the newer `shipped_version`.
    pub fn hiding_warning(&self, Manifest { name, version, .. }: &Manifest, shipped_version: &str) -> String {
        let command = &self.site.command;
        format!(
            "the installed {name} {version} hides the newer {shipped_version} that comes with {command}; \
             `{command} plugin disable {name}` puts that into use"
        )
    }

    /// One message for each file that could not be used; the other plugins are not affected.
    /// Once only, it also names a plugin that brought an earlier run down.
    pub fn problems(&self) -> Vec<String> {
        self.found_so_far().problems.iter().cloned().chain(self.last_crash()).collect()
    }

    /// Has a crash inside a plugin noted for the next start. This takes over the process's fatal signals.
    pub fn watch_for_crashes(&self) {
        crash::watch(&self.site.crash_note());
    }

    /// Looks at the sources again. Instances that are open stay on the version that they have.
    pub fn reload(&self) {
        *lock(&self.found) = None;
    }

    /// Reloads if a source has changed since the last call. Otherwise what has been checked and copied stays so.
    pub fn refresh(&self) {
        let mut last = lock(&self.stamps);
        let now = Some(stamps::of(&self.sources()));
        if *last != now {
            *last = now;
            self.reload();
        }
    }

    /// The files, and the folders of files, that say which plugins there are and how they run.
    pub fn sources(&self) -> Vec<PathBuf> {
        let Site { store, publishers, .. } = &*self.site;
        // The store's index, and a folder of versions for each plugin.
        let mut places = stamps::entries(&store.index_path().with_file_name("")).unwrap_or_default();
        places.extend([publishers.dir.clone(), self.site.isolated_list()]);
        places.extend(publishers.managed.iter().chain(&self.distribution).chain(&self.search_path).cloned());
        places
    }

    /// The settings that any plugin reads.
    pub fn setting_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for plugin in self.all() {
            let of_providers = plugin.manifest.providers.iter().flat_map(|provider| &provider.keys);
            names.extend(of_providers.chain(&plugin.manifest.settings).map(|setting| setting.name.clone()));
        }
        names
    }

    /// The settings that any plugin calls secret. A key stays secret when its plugin is replaced or disabled.
    pub fn secret_names(&self) -> Vec<String> {
        let found = self.found_so_far();
        let mut names = idle::secrets(&found.plugins);
        names.extend(idle::secrets(&found.replaced));
        names.extend(idle::secrets(&found.disabled));
        if let Some(idle) = &found.idle {
            names.extend_from_slice(&idle.secrets);
        }
        names
    }

    /// The libraries in the distribution's folders, whatever has replaced them.
    pub fn distribution_files(&self) -> Result<Vec<PathBuf>> {
        let files = self.distribution.iter().map(|place| libraries_in(place).context(place.display()));
        Ok(files.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The plugin of this name that comes with the program.
    pub(super) fn shipped(&self, name: &str) -> Option<Shipped> {
        self.found_so_far().shipped(name).cloned()
    }

    /// The same, whether or not another has replaced it; none if the policy refuses it.
    pub fn shipped_plugin(&self, name: &str) -> Option<Arc<Plugin>> {
        let found = self.found();
        let is_it = |plugin: &&Arc<Plugin>| plugin.source <= Source::Distribution && plugin.manifest.name == name;
        found.replaced.iter().chain(&found.plugins).rfind(is_it).cloned()
    }

    fn how_to_enable(&self, name: &str) -> String {
        format!("the plugin {name} is disabled; run `{} plugin enable {name}`", self.site.command)
    }

    fn last_crash(&self) -> Option<String> {
        let (name, cause) = crash::take_note(&self.site.crash_note())?;
        let can_isolate = self.named(&name).is_ok_and(|it| it.trusted && grants::check_isolable(&it.manifest).is_ok());
        let offer = format!("; `{} plugin isolate {name}` makes such a crash cost one call", self.site.command);
        Some(format!("the plugin {name} brought down the last run ({cause}){}", if can_isolate { &offer } else { "" }))
    }

    fn offering(&self, kind: &str, id: &str) -> Option<Arc<Plugin>> {
        let offers = |plugin: &&Arc<Plugin>| plugin.manifest.offers().any(|offer| offer == (kind, id));
        let find = |found: Arc<Found>| found.plugins.iter().find(offers).cloned();
        find(self.found_so_far()).or_else(|| find(self.found()))
    }

    fn found(&self) -> Arc<Found> {
        let mut slot = lock(&self.found);
        let found = slot.get_or_insert_with(|| Arc::new(self.scan()));
        if found.idle.is_some() {
            let found = Arc::make_mut(found);
            found.idle = None;
            self.scan_installed(found);
            found.drop_rivals();
        }
        found.clone()
    }

    fn found_so_far(&self) -> Arc<Found> {
        lock(&self.found).get_or_insert_with(|| Arc::new(self.scan())).clone()
    }

    fn scan(&self) -> Found {
        let mut found = Found::default();
        found.isolated = found.unless_problem(self.site.isolated_names()).unwrap_or_default();
        for bundled in self.bundle {
            let manifest = manifest::parse(bundled.manifest.as_bytes()).context("a bundled plugin");
            if let Some(manifest) = found.unless_problem(manifest) {
                self.add_uninstalled(manifest, Source::Bundled, Origin::Bundle(bundled), &mut found);
            }
        }
        self.scan_places(&self.distribution, Source::Distribution, &mut found);
        let shipped_in_use = found.plugins.len();
        let note = self.note(&found.plugins);
        found.idle = note.as_ref().and_then(Note::read);
        if found.idle.is_none() {
            self.scan_installed(&mut found);
        }
        self.scan_places(&self.search_path, Source::Path, &mut found);
        found.drop_rivals();
        if let Some(note) = note
            && found.idle.is_none()
            && found.problems.is_empty()
            && found.replaced.is_empty()
        {
            note.write(&found.plugins[shipped_in_use..], &found.disabled, &self.site.cache);
        }
        found
    }

    /// None if more than the index and the shipped plugins bears on what is found, such as a policy.
    fn note(&self, shipped: &[Arc<Plugin>]) -> Option<Note> {
        let Site { cache, store, policy, publishers, .. } = &*self.site;
        let path = cache.note_on(&store.index_path())?;
        let is_plain = self.search_path.is_empty() && !policy.restricts_plugins();
        (is_plain && publishers.read().iter().all(Result::is_ok)).then(|| Note::new(path, shipped))
    }

    fn scan_places(&self, places: &[PathBuf], source: Source, found: &mut Found) {
        for place in places {
            for path in found.unless_problem(libraries_in(place).context(place.display())).unwrap_or_default() {
                let read = || manifest::read(&object::ReadCache::new(File::open(&path)?));
                if let Some(manifest) = found.unless_problem(read().context(path.display())) {
                    self.add_uninstalled(manifest, source, Origin::File(path), found);
                }
            }
        }
    }

    /// Adds a plugin of the bundle, the distribution or the plugin path, if the policy admits it.
    fn add_uninstalled(&self, manifest: Manifest, source: Source, origin: Origin, found: &mut Found) {
        let file = if let Origin::File(path) = &origin { Some(path.clone()) } else { None };
        let admitted = self.site.admit(&manifest, source, None, || self.site.signer_of(file.as_ref()?));
        if source != Source::Path {
            let refusal = admitted.as_ref().err().map(|error| error.message.clone());
            let Manifest { name, version, .. } = &manifest;
            found.shipped.push(Shipped { name: name.clone(), version: version.clone(), source, file, refusal });
        }
        found.add(admitted.map(|()| Plugin::new(manifest, source, origin, &self.site)));
    }

    fn scan_installed(&self, found: &mut Found) {
        // A start may pay for this, so the index and the manifests in it are parsed in one pass.
        let items = found.unless_problem(self.site.store.items_as::<Installed<Box<Manifest>>>()).unwrap_or_default();
        if items.is_empty() {
            return;
        }
        let publishers = self.site.publishers.read().into_iter();
        let keys: Vec<_> = publishers.filter_map(|it| Some(found.unless_problem(it)?.key)).collect();
        for (name, item) in items {
            let is_disabled = item.disabled;
            let Some(mut version) = item.into_current() else { continue };
            let agreed_to_hide = version.details.hides.take();
            let signer = version.signer.clone();
            let hash = version.hash.clone();
            let plugin = self.installed_plugin(&name, version, &keys);
            if is_disabled {
                found.disabled.extend(plugin.ok().map(Arc::new));
                continue;
            }
            let admit = |it: Plugin| {
                self.site.admit(&it.manifest, Source::Installed, Some(&hash), || signer.clone()).map(|()| it)
            };
            let plugin = plugin.and_then(admit).context(format_args!("the installed plugin {name}"));
            if let (Ok(plugin), Some(shipped)) = (&plugin, found.shipped(&name))
                && shipped.is_newer_than(&plugin.manifest.version)
                && agreed_to_hide.as_ref() != Some(&shipped.version)
            {
                found.problems.push(self.hiding_warning(&plugin.manifest, &shipped.version));
            }
            found.add(plugin);
        }
    }

    /// Trust is decided here and not at install, so that it follows the list of publishers.
    fn installed_plugin(
        &self,
        name: &str,
        version: Version<Installed<Box<Manifest>>>,
        publishers: &[PublicKey],
    ) -> Result<Plugin> {
        let origin = Origin::Installed { path: self.site.store.path(name, &version), hash: version.hash };
        let manifest = *version.details.manifest;
        manifest::check(&manifest)?;
        let mut plugin = Plugin::new(manifest, Source::Installed, origin, &self.site);
        plugin.data_name = version.details.data_name;
        plugin.trusted = version.details.trusted || version.signer.as_ref().is_some_and(|key| publishers.contains(key));
        Ok(plugin)
    }
}

impl Found {
    fn add(&mut self, plugin: Result<Plugin>) {
        let Some(mut plugin) = self.unless_problem(plugin) else { return };
        // A shipped plugin that the policy refuses is not missed once another version stands in for it.
        if let Some(refusal) = self.shipped(&plugin.manifest.name).and_then(|shipped| shipped.refusal.clone()) {
            self.problems.retain(|problem| *problem != refusal);
        }
        // Nothing that is in a user's hands may come between the host and the audit trail.
        plugin.trusted &= plugin.keeps_audit() || !self.isolated.contains(&plugin.manifest.name);
        match self.plugins.iter_mut().find(|old| old.manifest.name == plugin.manifest.name) {
            Some(old) if old.keeps_audit() && plugin.source > Source::Distribution => {
                let Manifest { name, version, .. } = &plugin.manifest;
                let reason = "the one that comes with the program keeps the audit trail";
                self.problems
                    .push(format!("the plugin {name} {version} cannot be used, as {reason}; remove or rename it"));
            }
            Some(old) => self.replaced.push(std::mem::replace(old, Arc::new(plugin))),
            None => self.plugins.push(Arc::new(plugin)),
        }
    }

    fn shipped(&self, name: &str) -> Option<&Shipped> {
        self.shipped.iter().rfind(|shipped| shipped.name == name)
    }

    fn unless_problem<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.problems.push(error.message)).ok()
    }

    /// Leaves out a plugin that claims an id of an earlier one: only a name replaces, and never by accident.
    fn drop_rivals(&mut self) {
        let all = std::mem::take(&mut self.plugins);
        let mut owners = HashMap::with_capacity(all.len() * 2);
        for plugin in &all {
            let name = plugin.manifest.name.as_str();
            match plugin.manifest.offers().find_map(|offer| Some((offer, *owners.get(&offer)?))) {
                Some((offer, owner)) => self.problems.push(manifest::rivalry(name, owner, offer)),
                None => {
                    owners.extend(plugin.manifest.offers().map(|offer| (offer, name)));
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
