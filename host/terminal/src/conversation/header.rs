//! The banner above a conversation, and the status row below its prompt.

use std::path::Path;

use brant_config::settings::Mode;

use super::Conversation;
use crate::text::{self, Line, PLAIN, count};
use crate::{can_ask, screen};

const BAR_CELLS: usize = 10;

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
        let rows = rows.iter().chain(&notice).flat_map(|row| row.wrap(screen::width().saturating_sub(2)));
        view.show(&rows.map(|row| Line::of(theme.accent, "▌ ").join(row)).collect::<Vec<_>>());
    }

    /// The token meter, then as much else as fits.
    pub(super) fn status_line(&self) -> Line {
        let theme = self.terminal.theme();
        let meter = self.agent.meter_so_far().unwrap_or_default();
        let share = meter.tokens as f64 / meter.limit.max(1) as f64;
        let filled = ((share * BAR_CELLS as f64).ceil() as usize).min(BAR_CELLS);
        let colour = match share {
            0.9.. => theme.red,
            0.7.. => theme.yellow,
            _ => theme.accent,
        };
        let mut line = Line::of(colour, "━".repeat(filled)).and(theme.dim, "─".repeat(BAR_CELLS - filled));
        line = line.and(theme.dim, format!(" {} of {}", text::tokens(meter.tokens), text::tokens(meter.limit)));
        let statuses = self.agent.scope().middleware.statuses();
        let details = [
            Some(self.agent.mode()).filter(|mode| *mode != Mode::Auto).map(|mode| mode.to_string()),
            self.agent.scope().sandbox().map(|sandbox| format!("sandbox {}", sandbox.level)),
            meter.total.cost_usd.map(|usd| format!("${usd:.2}")),
            self.agent.session().model.as_ref().map(|id| id.model.clone()),
        ];
        for detail in details.into_iter().flatten().chain(statuses).chain(["/help".into()]) {
            let longer = line.clone().and(theme.dim, format!(" · {detail}"));
            if longer.width() + 3 <= screen::width() {
                line = longer;
            }
        }
        line
    }
}
