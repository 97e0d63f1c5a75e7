//! The rows of the message box.

use std::ops::Range;

use anstyle::Style;
use brant_store::entry::Waiting;
use unicode_segmentation::UnicodeSegmentation;

use super::{Action, MessageBox, Phase};
use crate::editor::Menu;
use crate::screen::Cursor;
use crate::text::{BOLD, Line, PLAIN, count};
use crate::theme::Theme;

const INDENT: &str = "  ";
const QUEUED_ROWS: usize = 4;
const MENU_ROWS: usize = 8;

/// What the cursor passes in one step.
struct Cell<'a> {
    offset: usize,
    text: &'a str,
    /// What stands for a folded paste.
    label: Option<String>,
    width: usize,
}

impl MessageBox {
    /// The queue, the text, and below it a menu or the status, which a question has no room for.
    pub fn render(&self, (columns, rows): (usize, usize), below_question: bool, theme: &Theme) -> (Vec<Line>, Cursor) {
        // The last column is the cursor's.
        let room = columns.saturating_sub(INDENT.len() + 1).max(1);
        let mut lines = self.queue(room, theme);
        let (text, row, column) = self.text(room, (rows / 3).max(3), theme);
        let cursor_row = lines.len() + row;
        lines.extend(text);
        let below = match &self.menu {
            Some(menu) => self.menu_rows(menu, (rows / 3).clamp(1, MENU_ROWS), theme),
            None if below_question => Vec::new(),
            None => vec![self.footer(room, theme)],
        };
        lines.extend(below.into_iter().map(|line| Line::of(PLAIN, INDENT).join(line.clip(room))));
        let cursor = Cursor { rows_below: lines.len() - cursor_row - 1, column: INDENT.len() + column };
        (lines, cursor)
    }

    fn queue(&self, room: usize, theme: &Theme) -> Vec<Line> {
        let queued = self.queued.iter().map(|(waits_as, text)| match waits_as {
            Waiting::Steering => ("steering", text),
            Waiting::FollowUp => ("follow-up", text),
        });
        let all: Vec<_> = queued.chain(self.held.iter().map(|line| ("next", &line.text))).collect();
        let mut lines = Vec::new();
        for (kind, text) in all.iter().take(QUEUED_ROWS) {
            let start = &text[..text.ceil_char_boundary(4 * room)];
            lines.push(Line::of(theme.accent, "↳ ").and(theme.dim, format!("{kind}: ")).and(PLAIN, start).clip(room));
        }
        if !all.is_empty() {
            let more =
                if all.len() > QUEUED_ROWS { format!("{} more · ", all.len() - QUEUED_ROWS) } else { "".into() };
            let hint = format!("{INDENT}{more}{} to take back", self.keys.name(Action::TakeBack));
            lines.push(Line::of(theme.dim, hint).clip(room));
        }
        lines
    }

    /// At most `most_rows` rows around the cursor, with the cursor's row among them and its column.
    fn text(&self, room: usize, most_rows: usize, theme: &Theme) -> (Vec<Line>, usize, usize) {
        let cells = self.cells(room);
        let rows = wrap(&cells, room);
        let at = cells.partition_point(|cell| cell.offset < self.draft.cursor());
        let row = rows.iter().rposition(|row| row.start <= at).unwrap_or_default();
        let column = cells[rows[row].start..at].iter().map(|cell| cell.width).sum::<usize>().min(room);
        let first = (row + 1).saturating_sub(most_rows);
        let mut lines = Vec::new();
        for (index, row) in rows.iter().enumerate().skip(first).take(most_rows) {
            let mut line = if index == first { Line::of(theme.accent.bold(), "❯ ") } else { Line::of(PLAIN, INDENT) };
            for run in cells[row.clone()].chunk_by(|a, b| a.label.is_none() && b.label.is_none()) {
                line = match &run[0].label {
                    Some(label) => line.join(Line::of(theme.accent, label).clip(room)),
                    None => line.and(self.style(theme), run.iter().map(|cell| cell.text).collect::<String>()),
                };
            }
            lines.push(line);
        }
        (lines, row - first, column)
    }

    fn style(&self, theme: &Theme) -> Style {
        if self.draft.folded().starts_with('!') { theme.yellow.bold() } else { BOLD }
    }

    fn cells(&self, room: usize) -> Vec<Cell<'_>> {
        let mut cells = Vec::new();
        for (offset, text) in self.draft.folded().grapheme_indices(true) {
            let paste = text.chars().next().and_then(|character| self.draft.paste_of(character));
            let label = paste.map(|paste| match paste.lines().count() {
                1 => format!("[pasted {}]", count(paste.chars().count(), "character")),
                lines => format!("[pasted {}]", count(lines, "line")),
            });
            let width = match (&label, text.as_bytes()) {
                (Some(label), _) => label.len().min(room),
                (None, [b' '..=b'~']) => 1,
                (None, _) => Line::of(PLAIN, text).width(),
            };
            cells.push(Cell { offset, text, label, width });
        }
        cells
    }

    fn menu_rows(&self, menu: &Menu, most: usize, theme: &Theme) -> Vec<Line> {
        let first = (self.selected + 1).saturating_sub(most);
        let shown = || menu.items.iter().enumerate().skip(first).take(most);
        let widest = shown().map(|(_, item)| Line::of(PLAIN, &item.label).width()).max().unwrap_or_default();
        let mut lines = Vec::new();
        for (index, item) in shown() {
            let is_selected = index == self.selected;
            let label = Line::of(if is_selected { theme.accent.bold() } else { PLAIN }, &item.label);
            let padding = " ".repeat(widest - label.width());
            let mark = Line::of(theme.accent.bold(), if is_selected { "› " } else { INDENT });
            lines.push(mark.join(label).and(theme.dim, format!("{padding}  {}", item.about).trim_end()));
        }
        lines
    }

    fn footer(&self, room: usize, theme: &Theme) -> Line {
        if let Some(wanted) = &self.recall.search {
            return Line::of(theme.dim, "search: ").and(PLAIN, wanted);
        }
        if !self.notice.is_empty() {
            return Line::of(theme.yellow, &self.notice);
        }
        if !self.help.is_empty() {
            return Line::of(theme.dim, &self.help);
        }
        let hint = match self.phase {
            Phase::Idle if self.held.is_empty() => "/help".into(),
            Phase::Turn => format!("{} steers", self.keys.name(Action::Send)),
            _ => "busy".into(),
        };
        self.status.render(&hint, room, theme)
    }
}

/// The cells of each row. Rows end at a newline, which is in none, and else after the last space that fits.
fn wrap(cells: &[Cell<'_>], room: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    let mut used = 0;
    for (at, cell) in cells.iter().enumerate() {
        if cell.text.ends_with('\n') {
            rows.push(start..at);
            start = at + 1;
            used = 0;
            continue;
        }
        while used + cell.width > room && start < at {
            let after_space = cells[start..at].iter().rposition(|cell| cell.text == " " || cell.width > 1);
            let end = after_space.map_or(at, |space| start + space + 1);
            rows.push(start..end);
            start = end;
            used = cells[start..at].iter().map(|cell| cell.width).sum();
        }
        used += cell.width;
    }
    rows.push(start..cells.len());
    rows
}
