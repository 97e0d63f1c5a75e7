//! What the user has typed, for the up arrow.

use std::path::PathBuf;

use brant_base::files;
use brant_context::App;
use brant_sdk::{Context, Result};
use reedline::{FileBackedHistory, HISTORY_SIZE, History as _, HistoryItem, SearchDirection, SearchQuery};

/// How reedline keeps an entry on one line.
const NEWLINE: &str = "<\\n>";

/// The file, which several conversations may add to at once. Only its owner can read it.
pub struct History(FileBackedHistory);

impl History {
    pub fn open(app: &App) -> Result<Self> {
        let path = file(app);
        if !path.exists() {
            files::write_atomic(&path, "")?;
        }
        FileBackedHistory::with_file(HISTORY_SIZE, path.clone()).context(path.display()).map(Self)
    }

    /// Oldest first.
    pub fn entries(&self) -> Vec<String> {
        let all = self.0.search(SearchQuery::everything(SearchDirection::Forward, None)).unwrap_or_default();
        all.into_iter().map(|item| item.command_line).collect()
    }

    /// A history that cannot be saved is no reason to lose the message.
    pub fn add(&mut self, text: &str) {
        if self.0.save(HistoryItem::from_command_line(text)).is_ok() {
            let _ = self.0.sync();
        }
    }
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
