//! The log file. The host's `tracing` events have their secrets masked where they are made.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;

use brant_sdk::path::RealPath;
use brant_sdk::{Context, Error, Result};
use brant_system::files::{appending, only_plain, options_with_mode};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::fmt::writer::OptionalWriter;
use tracing_subscriber::layer::SubscriberExt;

/// Limit: the log file, in bytes. Past it: it is renamed, and a new one starts.
/// It becomes `NAME.1`, in place of any that is there.
const MAX_BYTES: u64 = 5 << 20;

/// Sends the host's events to `path` from now on. A process has one log, so only the first call counts, and a program
/// that has a `tracing` subscriber of its own keeps that.
pub fn write_to(path: &Path) -> Result<()> {
    static STARTED: Once = Once::new();
    if STARTED.is_completed() {
        return Ok(());
    }
    let failed = format!("cannot write the log {}", path.display());
    fs::create_dir_all(path.parent().unwrap_or(path)).context(&failed)?;
    let path = with_real_folder(path).context(&failed)?;
    if path.is_symlink() && !may_follow(&path) {
        return Err(Error::invalid(format_args!("{failed}: it is a symbolic link; name the file itself")));
    }
    open(&path).context(&failed)?;
    STARTED.call_once(|| start(path));
    Ok(())
}

/// Resolves the links that lead to the file's folder.
fn with_real_folder(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
    Ok(folder.real_path()?.join(name))
}

/// The log may lie where a sandboxed command can put a link in its place, and the host writes with the user's rights.
/// The system's own links, such as `/dev/stderr`, are safe.
fn may_follow(path: &Path) -> bool {
    path.parent() == Some(Path::new("/dev"))
}

/// The time, and the process: several may share the file.
fn stamp(line: &mut Writer<'_>) -> std::fmt::Result {
    SystemTime.format_time(line)?;
    write!(line, " [{}]", std::process::id())
}

fn start(path: PathBuf) {
    // Opened for each line, as other processes may write and rotate the same file.
    let file = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_timer(stamp as fn(&mut Writer<'_>) -> std::fmt::Result)
        .with_writer(move || OptionalWriter::from(open(&path).ok()));
    // Libraries log headers and bodies, which nobody has masked.
    let ours = Targets::new().with_target("brant_", LevelFilter::DEBUG);
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ours).with(file));
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = options_with_mode(0o600);
    appending(&mut options).create(true);
    if !may_follow(path) {
        // A pipe that nobody reads must not hold the host up.
        only_plain(&mut options);
    }
    if with_real_folder(path)? != path {
        return Err(io::Error::other("its folder has become a link"));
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
