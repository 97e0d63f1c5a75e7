//! What the live area shows: unfinished text, running calls and the spinner, or a question, and the message box.

use super::{Section, View};
use crate::message_box::Action;
use crate::text::{self, Line};
use crate::{screen, tools};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const SPINNER_STEP_MS: u128 = 80;
/// How much of an unfinished paragraph of thinking is in sight.
const THINKING_BYTES: usize = 2048;

impl View {
    pub fn redraw(&mut self) {
        if self.is_hidden {
            return self.erase_live_area();
        }
        let is_asking = !self.question.is_empty();
        let mut lines = if is_asking { self.question.clone() } else { self.live() };
        let mut cursor = None;
        if let Some(message_box) = self.message_box.as_ref().filter(|it| !is_asking || it.has_content()) {
            let (rows, place) = message_box.render(screen::size(), is_asking, &self.theme);
            lines.extend((!lines.is_empty()).then(Line::default));
            lines.extend(rows);
            cursor = Some(place);
        }
        if !lines.is_empty() && self.screen.after_text() && !self.live_continues() {
            lines.insert(0, Line::default());
        }
        self.screen.draw(&lines, cursor);
    }

    /// Draws the live area if printing has taken it away.
    pub fn mend_live_area(&mut self) {
        if self.screen.is_in_frame() {
            self.redraw();
        }
    }

    pub fn hide_live_area(&mut self, is_hidden: bool) {
        self.is_hidden = is_hidden;
        self.redraw();
    }

    pub fn keep_scrollback(&mut self) {
        self.screen.keep_scrollback();
    }

    /// Until it is next drawn.
    pub fn erase_live_area(&mut self) {
        self.screen.draw(&[], None);
    }

    /// Draws everything anew, for a terminal that has just attached.
    pub fn repaint(&mut self) {
        if !self.is_hidden {
            self.erase_live_area();
            self.screen.print_kept();
            self.redraw();
        }
    }

    /// Whether the live area starts with more of what the scrollback ends with.
    fn live_continues(&self) -> bool {
        match &self.section {
            _ if !self.question.is_empty() => false,
            Section::Answer => self.reply.as_ref().is_some_and(|reply| !reply.stream.tail().is_empty()),
            Section::Thinking => !self.thinking.is_empty(),
            _ => false,
        }
    }

    fn live(&self) -> Vec<Line> {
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
            let key = self.message_box.as_ref().map_or("Ctrl-C".into(), |it| it.keys.name(Action::Stop));
            lines.push(spinner.and(self.theme.dim, format!(" {} · {key} to stop", text::duration(time))).clip(columns));
        }
        lines
    }
}
