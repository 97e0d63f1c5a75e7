//! Paths as people and models write them.

use std::path::{Path, PathBuf};

/// Fills in a leading `~`, as no shell does for a path in a file, in quotes or in a tool's arguments.
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    match std::env::home_dir() {
        Some(home) => expand_home_to(path, &home),
        None => path.as_ref().into(),
    }
}

/// The same with a given home folder, such as [`HostInfo::home_dir`](crate::service::HostInfo::home_dir).
///
/// ```
/// # use std::path::Path;
/// # use brant_sdk::path::expand_home_to;
/// assert_eq!(expand_home_to("~/notes", Path::new("/home/a")), Path::new("/home/a/notes"));
/// assert_eq!(expand_home_to("~b/notes", Path::new("/home/a")), Path::new("~b/notes"));
/// ```
pub fn expand_home_to(path: impl AsRef<Path>, home: &Path) -> PathBuf {
    let path = path.as_ref();
    match path.strip_prefix("~") {
        Ok(rest) => home.join(rest),
        Err(_) => path.into(),
    }
}
