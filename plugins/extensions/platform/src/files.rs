//! Finding and reading what users keep for agents: skills, and agents' definitions.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use brant_sdk::service::{Bundle, GetBundles, HostInfo};
use brant_sdk::{Error, Host, Result};

/// The names under which the host lists Claude Code's folders among the bundles: the user's, and a project's.
pub const USERS_BUNDLE: &str = "~/.claude";
const PROJECTS_BUNDLE: &str = ".claude";
const MAX_DEPTH: usize = 3;

/// Each bundle once and the strongest first, with what starts the names of its skills, commands and agents.
pub fn bundles(host: &Host) -> Result<Vec<(String, Bundle)>> {
    let mut bundles: Vec<(String, Bundle)> = Vec::new();
    // The project's come last in the list, and win here as its other files do.
    for bundle in host.request(&GetBundles {})?.bundles.into_iter().rev() {
        if bundles.iter().all(|(_, other)| other.dir != bundle.dir) {
            let prefix = if is_claude_folder(&bundle) { String::new() } else { format!("{}:", bundle.name) };
            bundles.push((prefix, bundle));
        }
    }
    Ok(bundles)
}

pub fn is_claude_folder(bundle: &Bundle) -> bool {
    [USERS_BUNDLE, PROJECTS_BUNDLE].contains(&bundle.name.as_str()) && bundle.dir.ends_with(".claude")
}

/// Adds the folders called `kind` in `bundles` to `places`. Gives each with the start of its names.
pub fn with_bundles(places: Vec<PathBuf>, bundles: &[(String, Bundle)], kind: &str) -> Vec<(String, PathBuf)> {
    let mut all: Vec<_> = places.into_iter().map(|place| (String::new(), place)).collect();
    for (prefix, bundle) in bundles {
        let place = (prefix.clone(), bundle.dir.join(kind));
        if !all.contains(&place) {
            all.push(place);
        }
    }
    all
}

/// The folders called `kind`, the strongest first: of two things with one name, the first wins.
pub fn places(info: &HostInfo, working_dir: &Path, kind: &str) -> Vec<PathBuf> {
    let goose = info.goose_config_dir.as_ref();
    let project = [Some(info.project_dir_name.as_str()), Some(".agents"), goose.map(|_| ".goose"), Some(".claude")];
    let parents = (project.into_iter().flatten().map(|name| working_dir.join(name)))
        .chain([info.config_dir.clone()])
        .chain([".agents", ".claude", ".config/agents"].map(|name| info.home_dir.join(name)))
        .chain(goose.into_iter().chain(&info.brand_dir).cloned());
    let mut places = Vec::new();
    for place in parents.map(|parent| parent.join(kind)) {
        // The working folder may be the home folder.
        if !places.contains(&place) {
            places.push(place);
        }
    }
    places
}

/// What a folder holds, in order, hidden files aside.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The same with what its folders hold, a few levels deep, in their place. Links to folders are not entered.
pub fn files_below(dir: &Path) -> Vec<PathBuf> {
    let mut paths = children(dir);
    for _ in 0..MAX_DEPTH {
        let opened = |path: PathBuf| if path.is_dir() && !path.is_symlink() { children(&path) } else { vec![path] };
        paths = paths.into_iter().flat_map(opened).collect();
    }
    paths
}

pub fn read_start(path: &Path, limit: usize) -> Result<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    if !path.metadata()?.is_file() {
        return Err(Error::invalid("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
