//! What the live area shows: unfinished text, running calls and the spinner.

use super::{Section, View};
use crate::text::{self, Line};
use crate::{screen, tools};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const SPINNER_STEP_MS: u128 = 80;
/// How much of an unfinished paragraph of thinking is in sight.
const THINKING_BYTES: usize = 2048;

impl View {
    /// Whether the live area starts with more of what the scrollback ends with.
    pub(super) fn live_continues(&self) -> bool {
        match &self.section {
            _ if !self.question.is_empty() => false,
            Section::Answer => self.reply.as_ref().is_some_and(|reply| !reply.stream.tail().is_empty()),
            Section::Thinking => !self.thinking.is_empty(),
            _ => false,
        }
    }

    pub(super) fn live(&self) -> Vec<Line> {
        let Some(activity) = self.activity.as_ref() else { return Vec::new() };
        if !self.animated {
            return Vec::new();
        }
        let (columns, rows) = screen::size();
        let mut lines = self.thinking_lines(tools::last_bytes(&self.thinking, THINKING_BYTES));
        let tail = self.reply.as_ref().map_or(&[][..], |reply| reply.stream.tail());
        lines.extend_from_slice(&tail[tail.len().saturating_sub(rows)..]);
        lines.extend(self.calls.iter().flat_map(|call| call.live(self.frame())));
        if !self.options.quiet {
            lines.extend((!lines.is_empty()).then(Line::default));
            let time = activity.since.elapsed();
            let frame = SPINNER[(time.as_millis() / SPINNER_STEP_MS) as usize % SPINNER.len()];
            let spinner = Line::of(self.theme.accent, format!("{frame} {}", activity.label));
            lines
                .push(spinner.and(self.theme.dim, format!(" {} · Ctrl-C to stop", text::duration(time))).clip(columns));
        }
        lines
    }
}
