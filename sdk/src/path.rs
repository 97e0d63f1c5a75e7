//! Paths as people and models write them.

use std::io;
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

/// Use this in place of `canonicalize`, to get a path that can be compared with those that the host gives.
pub trait RealPath {
    /// The whole path, with its links resolved. On Windows it has no `\\?\` before it, which rules would not match and
    /// many programs refuse, unless it would name another file without.
    fn real_path(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    #[allow(clippy::disallowed_methods, reason = "this is what stands in for it")]
    fn real_path(&self) -> io::Result<PathBuf> {
        let real = self.canonicalize()?;
        let Some(rest) = real.to_str().and_then(|text| text.strip_prefix(r"\\?\")) else { return Ok(real) };
        let plain = rest.strip_prefix(r"UNC\").map_or_else(|| rest.into(), |share| format!(r"\\{share}"));
        let means_the_same = std::path::absolute(&plain).is_ok_and(|read| read.as_os_str() == plain.as_str());
        Ok(if means_the_same { plain.into() } else { real })
    }
}

/// The path in a `file://` address, with its percent escapes as they are. On Windows, `file:///C:/notes` is `C:/notes`
/// and `file://server/share` is `//server/share`.
pub fn in_file_address(address: &str) -> Option<&str> {
    let rest = address.strip_prefix("file://")?;
    let local = rest.strip_prefix("localhost").filter(|path| path.starts_with('/')).unwrap_or(rest);
    if !cfg!(windows) {
        return Some(local);
    }
    // Editors escape the colon.
    let has_drive =
        |path: &str| path.get(1..).is_some_and(|it| [":", "%3A", "%3a"].iter().any(|end| it.starts_with(end)));
    match local.strip_prefix('/') {
        Some(path) if has_drive(path) => Some(path),
        None if !has_drive(local) => address.strip_prefix("file:"),
        _ => Some(local),
    }
}
