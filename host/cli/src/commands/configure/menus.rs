//! What the menus share.

use std::fmt::Display;
use std::io;
use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::{Settings, Source};
use brant_context::event::SignInPrompt;
use brant_context::{App, Event, Frontend};
use brant_sdk::{Error, Result};
use cliclack::ThemeState;
use console::Style;

use crate::{out, signals, terminal};

/// The most rows that a menu shows at once.
pub const ROWS: usize = 10;

pub trait Asked<T> {
    /// The answer, with Esc and Ctrl-C as [`Error::cancelled`].
    fn answer(self) -> Result<T>;
}

impl<T> Asked<T> for io::Result<T> {
    fn answer(self) -> Result<T> {
        self.map_err(|error| if error.kind() == io::ErrorKind::Interrupted { Error::cancelled() } else { error.into() })
    }
}

struct Accented(Style);

impl cliclack::Theme for Accented {
    fn bar_color(&self, state: &ThemeState) -> Style {
        match state {
            ThemeState::Active => self.0.clone(),
            ThemeState::Error(_) => Style::new().yellow(),
            ThemeState::Cancel | ThemeState::Submit => Style::new().dim(),
        }
    }
}

pub fn begin(app: &App, settings: &Settings, title: &str) -> Result<()> {
    let accent = terminal::accent(app, settings);
    cliclack::set_theme(Accented(accent.clone()));
    cliclack::intro(format!("{} {title}", accent.bold().apply_to(&app.brand.display_name))).answer()
}

/// Text from a plugin, a server or a file, fit for one row of a menu.
pub fn label(text: impl Display) -> String {
    out::inert(&text.to_string()).replace('\n', " ")
}

pub fn done(text: impl Display) -> Result<()> {
    cliclack::log::success(terminal::fit(&text.to_string())).answer()
}

pub fn caution(text: impl Display) -> Result<()> {
    cliclack::log::warning(terminal::fit(&text.to_string())).answer()
}

pub fn problem(text: impl Display) -> Result<()> {
    cliclack::log::error(terminal::fit(&text.to_string())).answer()
}

/// A line of text, without the spaces around it. It may be empty unless `required`.
pub fn input(title: impl Display, default: &str, required: bool) -> Result<String> {
    let mut prompt = cliclack::input(terminal::fit(&title.to_string())).required(required);
    if !default.is_empty() {
        prompt = prompt.default_input(&label(default));
    }
    Ok(prompt.interact::<String>().answer()?.trim().into())
}

/// Asks for a secret. None if none was given.
pub fn password(title: impl Display, required: bool) -> Result<Option<String>> {
    let prompt = cliclack::password(terminal::fit(&title.to_string())).mask('•');
    let value = if required { prompt } else { prompt.allow_empty() }.interact().answer()?;
    Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty()))
}

/// Asks for a secret, and stores it. False if none was given.
pub fn secret(app: &App, name: &str, title: impl Display, required: bool) -> Result<bool> {
    let Some(value) = password(title, required)? else { return Ok(false) };
    let saved = app.secrets.set(name, &value)?;
    if let Some(notice) = &saved.notice {
        caution(notice)?;
    }
    done(format_args!("Saved in {}", saved.place)).map(|()| true)
}

/// Shows a spinner during `work`, which Ctrl-C calls off.
pub fn waiting<T>(text: &str, work: impl FnOnce(&Cancel) -> Result<T>) -> Result<T> {
    following(text, |_, cancel| work(cancel))
}

struct Spinner {
    text: String,
    bar: Mutex<cliclack::ProgressBar>,
}

impl Spinner {
    fn start(text: &str) -> cliclack::ProgressBar {
        let bar = cliclack::spinner();
        bar.start(text);
        bar
    }

    /// Makes way for what `print` prints, and goes on below it.
    fn pause_for(&self, print: impl FnOnce() -> Result<()>) {
        let mut bar = lock(&self.bar);
        bar.clear();
        // A terminal that has gone is noticed by the next menu.
        let _ = print();
        *bar = Self::start(&self.text);
    }
}

impl Frontend for Spinner {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Progress { progress, .. } => {
                lock(&self.bar).set_message(label(terminal::progress::describe(progress)))
            }
            Event::Warning(text) => self.pause_for(|| caution(text)),
            _ => {}
        }
    }

    fn is_attended(&self) -> bool {
        true
    }

    fn show_sign_in(&self, SignInPrompt { provider, url, code }: &SignInPrompt) {
        // The address is left for the terminal to wrap, so that it can be copied whole.
        let mut text = format!("To sign in to {}, open\n{url}", label(provider));
        if !code.is_empty() {
            text += &format!("\nand enter the code {code}");
        }
        self.pause_for(|| cliclack::log::info(text).answer());
    }
}

/// As [`waiting`], with a front end that shows progress beside the spinner, and warnings and sign-ins above it.
pub fn following<T>(text: &str, work: impl FnOnce(Arc<dyn Frontend>, &Cancel) -> Result<T>) -> Result<T> {
    let spinner = Arc::new(Spinner { text: text.into(), bar: Mutex::new(Spinner::start(text)) });
    let (result, signal) = signals::interruptible(|cancel| work(spinner.clone(), cancel));
    lock(&spinner.bar).clear();
    match signal {
        Some(signal) if !signal.is_interrupt() => std::process::exit(signal.status().0.into()),
        Some(_) => Err(Error::cancelled()),
        None => result,
    }
}

/// Warns if what was just saved under `key` is not what counts.
pub fn check_in_force(app: &App, key: &str) -> Result<()> {
    match super::load(app)?.lookup(key) {
        Some((_, source)) if source != Source::File(app.paths.config_file()) => {
            caution(format_args!("{key} is overridden by {source}"))
        }
        _ => Ok(()),
    }
}
