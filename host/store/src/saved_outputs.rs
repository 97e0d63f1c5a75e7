//! The files that hold the whole of a tool's output, of which the log has only the ends.

use std::io::Write;
use std::path::{Path, PathBuf};

use brant_config::paths::Paths;
use brant_sdk::Result;

/// Limit: the file in which a long result is saved, in bytes. Past it: the middle is dropped.
pub const MAX_FILE: usize = 16 << 20;
/// Limit: all files of long results together, in bytes. Past it: the oldest go.
const MAX_FOLDER: u64 = 256 << 20;
const FILE_START: &str = "output-";
const FILE_END: &str = ".txt";

/// Where those of stored sessions go.
pub fn folder(paths: &Paths) -> PathBuf {
    paths.own.state.join("tool-output")
}

pub fn save(folder: &Path, text: &str) -> Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    prune(folder)?;
    let mut file = tempfile::Builder::new().prefix(FILE_START).suffix(FILE_END).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file.keep().map_err(|error| error.error)?.1)
}

/// Deletes the file that holds the whole of `output`, if it was cut.
pub(crate) fn remove(paths: &Paths, output: &str) {
    let start = folder(paths).join(FILE_START).display().to_string();
    for rest in output.split(&start).skip(1) {
        let random = rest.split(FILE_END).next().unwrap_or_default();
        if random.chars().all(|c| c.is_ascii_alphanumeric()) {
            // It may have been pruned long ago.
            let _ = std::fs::remove_file(format!("{start}{random}{FILE_END}"));
        }
    }
}

fn prune(folder: &Path) -> Result<()> {
    let describe = |entry: std::fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = std::fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort();
    let mut kept = MAX_FILE as u64;
    for (_, size, path) in files.into_iter().rev() {
        kept += size;
        if kept > MAX_FOLDER {
            // Another process may have got there first.
            let _ = std::fs::remove_file(path);
        }
    }
    Ok(())
}
