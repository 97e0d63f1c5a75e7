//! The banner above a conversation, and what is shown of one that is resumed.

use std::path::Path;

use brant_sdk::chat::Role;
use brant_store::entry::Entry;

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
        let said = self.agent.history().iter().filter(|entry| entry.user_sees()).count();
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

    /// Reminds the user of where a session that they have resumed was left.
    pub(super) fn show_last_exchange(&self) {
        let log = self.agent.log();
        let Some(start) = log.iter().rposition(|entry| entry.starts_turn()).filter(|_| can_ask()) else { return };
        let is_answer = |entry: &&Entry| {
            entry.user_sees() && entry.message.role == Role::Assistant && entry.message.tool_calls().count() == 0
        };
        let answer = log.iter().rposition(is_answer).filter(|place| *place > start);
        // What follows the turn's last message says how it has ended, and what the model has forgotten since.
        let last = log.iter().rposition(|entry| entry.user_sees()).unwrap_or(start);
        self.terminal.view().replay(&log, |place| place == start || Some(place) == answer || place > last);
        self.terminal.settle();
    }
}
