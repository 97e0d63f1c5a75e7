//! The line editor.

mod complete;
mod external;
pub mod history;

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard};

use brant_base::sync::lock;
use brant_sdk::{Context, Result};
use reedline::{
    ColumnarMenu, Completer, CompletionResult, EditCommand, Emacs, FileBackedHistory, Highlighter, KeyCode,
    KeyModifiers, Keybindings, MenuBuilder, Prompt, PromptEditMode, PromptHistorySearch, PromptHistorySearchStatus,
    Reedline, ReedlineEvent, ReedlineMenu, Signal, StatusLine, StyledText,
};

pub use self::complete::{Vocabulary, Word};
pub use self::external::edit;
use super::text::Line;
use super::theme::Theme;

const MENU: &str = "completions";

pub struct Editor {
    reedline: Reedline,
    helper: Helper,
}

/// What surrounds the text that is being typed.
#[derive(Default)]
pub struct Surroundings {
    pub theme: Theme,
    /// The row below it.
    pub status: Line,
    pub vocabulary: Vocabulary,
}

/// Reedline's hooks, which all read the present surroundings.
#[derive(Clone, Default)]
struct Helper(Arc<Mutex<Surroundings>>);

impl Editor {
    /// Ctrl and `newline_key` start a new line.
    pub fn new(theme: &Theme, newline_key: char) -> Self {
        let helper = Helper::default();
        let selected = convert(theme.accent).bold().reverse();
        let menu = ColumnarMenu::default()
            .with_name(MENU)
            .with_marker(&Helper::indicator(theme))
            .with_text_style(nu_ansi_term::Style::new())
            .with_match_text_style(convert(theme.accent))
            .with_selected_text_style(selected)
            .with_selected_match_text_style(selected)
            .with_description_text_style(convert(theme.dim));
        let reedline = Reedline::create()
            .use_bracketed_paste(true)
            .with_ansi_colors(console::colors_enabled_stderr())
            .with_edit_mode(Box::new(Emacs::new(keys(newline_key))))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
            .with_quick_completions(true)
            .with_partial_completions(true)
            .with_completer(Box::new(helper.clone()))
            .with_highlighter(Box::new(helper.clone()))
            .with_status_line(Box::new(helper.clone()));
        Self { reedline, helper }
    }

    pub fn with_history(mut self, history: FileBackedHistory) -> Self {
        self.reedline = self.reedline.with_history(Box::new(history));
        self
    }

    pub fn read(&mut self, surroundings: Surroundings) -> Result<Signal> {
        *self.helper.get() = surroundings;
        let signal = self.reedline.read_line(&self.helper).context("cannot read from the terminal")?;
        // A history that cannot be saved is no reason to lose the message.
        let _ = self.reedline.sync_history();
        Ok(signal)
    }
}

fn keys(newline_key: char) -> Keybindings {
    let mut keys = reedline::default_emacs_keybindings();
    let newline = || ReedlineEvent::Edit(vec![EditCommand::InsertNewline]);
    keys.add_binding(KeyModifiers::CONTROL, KeyCode::Char(newline_key), newline());
    keys.add_binding(KeyModifiers::ALT, KeyCode::Enter, newline());
    keys.add_binding(KeyModifiers::SHIFT, KeyCode::Enter, newline());
    let complete = vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext];
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, ReedlineEvent::UntilFound(complete));
    keys.add_binding(KeyModifiers::SHIFT, KeyCode::BackTab, ReedlineEvent::MenuPrevious);
    keys
}

/// A colour, or dimness, in reedline's terms.
fn convert(style: anstyle::Style) -> nu_ansi_term::Style {
    let foreground = style.get_fg_color().map(|colour| match colour {
        anstyle::Color::Ansi(colour) => reedline::Color::Fixed(anstyle::Ansi256Color::from_ansi(colour).0),
        anstyle::Color::Ansi256(colour) => reedline::Color::Fixed(colour.0),
        anstyle::Color::Rgb(colour) => reedline::Color::Rgb(colour.0, colour.1, colour.2),
    });
    let is_dimmed = style.get_effects().contains(anstyle::Effects::DIMMED);
    nu_ansi_term::Style { foreground, is_dimmed, ..Default::default() }
}

impl Helper {
    fn get(&self) -> MutexGuard<'_, Surroundings> {
        lock(&self.0)
    }

    fn indicator(theme: &Theme) -> String {
        Line::of(theme.accent.bold(), "❯ ").render(console::colors_enabled_stderr())
    }
}

impl Prompt for Helper {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _mode: PromptEditMode) -> Cow<'_, str> {
        Self::indicator(&self.get().theme).into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        let label = if matches!(search.status, PromptHistorySearchStatus::Passing) { "search" } else { "no match" };
        format!("{label}: {} ❯ ", search.term).into()
    }

    fn get_indicator_color(&self) -> reedline::Color {
        convert(self.get().theme.accent).foreground.unwrap_or_default()
    }
}

impl Completer for Helper {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        CompletionResult::fresh(self.get().vocabulary.complete(line.get(..cursor).unwrap_or(line)))
    }
}

impl Highlighter for Helper {
    fn highlight(&self, line: &str, _cursor: usize) -> StyledText {
        let surroundings = self.get();
        let (command, rest) = line.split_at(surroundings.vocabulary.command(line).map_or(0, |word| word.name.len()));
        let mut text = StyledText::new();
        text.push((convert(surroundings.theme.accent).bold(), command.into()));
        text.push((nu_ansi_term::Style::new().bold(), rest.into()));
        text
    }
}

impl StatusLine for Helper {
    /// Help with the command that is being typed, or else the status.
    fn status(&mut self, line: &str, _cursor: usize, columns: u16, colour: bool) -> String {
        let Surroundings { theme, status, vocabulary } = &*self.get();
        let matches: Vec<_> = vocabulary.starting_with(line).collect();
        let help = |word: &Word| format!("{}  {}", format!("{} {}", word.name, word.usage).trim_end(), word.about);
        let row = match (vocabulary.command(line), matches.as_slice()) {
            (Some(word), _) | (None, &[word]) => Line::of(theme.dim, help(word)),
            (None, []) => status.clone(),
            (None, words) => {
                Line::of(theme.dim, words.iter().map(|word| format!("{} ", word.name)).collect::<String>())
            }
        };
        Line::of(theme.dim, "  ").join(row).clip(usize::from(columns).saturating_sub(1)).render(colour)
    }
}
