//! What the user has typed, for the up arrow.

use std::path::PathBuf;

use brant_base::files;
use brant_context::App;
use brant_sdk::{Context, Result};
use reedline::{FileBackedHistory, HISTORY_SIZE};

/// How reedline keeps an entry on one line.
const NEWLINE: &str = "<\\n>";

/// Only its owner can read the file.
pub fn open(app: &App) -> Result<FileBackedHistory> {
    let path = file(app);
    if !path.exists() {
        files::write_atomic(&path, "")?;
    }
    FileBackedHistory::with_file(HISTORY_SIZE, path.clone()).context(path.display())
}

/// Takes these messages out of the file.
pub fn forget(app: &App, messages: &[String]) -> Result<()> {
    let path = file(app);
    let Some(text) = files::optional(brant_sdk::text::read(&path).context(path.display()))? else { return Ok(()) };
    let doomed: std::collections::HashSet<_> = messages.iter().map(|it| it.trim().replace('\n', NEWLINE)).collect();
    let kept: String = text.split_inclusive('\n').filter(|line| !doomed.contains(line.trim())).collect();
    if kept == text { Ok(()) } else { files::write_atomic(&path, kept) }
}

fn file(app: &App) -> PathBuf {
    app.paths.own.state.join("history.txt")
}
