//! Reading documents within a limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use brant_sdk::{Context, Error, Preview, Result};

/// Limit: a document, a download or a local web page, in bytes. Past it: refused.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

pub fn too_large(what: impl std::fmt::Display, limit: u64) -> Error {
    Error::invalid(format_args!("{what} is over the limit of {} MB", limit >> 20))
}

/// Fails unless `path` is a regular file, as opening a pipe would hang. Gives its size.
pub fn size(path: &Path) -> Result<u64> {
    let metadata = path.metadata().context(format_args!("cannot open {}", path.display()))?;
    match metadata.is_file() {
        true => Ok(metadata.len()),
        false => Err(Error::invalid(format_args!("{} is not a regular file", path.display()))),
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    if size(path)? > MAX_FILE_BYTES {
        return Err(too_large(path.display(), MAX_FILE_BYTES));
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    read.context(format_args!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// The preview of an operation on one document.
pub fn preview(path: &Path, summary: String, writes: bool) -> Preview {
    let writes = Vec::from_iter(writes.then(|| path.into()));
    // Without a summary the user is shown the arguments, and so what would be written.
    let summary = if writes.is_empty() { summary } else { String::new() };
    Preview { summary, reads: vec![path.into()], writes, ..Preview::default() }
}
