//! The text that is being written.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use reedline::LineBuffer;
use unicode_segmentation::UnicodeSegmentation;

/// A paste with more lines or bytes than these is folded.
const PASTE_LINES: usize = 10;
const PASTE_BYTES: usize = 1000;
/// In the buffer a folded paste is one private character, counted from this one, so that no edit can split it.
const FIRST_FOLD: u32 = 0x10_0000;
const UNDO_STEPS: usize = 100;

#[derive(Default)]
pub struct Draft {
    buffer: LineBuffer,
    pastes: Vec<String>,
    earlier: Vec<LineBuffer>,
    /// What was cut last, for Ctrl-Y.
    cut: String,
}

impl Draft {
    /// As it is shown: a folded paste is one character, which [`paste_of`](Self::paste_of) knows.
    pub fn folded(&self) -> &str {
        self.buffer.get_buffer()
    }

    pub fn cursor(&self) -> usize {
        self.buffer.insertion_point()
    }

    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    pub fn paste_of(&self, character: char) -> Option<&str> {
        self.pastes.get(u32::from(character).checked_sub(FIRST_FOLD)? as usize).map(String::as_str)
    }

    /// With its pastes in full.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for character in self.folded().chars() {
            match self.paste_of(character) {
                Some(paste) => text += paste,
                None => text.push(character),
            }
        }
        text
    }

    pub fn set(&mut self, text: &str) {
        self.replace(0..self.buffer.len(), text);
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        self.remember();
        self.buffer.set_insertion_point(range.start);
        self.buffer.replace_range(range, "");
        self.buffer.insert_str(text);
    }

    pub fn paste(&mut self, text: &str) {
        // Terminals send a line's end as a carriage return.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_long = text.lines().count() > PASTE_LINES || text.len() > PASTE_BYTES;
        self.remember();
        match char::from_u32(FIRST_FOLD + self.pastes.len() as u32).filter(|_| is_long) {
            Some(fold) => {
                self.pastes.push(text);
                self.buffer.insert_char(fold);
            }
            None => self.buffer.insert_str(&text),
        }
    }

    /// False if the cursor is on the first line.
    pub fn up(&mut self) -> bool {
        let can_move = !self.buffer.is_cursor_at_first_line();
        self.buffer.move_line_up();
        can_move
    }

    /// False if the cursor is on the last line.
    pub fn down(&mut self) -> bool {
        let can_move = !self.buffer.is_cursor_at_last_line();
        self.buffer.move_line_down();
        can_move
    }

    /// Typing, and Emacs's keys.
    pub fn edit(&mut self, key: KeyEvent) {
        let cursor = self.cursor();
        let with_ctrl = key.modifiers.contains(KeyModifiers::CONTROL);
        let with_alt = key.modifiers.contains(KeyModifiers::ALT);
        match (with_ctrl, with_alt, key.code) {
            // Windows reports AltGr as both.
            (false, false, KeyCode::Char(character)) | (true, true, KeyCode::Char(character)) => self.insert(character),
            (false, false, KeyCode::Left) | (true, _, KeyCode::Char('b')) => self.buffer.move_left(),
            (false, false, KeyCode::Right) | (true, _, KeyCode::Char('f')) => self.buffer.move_right(),
            (_, _, KeyCode::Left | KeyCode::Char('b')) => self.buffer.set_insertion_point(self.word_start()),
            (_, _, KeyCode::Right | KeyCode::Char('f')) => self.buffer.set_insertion_point(self.word_end()),
            (_, _, KeyCode::Home) | (true, _, KeyCode::Char('a')) => self.buffer.move_to_line_start(),
            (_, _, KeyCode::End) | (true, _, KeyCode::Char('e')) => self.buffer.move_to_line_end(),
            (false, false, KeyCode::Backspace) | (true, _, KeyCode::Char('h')) => {
                self.replace(self.buffer.grapheme_left_index()..cursor, "");
            }
            (false, false, KeyCode::Delete) | (true, _, KeyCode::Char('d')) => {
                self.replace(cursor..self.buffer.grapheme_right_index(), "");
            }
            (_, _, KeyCode::Backspace) | (true, _, KeyCode::Char('w')) => self.cut(self.word_start()..cursor),
            (_, _, KeyCode::Delete | KeyCode::Char('d')) => self.cut(cursor..self.word_end()),
            (true, _, KeyCode::Char('u')) => self.cut(self.buffer.line_start_index()..cursor),
            (true, _, KeyCode::Char('k')) => {
                self.cut(cursor..self.buffer.find_current_line_end().max(self.buffer.grapheme_right_index()));
            }
            (true, _, KeyCode::Char('y')) => self.replace(cursor..cursor, &self.cut.clone()),
            (true, _, KeyCode::Char('t')) => self.buffer.swap_graphemes(),
            // Terminals send Ctrl-_ as Ctrl-7.
            (true, _, KeyCode::Char('_' | '7')) => {
                if let Some(earlier) = self.earlier.pop() {
                    self.buffer = earlier;
                }
            }
            _ => {}
        }
    }

    pub fn insert(&mut self, character: char) {
        // Typing is undone a word at a time.
        if character.is_whitespace() || self.is_empty() {
            self.remember();
        }
        self.buffer.insert_char(character);
    }

    fn cut(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.cut = self.folded()[range.clone()].into();
            self.replace(range, "");
        }
    }

    fn word_start(&self) -> usize {
        self.folded()[..self.cursor()].unicode_word_indices().next_back().map_or(0, |(start, _)| start)
    }

    fn word_end(&self) -> usize {
        let rest = &self.folded()[self.cursor()..];
        self.cursor() + rest.unicode_word_indices().next().map_or(rest.len(), |(start, word)| start + word.len())
    }

    fn remember(&mut self) {
        if self.earlier.len() == UNDO_STEPS {
            self.earlier.remove(0);
        }
        self.earlier.push(self.buffer.clone());
    }
}
