//! Questions in the live area. Unlike a library's prompts, they can be called off, and text that is
//! meant for the message box goes there.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};
use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use brant_base::Cancel;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use super::keyboard::POLL;
use super::message_box::Action;
use super::text::{self, BOLD, Line, PLAIN};
use super::theme::Theme;
use super::{Terminal, screen, tty};

/// A question listens only once no key has come for this long, so that what was meant for the prompt cannot answer it.
const QUIET: Duration = Duration::from_millis(400);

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

/// The keyboard, for as long as a question is open.
pub struct Open<'a> {
    terminal: &'a Terminal,
    cancel: &'a Cancel,
    _keys: MutexGuard<'a, ()>,
    listens_from: Instant,
    /// The user has turned to the question, so a message that is half written does not keep the keys.
    has_focus: bool,
    /// Whether it is answered with text, of which this is what was pasted and has not yet been read.
    takes_text: bool,
    pasted: VecDeque<char>,
}

impl<'a> Open<'a> {
    /// For a question that the user has not expected.
    fn new(terminal: &'a Terminal, takes_text: bool, cancel: &'a Cancel) -> Option<Self> {
        let mut open = Self::asked_for(terminal, cancel)?;
        open.takes_text = takes_text;
        open.stop_listening();
        terminal.view().attention.iter().for_each(|attention| attention.begin_question());
        Some(open)
    }

    pub fn asked_for(terminal: &'a Terminal, cancel: &'a Cancel) -> Option<Self> {
        let keys = terminal.keyboard.claim();
        crossterm::terminal::enable_raw_mode().ok()?;
        let listens_from = Instant::now();
        Some(Self {
            terminal,
            cancel,
            _keys: keys,
            listens_from,
            has_focus: true,
            takes_text: true,
            pasted: VecDeque::new(),
        })
    }

    /// Shows what `draw` gives until a key is pressed. Its argument says whether keys count yet.
    /// None if the question was called off.
    pub fn key(&mut self, draw: impl Fn(bool) -> Vec<Line>) -> Option<KeyEvent> {
        while !self.cancel.is_cancelled() {
            if let Some(character) = self.pasted.pop_front() {
                return Some(KeyCode::Char(character).into());
            }
            let is_quiet = Instant::now() >= self.listens_from;
            // Enter must never approve something when it was meant to send a message.
            let is_writing = !self.has_focus && self.terminal.with_box(|it| !it.draft.is_empty()) == Some(true);
            let listening = is_quiet && !is_writing;
            let mut view = self.terminal.view();
            view.question = draw(listening);
            if is_quiet && is_writing {
                view.question.pop();
                let hint = keys("↓ to answer, or finish your message", true, &view.theme);
                view.question.extend(hint);
            }
            view.tick();
            drop(view);
            if !event::poll(POLL).ok()? {
                continue;
            }
            let key = match event::read().ok()? {
                Event::Key(key) if key.is_release() => continue,
                Event::Key(key) => key,
                Event::Paste(text) if listening && self.takes_text => {
                    self.pasted.extend(text.chars().map(|c| if c.is_control() { ' ' } else { c }));
                    continue;
                }
                other => {
                    if matches!(other, Event::Paste(_)) {
                        self.stop_listening();
                    }
                    self.terminal.pass_to_box(other, self.cancel);
                    continue;
                }
            };
            let with_ctrl = key.modifiers == KeyModifiers::CONTROL;
            let action = self.terminal.with_box(|message_box| message_box.keys.action(key)).flatten();
            match key.code {
                _ if action == Some(Action::Detach) => self.pass_on(key),
                KeyCode::Char('c' | 'd') if with_ctrl => return None,
                KeyCode::Esc if listening || tty::is_taken_over() => return None,
                KeyCode::Down if is_quiet && is_writing => self.has_focus = true,
                _ if !listening => self.pass_on(key),
                KeyCode::Char('j') if with_ctrl => return Some(KeyCode::Enter.into()),
                KeyCode::Char(_) if with_ctrl => {}
                _ => return Some(key),
            }
        }
        None
    }

    /// For a key that is no answer: the user is still typing something else.
    fn pass_on(&mut self, key: KeyEvent) {
        self.stop_listening();
        self.terminal.pass_to_box(Event::Key(key), self.cancel);
    }

    fn stop_listening(&mut self) {
        self.listens_from = Instant::now() + QUIET;
        self.has_focus = false;
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if !tty::is_taken_over() {
            let _ = crossterm::terminal::disable_raw_mode();
        }
        let mut view = self.terminal.view();
        view.attention.iter_mut().for_each(|attention| attention.end_question());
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
        let mut open = Open::new(self, false, cancel)?;
        let theme = self.theme();
        let last = choices.len().checked_sub(1)?;
        loop {
            let key = open.key(|listening| menu(title, &choices, selected, listening, &theme))?;
            match key.code {
                KeyCode::Enter => return choices.into_iter().nth(selected).map(|choice| choice.value),
                KeyCode::Up | KeyCode::BackTab => selected = selected.checked_sub(1).unwrap_or(last),
                KeyCode::Down | KeyCode::Tab => selected = if selected == last { 0 } else { selected + 1 },
                KeyCode::Char(digit @ '1'..='9') => selected = last.min(digit as usize - '1' as usize),
                _ => open.pass_on(key),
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
        let mut open = Open::new(self, true, cancel)?;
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
            match open.key(draw)?.code {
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

pub fn heading(title: &str, theme: &Theme) -> Vec<Line> {
    text::paragraph(Line::of(theme.accent.bold(), "? "), BOLD, title, screen::width())
}

pub fn keys(help: &str, listening: bool, theme: &Theme) -> Vec<Line> {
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
