//! The files that hold the whole of a tool's output, of which the model has only the ends, and old pictures.

use std::io::Write;
use std::path::{Path, PathBuf};

use brant_config::paths::Paths;
use brant_sdk::Result;

/// Limit: the file in which a long result is saved, in bytes. Past it: the middle is dropped.
pub const MAX_FILE: usize = 16 << 20;
/// Limit: all files of long results together, in bytes. Past it: the oldest go.
const MAX_FOLDER: u64 = 256 << 20;
const FILE_START: &str = "output-";

/// Where those of stored sessions go.
pub fn folder(paths: &Paths) -> PathBuf {
    paths.own.state.join("tool-output")
}

pub fn save(folder: &Path, contents: &[u8], extension: &str) -> Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    prune(folder)?;
    let mut file = tempfile::Builder::new().prefix(FILE_START).suffix(&format!(".{extension}")).tempfile_in(folder)?;
    file.write_all(contents)?;
    Ok(file.keep().map_err(|error| error.error)?.1)
}

/// The saved files that a tool's `output` names.
pub(crate) fn named_in(paths: &Paths, output: &str) -> Vec<PathBuf> {
    let start = folder(paths).join(FILE_START).display().to_string();
    let file = |rest: &str| {
        let (random, rest) = rest.split_once('.')?;
        let extension = rest.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
        random.chars().all(|c| c.is_ascii_alphanumeric()).then(|| format!("{start}{random}.{extension}").into())
    };
    output.split(&start).skip(1).filter_map(file).collect()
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
