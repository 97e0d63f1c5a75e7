//! What a file system allows.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The real path of a file on a share, also on one that has a drive's letter, starts with the server's name.
#[allow(clippy::disallowed_methods, reason = "it is the prefix that tells")]
pub fn is_on_network(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.to_string_lossy().starts_with(r"\\?\UNC\"))
}

pub fn allows_programs(_folder: &Path) -> bool {
    true
}

pub fn transient_library(library: &[u8]) -> io::Result<(PathBuf, File)> {
    let mut file = tempfile::Builder::new().suffix(".dll").tempfile()?;
    file.write_all(library)?;
    // Windows loads no library that is open for writing.
    let path = file.into_temp_path().keep()?;
    Ok((path.clone(), File::open(path)?))
}
