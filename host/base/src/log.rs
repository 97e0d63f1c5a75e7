//! The log file. The host's `tracing` events have their secrets masked where they are made.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;

use brant_sdk::{Context, Result};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::OptionalWriter;
use tracing_subscriber::layer::SubscriberExt;

/// A file of this size becomes `NAME.1`, in place of any that is there.
const MAX_BYTES: u64 = 5 << 20;

/// Sends the host's events to `path` from now on. A process has one log, so only the first call counts, and a program
/// that has a `tracing` subscriber of its own keeps that.
pub fn write_to(path: &Path) -> Result<()> {
    static STARTED: Once = Once::new();
    if STARTED.is_completed() {
        return Ok(());
    }
    let path = std::path::absolute(path)?;
    open(&path).context(format_args!("cannot write the log {}", path.display()))?;
    STARTED.call_once(|| start(path));
    Ok(())
}

fn start(path: PathBuf) {
    // Opened for each line, as other processes may write and rotate the same file.
    let file =
        tracing_subscriber::fmt::layer().with_target(false).with_writer(move || OptionalWriter::from(open(&path).ok()));
    // Libraries log headers and bodies, which nobody has masked.
    let ours = Targets::new().with_target("brant_", LevelFilter::DEBUG);
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ours).with(file));
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.create(true).append(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let file = options.open(path)?;
    if file.metadata()?.len() < MAX_BYTES {
        return Ok(file);
    }
    // Whoever comes second finds a new file in its place, and leaves that alone.
    file.lock()?;
    if fs::metadata(path).is_ok_and(|present| present.len() >= MAX_BYTES) {
        fs::rename(path, path.with_added_extension("1"))?;
    }
    options.open(path)
}
