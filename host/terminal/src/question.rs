//! Questions in the live area. Unlike a library's prompts, they can be called off, and they ignore type-ahead.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use brant_base::Cancel;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use super::text::{self, BOLD, Line, PLAIN};
use super::theme::Theme;
use super::{Terminal, screen};

/// A question listens only once no key has come for this long, so that what was meant for the prompt cannot answer it.
const QUIET: Duration = Duration::from_millis(400);
const POLL: Duration = Duration::from_millis(50);

/// Whether someone is there to answer.
pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// One row of a menu.
pub struct Choice<T> {
    pub value: T,
    pub label: String,
    pub hint: String,
}

impl<T> Choice<T> {
    pub fn new(value: T, label: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { value, label: label.into(), hint: hint.into() }
    }
}

/// The terminal in raw mode, for as long as a question is open.
struct Open<'a> {
    terminal: &'a Terminal,
    cancel: &'a Cancel,
    listens_from: Instant,
}

impl<'a> Open<'a> {
    fn new(terminal: &'a Terminal, cancel: &'a Cancel) -> Option<Self> {
        crossterm::terminal::enable_raw_mode().ok()?;
        Some(Self { terminal, cancel, listens_from: Instant::now() + QUIET })
    }

    /// Shows what `draw` gives until a key is pressed. Its argument says whether keys count yet.
    /// None if the question was called off.
    fn key(&mut self, draw: impl Fn(bool) -> Vec<Line>) -> Option<KeyCode> {
        while !self.cancel.is_cancelled() {
            let listening = Instant::now() >= self.listens_from;
            let mut view = self.terminal.view();
            view.question = draw(listening);
            view.tick();
            drop(view);
            if !event::poll(POLL).ok()? {
                continue;
            }
            let Event::Key(key @ KeyEvent { code, modifiers, .. }) = event::read().ok()? else { continue };
            match code {
                _ if key.is_release() => {}
                KeyCode::Char('c' | 'd') if modifiers == KeyModifiers::CONTROL => return None,
                _ if !listening => self.stop_listening(),
                KeyCode::Esc => return None,
                KeyCode::Char('j') if modifiers == KeyModifiers::CONTROL => return Some(KeyCode::Enter),
                KeyCode::Char(_) if modifiers == KeyModifiers::CONTROL => {}
                _ => return Some(code),
            }
        }
        None
    }

    fn stop_listening(&mut self) {
        self.listens_from = Instant::now() + QUIET;
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let _ = crossterm::terminal::disable_raw_mode();
        let mut view = self.terminal.view();
        view.question.clear();
        view.tick();
    }
}

impl Terminal {
    /// A menu. None if it was called off.
    pub(super) fn choose<T>(&self, title: &str, choices: Vec<Choice<T>>, cancel: &Cancel) -> Option<T> {
        self.choose_starting_at(0, title, choices, cancel)
    }

    pub(super) fn choose_starting_at<T>(
        &self,
        mut selected: usize,
        title: &str,
        choices: Vec<Choice<T>>,
        cancel: &Cancel,
    ) -> Option<T> {
        let mut open = Open::new(self, cancel)?;
        let theme = self.theme();
        let last = choices.len().checked_sub(1)?;
        loop {
            match open.key(|listening| menu(title, &choices, selected, listening, &theme))? {
                KeyCode::Enter => return choices.into_iter().nth(selected).map(|choice| choice.value),
                KeyCode::Up | KeyCode::BackTab => selected = selected.checked_sub(1).unwrap_or(last),
                KeyCode::Down | KeyCode::Tab => selected = if selected == last { 0 } else { selected + 1 },
                KeyCode::Char(digit @ '1'..='9') => selected = last.min(digit as usize - '1' as usize),
                // They are still typing something else.
                _ => open.stop_listening(),
            }
        }
    }

    /// Yes or no. Calling it off is no.
    pub(super) fn confirm(&self, title: &str, cancel: &Cancel) -> bool {
        self.choose(title, vec![Choice::new(true, "Yes", ""), Choice::new(false, "No", "")], cancel) == Some(true)
    }

    /// A line of text that `parse` accepts. None if it was called off.
    pub(super) fn input<T>(
        &self,
        title: &str,
        mut typed: String,
        parse: impl Fn(&str) -> Result<T, String>,
        cancel: &Cancel,
    ) -> Option<T> {
        let mut open = Open::new(self, cancel)?;
        let theme = self.theme();
        let mut problem = String::new();
        loop {
            let draw = |listening| {
                let mut lines = heading(title, &theme);
                lines.push(Line::of(theme.accent, "❯ ").and(PLAIN, &typed).and(PLAIN.invert(), " "));
                lines.extend(text::paragraph(Line::of(PLAIN, "  "), theme.red, &problem, screen::width()));
                lines.extend(keys("Enter to confirm · Esc to cancel", listening, &theme));
                lines
            };
            match open.key(draw)? {
                KeyCode::Enter => match parse(typed.trim()) {
                    Ok(value) => return Some(value),
                    Err(reason) => problem = reason,
                },
                KeyCode::Backspace => drop(typed.pop()),
                KeyCode::Char(character) => typed.push(character),
                _ => {}
            }
        }
    }
}

fn heading(title: &str, theme: &Theme) -> Vec<Line> {
    text::paragraph(Line::of(theme.accent.bold(), "? "), BOLD, title, screen::width())
}

fn keys(help: &str, listening: bool, theme: &Theme) -> Vec<Line> {
    let rows = text::paragraph(Line::of(PLAIN, "  "), theme.dim, help, screen::width());
    if listening { rows } else { vec![Line::default(); rows.len()] }
}

fn menu<T>(title: &str, choices: &[Choice<T>], selected: usize, listening: bool, theme: &Theme) -> Vec<Line> {
    let (columns, rows) = screen::size();
    let shown = rows.saturating_sub(6).max(4);
    let mut lines = heading(title, theme);
    for (index, choice) in choices.iter().enumerate().skip((selected + 1).saturating_sub(shown)).take(shown) {
        let (pointer, style) = match listening {
            true if index == selected => ("❯ ", theme.accent.bold()),
            true => ("  ", PLAIN),
            false => ("  ", theme.dim),
        };
        let lead = Line::of(style, pointer).and(theme.dim, format!("{} ", index + 1));
        let row = Line::of(style, &choice.label).and(theme.dim, format!("  {}", choice.hint).trim_end());
        lines.extend(text::hang(lead.clone(), row.wrap(columns.saturating_sub(lead.width()))));
    }
    lines.extend(keys("↑↓, then Enter to confirm · Esc to cancel", listening, theme));
    lines
}
