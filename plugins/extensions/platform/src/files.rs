//! Finding and reading what users keep for agents: skills, and agents' definitions.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use brant_sdk::service::HostInfo;
use brant_sdk::{Error, Result};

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

pub fn read_start(path: &Path, limit: usize) -> Result<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    if !path.metadata()?.is_file() {
        return Err(Error::invalid("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
