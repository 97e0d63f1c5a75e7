//! The caches of package managers. Each workspace has its own, so what a tool plants there reaches neither the user's
//! own builds nor another project's.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use brant_base::artifact;
use brant_config::paths::Paths;

use crate::confine::resolve;

const FOLDER: &str = "sandbox-caches";
/// Its time is that of the last session. It lies beside what tools can write.
const LAST_USED: &str = "last-used";
const DAYS_KEPT: u64 = 30;
const CARGO_CONFIGS: [&str; 2] = ["config", "config.toml"];

/// What a program cannot run without, by the variable that moves it.
const ALWAYS: [(&str, &str); 6] = [
    ("npm_config_cache", "npm"),
    ("NPM_CONFIG_CACHE", "npm"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_TOOL_DIR", "uv-tools"),
    ("GOCACHE", "go-build"),
];
/// Go and cargo can build from the user's downloads without writing there, which is best where none can be added.
const WITH_DOWNLOADS: [(&str, &str); 2] = [("GOPATH", "go"), ("GOMODCACHE", "go/pkg/mod")];

#[derive(Debug)]
pub struct Caches {
    folder: PathBuf,
    /// The user's home for cargo, unless cargo finds its config anyway, on the way up from the workspace.
    cargo_home: Option<PathBuf>,
}

impl Caches {
    pub fn of(paths: &Paths, workspace: &Path) -> Self {
        let name = artifact::hash(workspace.as_os_str().as_encoded_bytes());
        let cargo_home = resolve(&env::var_os("CARGO_HOME").map_or_else(|| paths.home.join(".cargo"), PathBuf::from));
        let is_found = workspace.ancestors().any(|folder| folder.join(".cargo") == cargo_home);
        Self {
            folder: resolve(&paths.own.state.join(FOLDER)).join(&name[..16]),
            cargo_home: (!is_found).then_some(cargo_home),
        }
    }

    /// Cargo's is apart, so that no tool can put a link in the place of a folder in which we write.
    pub fn writable(&self) -> [PathBuf; 2] {
        ["cargo", "others"].map(|name| self.folder.join(name))
    }

    /// Readies the folders, which exist by now unless the home is read-only, and gives the variables that lead to them.
    pub fn open(&self, can_download: bool, is_hidden: impl Fn(&Path) -> bool) -> Vec<(&'static str, PathBuf)> {
        if fs::write(self.folder.join(LAST_USED), "\n").is_err() {
            return Vec::new();
        }
        self.remove_stale_ones();
        let [cargo, others] = self.writable();
        let mut variables: Vec<_> = ALWAYS.map(|(name, folder)| (name, others.join(folder))).into();
        if !can_download {
            return variables;
        }
        for name in CARGO_CONFIGS {
            let _ = fs::remove_file(cargo.join(name));
            let original = self.cargo_home.as_ref().map(|home| home.join(name)).filter(|file| !is_hidden(file));
            if let Some(text) = original.and_then(|file| fs::read(file).ok()) {
                let _ = File::create_new(cargo.join(name)).and_then(|mut copy| copy.write_all(&text));
            }
        }
        variables.extend(WITH_DOWNLOADS.map(|(name, folder)| (name, others.join(folder))));
        variables.push(("CARGO_HOME", cargo));
        variables
    }

    fn remove_stale_ones(&self) {
        let age = |folder: &Path| folder.join(LAST_USED).metadata().ok()?.modified().ok()?.elapsed().ok();
        let all = self.folder.parent().into_iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let stale: Vec<_> = all.filter(|it| age(it) > Some(Duration::from_hours(DAYS_KEPT * 24))).collect();
        if !stale.is_empty() {
            let _ = thread::Builder::new().spawn(move || stale.iter().try_for_each(|folder| remove(folder)));
        }
    }
}

/// The mark goes last, so that a later session finishes what this one does not.
fn remove(cache: &Path) -> io::Result<()> {
    for entry in fs::read_dir(cache)?.flatten().filter(|entry| entry.file_name() != LAST_USED) {
        unlock(&entry.path(), &cache.metadata()?.permissions());
        fs::remove_dir_all(entry.path())?;
    }
    fs::remove_dir_all(cache)
}

/// Go makes the folders of its modules read-only.
fn unlock(folder: &Path, permissions: &fs::Permissions) {
    let _ = fs::set_permissions(folder, permissions.clone());
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            unlock(&entry.path(), permissions);
        }
    }
}
