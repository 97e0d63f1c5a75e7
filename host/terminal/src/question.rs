//! Questions in the live area. Unlike a library's prompts, they can be called off, and text that is
//! meant for the message box goes there.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};
use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use brant_base::Cancel;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use super::keyboard::POLL;
use super::message_box::{Action, Draft};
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
    /// A message that is entered meanwhile is its answer, and calls it off.
    yields_to_messages: bool,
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
            yields_to_messages: false,
        })
    }

    /// Shows what `draw` gives until a key is pressed. Its argument says whether keys count yet.
    /// None if the question was called off.
    pub fn key(&mut self, draw: impl Fn(bool) -> Vec<Line>) -> Option<KeyEvent> {
        while !self.cancel.is_cancelled() {
            if let Some(character) = self.pasted.pop_front() {
                return Some(KeyCode::Char(character).into());
            }
            if self.yields_to_messages && self.terminal.with_box(|it| it.has_waiting()) == Some(true) {
                return None;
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
                KeyCode::Char(_) if with_ctrl && !self.takes_text => {}
                _ => return Some(key),
            }
        }
        None
    }

    fn choose<T>(&mut self, first: usize, title: &str, choices: Vec<Choice<T>>) -> Option<T> {
        let theme = self.terminal.theme();
        let last = choices.len().checked_sub(1)?;
        let mut selected = first;
        // Until Enter or an arrow follows, these may be how a message begins.
        let mut digits = Vec::new();
        loop {
            let room = screen::size().1.saturating_sub(self.terminal.rows_below_question());
            let key = self.key(|listening| menu(title, &choices, selected, listening, room, &theme))?;
            // The list does not go round, as the answers that reach furthest are at its end.
            match key.code {
                KeyCode::Enter => return choices.into_iter().nth(selected).map(|choice| choice.value),
                KeyCode::Up => selected = selected.saturating_sub(1),
                KeyCode::Down | KeyCode::Tab => selected = last.min(selected + 1),
                KeyCode::Char(digit @ '1'..='9') if digit as usize - '1' as usize <= last => {
                    selected = digit as usize - '1' as usize;
                    digits.push(key);
                    continue;
                }
                _ => {
                    if !digits.is_empty() {
                        selected = first;
                    }
                    for typed in digits.iter().chain([&key]) {
                        self.pass_on(*typed);
                    }
                }
            }
            digits.clear();
        }
    }

    /// Lets the user write in `draft`, up to Enter. None if the question was called off.
    pub fn edit(&mut self, title: &str, draft: &mut Draft, problem: &str) -> Option<()> {
        let theme = self.terminal.theme();
        loop {
            let key = self.key(|listening| {
                let (before, rest) = draft.folded().split_at(draft.cursor());
                let (under_cursor, after) = rest.split_at(rest.ceil_char_boundary(1));
                let under_cursor = if under_cursor.is_empty() { " " } else { under_cursor };
                let mut lines = heading(title, &theme);
                let typed = Line::of(theme.accent, "❯ ").and(PLAIN, before).and(PLAIN.invert(), under_cursor);
                lines.push(typed.and(PLAIN, after));
                lines.extend(text::paragraph(Line::of(PLAIN, "  "), theme.red, problem, screen::width()));
                lines.extend(keys("Enter to confirm · Esc to cancel", listening, &theme));
                lines
            })?;
            if key.code == KeyCode::Enter {
                return Some(());
            }
            draft.edit(key);
        }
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
        first: usize,
        title: &str,
        choices: Vec<Choice<T>>,
        cancel: &Cancel,
    ) -> Option<T> {
        Open::new(self, false, cancel)?.choose(first, title, choices)
    }

    /// As [`choose`](Self::choose), for a question that a message answers too. None if one is entered.
    pub(super) fn choose_unless_told<T>(&self, title: &str, choices: Vec<Choice<T>>, cancel: &Cancel) -> Option<T> {
        let mut open = Open::new(self, false, cancel)?;
        open.yields_to_messages = true;
        open.choose(0, title, choices)
    }

    /// The rows of the screen that a question cannot have: the margins, and the message box if it shows.
    fn rows_below_question(&self) -> usize {
        const MARGINS: usize = 3;
        let theme = self.theme();
        let of_box = self.with_box(|it| it.has_content().then(|| it.render(screen::size(), true, &theme).0.len() + 1));
        MARGINS + of_box.flatten().unwrap_or_default()
    }

    /// Yes or no. Calling it off is no.
    pub(super) fn confirm(&self, title: &str, cancel: &Cancel) -> bool {
        self.choose(title, vec![Choice::new(true, "Yes", ""), Choice::new(false, "No", "")], cancel) == Some(true)
    }

    /// A line of text that `parse` accepts. None if it was called off.
    pub(super) fn input<T>(
        &self,
        title: &str,
        start: &str,
        parse: impl Fn(&str) -> Result<T, String>,
        cancel: &Cancel,
    ) -> Option<T> {
        let mut draft = Draft::default();
        draft.set(start);
        let mut open = Open::new(self, true, cancel)?;
        let mut problem = String::new();
        loop {
            open.edit(title, &mut draft, &problem)?;
            match parse(draft.text().trim()) {
                Ok(value) => return Some(value),
                Err(reason) => problem = reason,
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

/// In at most `room` rows, which always hold the start of the question and of the selected choice.
fn menu<T>(
    title: &str,
    choices: &[Choice<T>],
    selected: usize,
    listening: bool,
    room: usize,
    theme: &Theme,
) -> Vec<Line> {
    let rows_of = |(index, choice): (usize, &Choice<T>)| {
        let (pointer, style) = match listening {
            true if index == selected => ("❯ ", theme.accent.bold()),
            true => ("  ", PLAIN),
            false => ("  ", theme.dim),
        };
        let lead = Line::of(style, pointer).and(theme.dim, format!("{} ", index + 1));
        let row = Line::of(style, &choice.label).and(theme.dim, format!("  {}", choice.hint).trim_end());
        text::hang(lead.clone(), row.wrap(screen::width().saturating_sub(lead.width())))
    };
    let mut heading = heading(title, theme);
    let mut items: Vec<_> = choices.iter().enumerate().map(rows_of).collect();
    let help = keys("↑↓, then Enter to confirm · Esc to cancel", listening, theme);
    let room = room.saturating_sub(help.len()).max(2);
    if heading.len() + items.iter().map(Vec::len).sum::<usize>() > room {
        shorten(&mut heading, (room / 4).max(1));
        let room = room - heading.len();
        let shown = items.len().min(room);
        for (index, item) in items.iter_mut().enumerate() {
            shorten(item, if index == selected { room + 1 - shown } else { 1 });
        }
        items = items.into_iter().skip((selected + 1).saturating_sub(shown)).take(shown).collect();
    }
    [heading, items.concat(), help].concat()
}

fn shorten(rows: &mut Vec<Line>, most: usize) {
    if rows.len() > most {
        rows.truncate(most);
        rows[most - 1] = rows[most - 1].clone().and(PLAIN, " …").clip(screen::width());
    }
}
