//! Telling whether files have changed, without reading them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use brant_system::files::fingerprint;

#[derive(PartialEq)]
pub struct Stamp {
    path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
    fingerprint: Option<String>,
}

/// Of each file among `places`, and of those directly in each folder.
pub fn of(places: &[PathBuf]) -> Vec<Stamp> {
    let files = places.iter().flat_map(|place| entries(place).unwrap_or_else(|| vec![place.clone()]));
    files.filter_map(stamp).collect()
}

/// By name; none if `folder` is no folder.
pub fn entries(folder: &Path) -> Option<Vec<PathBuf>> {
    let mut paths: Vec<_> = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    Some(paths)
}

pub fn stamp(path: PathBuf) -> Option<Stamp> {
    let file = fs::metadata(&path).ok()?;
    Some(Stamp { path, size: file.len(), modified: file.modified().ok(), fingerprint: fingerprint(&file) })
}
