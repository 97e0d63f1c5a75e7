//! The banner above a conversation, and what is shown of one that is resumed.

use std::path::Path;

use brant_sdk::Result;
use brant_store::history::Reader;

use super::Conversation;
use crate::text::{Line, PLAIN, count};
use crate::{can_ask, checkup, screen};

impl Conversation {
    pub(super) fn show_banner(&self) {
        let mut view = self.terminal.view();
        if view.options.quiet || !can_ask() {
            return;
        }
        let theme = view.theme;
        let brand = &self.app.brand;
        let session = self.agent.session();
        let folder = &self.agent.scope().working_dir;
        let folder = folder.strip_prefix(&self.app.paths.home).map_or(folder.clone(), |rest| Path::new("~").join(rest));
        let said = self.agent.log().recap().shown;
        let state = match said {
            _ if session.id.is_empty() => "nothing is stored".into(),
            0 => format!("new session {}", session.name),
            _ => format!("resumed {} ({})", session.name, count(said, "message")),
        };
        let model = session.model.clone().unwrap_or_default();
        let rows = [
            Line::of(theme.accent.bold(), &brand.display_name).and(theme.dim, format!(" {}", brand.version)),
            Line::of(PLAIN, model.model).and(theme.dim, format!(" from {}", model.provider)),
            Line::of(PLAIN, folder.components().as_path().to_string_lossy())
                .and(theme.dim, format!(" · {}", state.trim_end())),
        ];
        let notice = self.agent.scope().model().map(|model| model.provider.info.notice.clone()).unwrap_or_default();
        let notice = (!notice.is_empty()).then(|| Line::of(theme.yellow, notice));
        let loaded = checkup::loaded(&self.agent).map(|loaded| Line::of(theme.dim, format!("loaded {loaded}")));
        let rows =
            rows.iter().chain(&loaded).chain(&notice).flat_map(|row| row.wrap(screen::width().saturating_sub(2)));
        view.show(&rows.map(|row| Line::of(theme.accent, "▌ ").join(row)).collect::<Vec<_>>());
    }

    pub(super) fn show_history(&self) -> Result<()> {
        let log = self.agent.log();
        let taken_back = log.recap().reader.taken_back();
        let mut reader = Reader::default();
        for entry in log.entries_from(0)? {
            self.terminal.view().replay(&entry?, &mut reader, &taken_back);
        }
        self.terminal.settle();
        Ok(())
    }

    /// Reminds the user of where a session that they have resumed was left.
    pub(super) fn show_last_exchange(&self) -> Result<()> {
        let log = self.agent.log();
        let recap = log.recap();
        let Some(start) = recap.last_turn.as_ref().map(|(place, _)| *place).filter(|_| can_ask()) else {
            return Ok(());
        };
        let mut entries = Vec::from_iter(log.entry_at(start)?);
        if let Some(answer) = recap.last_answer.filter(|place| *place > start) {
            entries.extend(log.entry_at(answer)?);
        }
        let taken_back = recap.reader.taken_back();
        let mut reader = recap.reader.before(&entries);
        // What follows the turn's last message says how it has ended, and what the model has forgotten since.
        let ending = log.entries_from(recap.last_shown.unwrap_or(start).max(start) + 1)?;
        for entry in entries.into_iter().map(Ok).chain(ending) {
            self.terminal.view().replay(&entry?, &mut reader, &taken_back);
        }
        self.terminal.settle();
        Ok(())
    }
}
