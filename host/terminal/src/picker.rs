//! Choosing from a long list by typing part of a name.

use brant_base::Cancel;
use crossterm::event::{KeyCode, KeyModifiers};

use crate::question::{self, Choice, Open};
use crate::text::{Line, PLAIN};
use crate::theme::Theme;
use crate::{Terminal, screen};

const MOST_ROWS: usize = 10;

impl Terminal {
    /// It takes keys at once, as the user has just asked for it. None if it was called off.
    pub(crate) fn pick<T>(&self, title: &str, choices: Vec<Choice<T>>, first: usize, cancel: &Cancel) -> Option<T> {
        let mut open = Open::asked_for(self, cancel)?;
        let theme = self.theme();
        let mut typed = String::new();
        let mut selected = first;
        loop {
            let found =
                brant_slash::files::rank(choices.iter().map(|choice| choice.label.as_str()), &typed, choices.len());
            let shown: Vec<_> = found.iter().map(|at| &choices[*at]).collect();
            let count = shown.len().max(1);
            let key = open.key(|_| render(title, &typed, &shown, selected, &theme))?;
            match key.code {
                KeyCode::Enter if !found.is_empty() => {
                    return choices.into_iter().nth(found[selected]).map(|it| it.value);
                }
                KeyCode::Up | KeyCode::BackTab => selected = (selected + count - 1) % count,
                KeyCode::Down | KeyCode::Tab => selected = (selected + 1) % count,
                KeyCode::Backspace => {
                    typed.pop();
                    selected = 0;
                }
                KeyCode::Char(character) if key.modifiers != KeyModifiers::CONTROL => {
                    typed.push(character);
                    selected = 0;
                }
                _ => {}
            }
        }
    }
}

fn render<T>(title: &str, typed: &str, choices: &[&Choice<T>], selected: usize, theme: &Theme) -> Vec<Line> {
    let (columns, rows) = screen::size();
    let most = rows.saturating_sub(7).clamp(3, MOST_ROWS);
    let mut lines = question::heading(title, theme);
    let count = format!("  {} found", choices.len());
    lines.push(Line::of(theme.dim, "  filter: ").and(PLAIN, typed).and(PLAIN.invert(), " ").and(theme.dim, count));
    for (index, choice) in choices.iter().enumerate().skip((selected + 1).saturating_sub(most)).take(most) {
        let (pointer, style) = if index == selected { ("❯ ", theme.accent.bold()) } else { ("  ", PLAIN) };
        let row = Line::of(style, pointer).and(style, &choice.label);
        lines.push(row.and(theme.dim, format!("  {}", choice.hint).trim_end()).clip(columns));
    }
    lines.extend(question::keys("↑↓, then Enter to confirm · Esc to cancel", true, theme));
    lines
}
