//! The scrollback, which is written once, and a live area below it, which is redrawn.

use std::collections::VecDeque;
use std::io::{self, IsTerminal, Write};

use super::text::Line;
use crate::out;

/// A terminal that knows these shows what lies between them as one frame; others ignore them.
const BEGIN_FRAME: &str = "\x1b[?2026h";
const END_FRAME: &str = "\x1b[?2026l";

/// How many rows of the scrollback a terminal gets when it attaches.
const KEPT_ROWS: usize = 2000;

#[derive(Default)]
pub struct Screen {
    /// The live area as it was last drawn.
    live: Vec<Line>,
    /// Where in it the cursor was left. None for the row below it.
    cursor: Option<Cursor>,
    in_frame: bool,
    /// Whether the last row of the scrollback has text, so that a new section needs a gap.
    after_text: bool,
    /// The end of the scrollback, where another terminal may come to need it.
    kept: Option<VecDeque<Line>>,
}

/// A place in the live area.
#[derive(Clone, Copy, PartialEq)]
pub struct Cursor {
    pub rows_below: usize,
    pub column: usize,
}

/// Whether standard error is a terminal that can move its cursor.
pub fn can_redraw() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Columns and rows.
pub fn size() -> (usize, usize) {
    // Not crossterm's `size`, which starts `tput` when there is no terminal.
    let size = console::Term::stderr().size_checked();
    size.map_or((80, 24), |(rows, columns)| (columns.into(), rows.into()))
}

pub fn width() -> usize {
    size().0
}

/// Writes text or escape codes to standard error.
pub fn control(codes: &str) {
    let _ = io::stderr().write_all(codes.as_bytes());
}

/// Leaves the screen empty, and the scrollback as it is.
pub fn clear() {
    control("\x1b[H\x1b[2J");
}

impl Screen {
    /// Adds to the scrollback through standard error.
    pub fn note(&mut self, lines: &[Line]) {
        if self.make_room(lines) {
            control(&render(lines, io::stderr().is_terminal()));
        }
    }

    /// Adds to the scrollback through standard output, which is a terminal.
    pub fn answer(&mut self, lines: &[Line]) {
        if self.make_room(lines) {
            let _ = out::write(render(lines, true));
        }
    }

    /// Sets what follows apart from what came before.
    pub fn gap(&mut self) {
        if self.after_text {
            self.note(&[Line::default()]);
        }
    }

    /// Whether the live area has been taken away to print something, and not yet drawn again.
    pub fn is_in_frame(&self) -> bool {
        self.in_frame
    }

    pub fn after_text(&self) -> bool {
        self.after_text
    }

    pub fn keep_scrollback(&mut self) {
        self.kept.get_or_insert_default();
    }

    /// Prints what was kept on an empty screen, for a terminal that has seen none of it. The live area must be empty.
    pub fn print_kept(&mut self) {
        clear();
        if let Some(kept) = &mut self.kept {
            control(&render(kept.make_contiguous(), true));
        }
    }

    /// Replaces the live area. What has scrolled away cannot be erased, so only the rows that fit are drawn.
    pub fn draw(&mut self, lines: &[Line], cursor: Option<Cursor>) {
        if lines.is_empty() && self.live.is_empty() && !self.in_frame {
            return;
        }
        let (columns, rows) = size();
        let mut shown: Vec<_> = lines.iter().flat_map(|line| line.chop(columns)).collect();
        shown.drain(..shown.len().saturating_sub(rows.saturating_sub(2).max(1)));
        let cursor = cursor.filter(|cursor| cursor.rows_below < shown.len());
        if shown == self.live && cursor == self.cursor && !self.in_frame {
            return;
        }
        let mut codes = self.erase() + &render(&shown, true);
        if let Some(Cursor { rows_below, column }) = cursor {
            codes.truncate(codes.trim_end_matches(['\r', '\n']).len());
            codes += &format!("{}\x1b[{}G", up(rows_below), column + 1);
        }
        control(&(codes + END_FRAME));
        self.live = shown;
        self.cursor = cursor;
        self.in_frame = false;
    }

    fn make_room(&mut self, lines: &[Line]) -> bool {
        let Some(last) = lines.last() else { return false };
        self.after_text = !last.is_empty();
        if let Some(kept) = &mut self.kept {
            kept.extend(lines.iter().cloned());
            kept.drain(..kept.len().saturating_sub(KEPT_ROWS));
        }
        if !self.live.is_empty() {
            control(&self.erase());
        }
        true
    }

    fn erase(&mut self) -> String {
        let begin = if std::mem::replace(&mut self.in_frame, true) { "" } else { BEGIN_FRAME };
        // A terminal that was made narrower has folded the rows since.
        let columns = width().max(1);
        let live = std::mem::take(&mut self.live);
        let (passed, column) = self.cursor.take().map_or((0, 0), |it| (it.rows_below + 1, it.column));
        let above = live[..live.len() - passed].iter().map(|line| line.width().div_ceil(columns).max(1));
        let rows = above.sum::<usize>() + column / columns;
        if rows == 0 && live.len() <= 1 {
            return format!("{begin}\r\x1b[K");
        }
        // The first row is cleared by itself: from the top corner, tmux would copy the screen to its history.
        format!("{begin}\r{}\x1b[K\x1b[B\x1b[J\x1b[A", up(rows))
    }
}

/// The code that moves the cursor up. With a count of 0 it would move by one.
fn up(rows: usize) -> String {
    if rows == 0 { String::new() } else { format!("\x1b[{rows}A") }
}

fn render(lines: &[Line], to_terminal: bool) -> String {
    let colour = to_terminal && console::colors_enabled_stderr();
    // While a question is open the terminal is raw, and does not return the carriage by itself.
    let end = if crossterm::terminal::is_raw_mode_enabled().unwrap_or_default() { "\r\n" } else { "\n" };
    lines.iter().map(|line| line.render(colour) + end).collect()
}
