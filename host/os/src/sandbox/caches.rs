//! The caches of package managers. Only programs with the same rights in the same workspace share them, so what one
//! plants there is never run by the user's own builds, in another project, or with more rights.

use std::fs::{self, DirEntry, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use brant_base::artifact;
use brant_base::files::entries;
use brant_base::http::Url;
use brant_config::paths::Paths;
use brant_system::files;

use super::{Level, registries};
use crate::confine::resolve;

/// In the state folder.
pub const FOLDER: &str = "sandbox-caches";
/// Its time is that of the last session. It lies beside what tools can write.
const LAST_USED: &str = "last-used";
/// Cargo's is apart, so that no tool can put a link in the place of a folder in which we write.
const WRITABLE: [&str; 2] = ["cargo", "others"];
const DAYS_KEPT: u64 = 30;

/// What a program cannot run without, by the variable that moves it.
const ALWAYS: [(&str, &str); 6] = [
    ("npm_config_cache", "npm"),
    ("NPM_CONFIG_CACHE", "npm"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_TOOL_DIR", "uv-tools"),
    ("GOCACHE", "go-build"),
];
const GO_DOWNLOADS: [(&str, &str); 2] = [("GOPATH", "go"), ("GOMODCACHE", "go/pkg/mod")];

#[derive(Clone, Debug)]
pub struct Caches {
    folder: PathBuf,
    workspace: PathBuf,
    level: Level,
    home: PathBuf,
    /// The user's own.
    cargo_home: PathBuf,
}

impl Caches {
    /// Those of tools.
    pub fn of(paths: &Paths, workspace: &Path, level: Level, network: bool) -> Self {
        Self {
            folder: resolve(&paths.own.state.join(FOLDER)).join(folder_name(workspace, level, network, None)),
            workspace: workspace.into(),
            level,
            home: paths.home.clone(),
            cargo_home: resolve(&env::var_os("CARGO_HOME").map_or_else(|| paths.home.join(".cargo"), PathBuf::from)),
        }
    }

    /// Those of the same session's programs that have this reach.
    pub fn for_reach(&self, network: bool, own_data: Option<&Path>) -> Self {
        let name = folder_name(&self.workspace, self.level, network, own_data);
        Self { folder: self.folder.with_file_name(name), ..self.clone() }
    }

    pub fn writable(&self) -> [PathBuf; 2] {
        WRITABLE.map(|name| self.folder.join(name))
    }

    /// Readies the folders, unless the home is read-only, and gives the variables that lead to them.
    pub fn open(
        &self,
        can_reach: impl Fn(&Url) -> bool,
        is_hidden: impl Fn(&Path) -> bool,
    ) -> Vec<(&'static str, PathBuf)> {
        let made = self.writable().iter().try_for_each(fs::create_dir_all);
        if made.and_then(|()| fs::write(self.folder.join(LAST_USED), "\n")).is_err() {
            return Vec::new();
        }
        self.remove_stale_ones();
        let [cargo, others] = self.writable();
        let mut variables: Vec<_> = ALWAYS.map(|(name, folder)| (name, others.join(folder))).into();
        // Go and cargo can build from the user's downloads without writing there, which is best where none can be added.
        if registries::of_go(&self.home).iter().any(&can_reach) {
            variables.extend(GO_DOWNLOADS.map(|(name, folder)| (name, others.join(folder))));
        }
        if registries::of_cargo(&self.workspace, &self.cargo_home).iter().any(&can_reach) {
            self.copy_cargo_config(&cargo, is_hidden);
            variables.push(("CARGO_HOME", cargo));
        }
        variables
    }

    fn copy_cargo_config(&self, new_home: &Path, is_hidden: impl Fn(&Path) -> bool) {
        // Cargo also looks on the way up from the workspace, and would then read the user's config twice.
        let is_found_anyway = self.workspace.ancestors().any(|folder| folder.join(".cargo") == self.cargo_home);
        for name in registries::CARGO_CONFIGS {
            let _ = fs::remove_file(new_home.join(name));
            let original = self.cargo_home.join(name);
            if !is_found_anyway
                && !is_hidden(&original)
                && let Ok(text) = fs::read(&original)
            {
                let _ = File::create_new(new_home.join(name)).and_then(|mut copy| copy.write_all(&text));
            }
        }
    }

    fn remove_stale_ones(&self) {
        let age = |folder: &Path| folder.join(LAST_USED).metadata().ok()?.modified().ok()?.elapsed().ok();
        let all = self.folder.parent().into_iter().flat_map(entries).map(|entry| entry.path());
        let stale = all.filter(|it| age(it) > Some(Duration::from_hours(DAYS_KEPT * 24)));
        // Moved aside first, as another program may be about to start with one of them.
        let move_aside = |folder: PathBuf| {
            let aside = folder.with_extension("old");
            fs::rename(&folder, &aside).ok().map(|()| aside)
        };
        let stale: Vec<_> = stale.filter_map(move_aside).collect();
        if !stale.is_empty() {
            let _ = thread::Builder::new().spawn(move || stale.iter().try_for_each(|folder| remove(folder)));
        }
    }
}

/// Empties those of every workspace. A running session's rights hold for its very folders, so those stay.
pub fn empty_all(paths: &Paths) -> io::Result<()> {
    // A tool that is still writing can make one removal fail, which must not spare the rest.
    let mut outcome = Ok(());
    for cache in entries(&paths.own.state.join(FOLDER)) {
        let [cargo, others] = WRITABLE.map(|name| cache.path().join(name));
        // The copy of cargo's config stays, as it is made only when a session starts.
        let is_config = |entry: &DirEntry| registries::CARGO_CONFIGS.iter().any(|name| entry.file_name() == *name);
        for entry in entries(&cargo).filter(|entry| !is_config(entry)).chain(entries(&others)) {
            outcome = outcome.and(remove_entry(&entry));
        }
    }
    outcome
}

fn folder_name(workspace: &Path, level: Level, network: bool, own_data: Option<&Path>) -> String {
    let rights = format!("{level} {network}");
    let own_data = own_data.unwrap_or(Path::new(""));
    let key = [workspace.as_os_str().as_encoded_bytes(), rights.as_bytes(), own_data.as_os_str().as_encoded_bytes()];
    artifact::hash(&key.join(&0))[..16].into()
}

/// The mark goes last, so that a later session finishes what this one does not.
fn remove(cache: &Path) -> io::Result<()> {
    for entry in entries(cache).filter(|entry| entry.file_name() != LAST_USED) {
        remove_entry(&entry)?;
    }
    fs::remove_dir_all(cache)
}

fn remove_entry(entry: &DirEntry) -> io::Result<()> {
    if !entry.file_type()?.is_dir() {
        return fs::remove_file(entry.path());
    }
    unlock(&entry.path());
    fs::remove_dir_all(entry.path())
}

/// Go makes the folders of its modules read-only. A running tool could swap in a link, so only the owner gains rights.
fn unlock(folder: &Path) {
    if let Ok(open) = files::only_plain(File::options().read(true)).open(folder)
        && let Ok(metadata) = open.metadata()
    {
        let _ = files::set_mode_of(&open, files::mode(&metadata) | 0o700);
    }
    for entry in entries(folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        unlock(&entry.path());
    }
}
