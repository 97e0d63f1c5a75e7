//! The row below the message box.

use brant_agent::Scope;
use brant_config::settings::Mode;
use brant_context::event::Meter;

use crate::text::{self, Line};
use crate::theme::Theme;

const BAR_CELLS: usize = 10;

#[derive(Default)]
pub struct StatusLine {
    pub meter: Meter,
    /// None for `auto`, which goes without saying.
    mode: Option<Mode>,
    sandbox: Option<String>,
    model: Option<String>,
    /// What middleware has to say.
    of_plugins: Vec<String>,
}

impl StatusLine {
    /// This asks the plugins.
    pub fn of(scope: &Scope, meter: Meter) -> Self {
        let sandbox = scope.sandbox().map(|sandbox| format!("sandbox {}", sandbox.level));
        let mut line = Self { meter, sandbox, of_plugins: scope.middleware.statuses(), ..Self::default() };
        line.follow(scope);
        line
    }

    /// Takes up what can change in the midst of a turn.
    pub fn follow(&mut self, scope: &Scope) {
        self.mode = Some(scope.mode()).filter(|mode| *mode != Mode::Auto);
        self.model = scope.model().ok().map(|model| match &model.options.thinking_effort {
            Some(effort) => format!("{} {effort}", model.id.model),
            None => model.id.model.clone(),
        });
    }

    /// The token meter, then as much else as fits before `hint`.
    pub fn render(&self, hint: &str, width: usize, theme: &Theme) -> Line {
        let Meter { tokens, limit, total, .. } = self.meter;
        // No session has started yet.
        if limit == 0 {
            return Line::of(theme.dim, hint);
        }
        let share = tokens as f64 / limit.max(1) as f64;
        let cells = if width < 50 { BAR_CELLS / 2 } else { BAR_CELLS };
        let filled = ((share * cells as f64).ceil() as usize).min(cells);
        let colour = match share {
            0.9.. => theme.red,
            0.7.. => theme.yellow,
            _ => theme.accent,
        };
        let mut line = Line::of(colour, "━".repeat(filled)).and(theme.dim, "─".repeat(cells - filled));
        line = line.and(theme.dim, format!(" {} of {}", text::tokens(tokens), text::tokens(limit)));
        // The mode decides what runs unasked, so it is never left out.
        if let Some(mode) = self.mode {
            line = line.and(theme.dim, " · ").and(theme.yellow, mode.as_str());
        }
        let cost = total.cost_usd.map(|usd| format!("${usd:.2}"));
        let details = [&self.sandbox, &cost, &self.model].into_iter().flatten().chain(&self.of_plugins);
        let hint = Line::of(theme.dim, format!(" · {hint}"));
        for detail in details {
            let longer = line.clone().and(theme.dim, format!(" · {detail}"));
            if longer.width() + hint.width() <= width {
                line = longer;
            }
        }
        line.join(hint).clip(width)
    }
}
