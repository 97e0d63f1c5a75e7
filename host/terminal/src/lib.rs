//! The front end for people. Standard output holds the model's answers, and standard error all the rest.
#![cfg_attr(not(unix), allow(dead_code, reason = "what only detaching uses"))]

mod approval;
mod attention;
pub mod checkup;
mod conversation;
#[cfg_attr(not(unix), path = "detach/absent.rs")]
pub mod detach;
mod diff;
mod editor;
mod form;
mod keyboard;
mod markdown;
mod message_box;
pub mod out;
mod picker;
mod programs;
pub mod progress;
mod question;
mod screen;
pub mod signals;
mod status;
mod text;
mod theme;
mod tools;
mod tty;
mod view;

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::Settings;
use brant_context::event::{Answer, Approval, SignInPrompt};
use brant_context::{App, Event, Frontend};
use brant_sdk::Result;
use brant_sdk::service::{AskUser, UserAnswer};

pub use self::conversation::{Opening, converse};
pub use self::editor::history::forget as forget_typed;
use self::keyboard::Keyboard;
use self::question::Choice;
pub use self::question::can_ask;
pub use self::status::Status;
use self::text::Line;
use self::theme::{Palette, Theme};
use self::view::View;

const FRAME: Duration = Duration::from_millis(40);

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Show only the answer and warnings.
    pub quiet: bool,
}

pub struct Terminal {
    view: Arc<Mutex<View>>,
    /// Started when something first moves, which it never does for a pipe.
    animator: OnceLock<Thread>,
    keyboard: Keyboard,
}

/// The view under its lock. Printing takes the live area away, so it is drawn again when the lock is given up.
struct Locked<'a>(MutexGuard<'a, View>);

impl Deref for Locked<'_> {
    type Target = View;

    fn deref(&self) -> &View {
        &self.0
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut View {
        &mut self.0
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.0.mend_live_area();
    }
}

impl Terminal {
    pub fn new(app: &App, options: Options) -> Self {
        let view = View::new(options, app.brand.theme.accent.clone());
        Self { view: Arc::new(Mutex::new(view)), animator: OnceLock::new(), keyboard: Keyboard::default() }
    }

    /// Ends a turn, however it went. Call it before printing anything else.
    pub fn settle(&self) {
        self.view().settle();
    }

    /// Shows a spinner while `work` runs.
    pub fn busy<T>(&self, label: &str, work: impl FnOnce() -> T) -> T {
        self.update(|view| view.begin(label));
        let result = work();
        self.settle();
        result
    }

    /// Asks a question to which Enter alone answers no.
    pub fn consent(&self, title: &str, cancel: &Cancel) -> bool {
        self.choose(title, vec![Choice::new(false, "No", ""), Choice::new(true, "Yes", "")], cancel) == Some(true)
    }

    /// Writes findings to standard output.
    pub fn report(&self, findings: &[checkup::Finding]) -> Result<()> {
        let colour = out::is_terminal() && console::colors_enabled_stderr();
        let width = if out::is_terminal() { screen::width() } else { usize::MAX };
        for line in &checkup::render(findings, &self.theme(), width) {
            out::line(line.render(colour))?;
        }
        Ok(())
    }

    fn theme(&self) -> Theme {
        self.view().theme
    }

    fn view(&self) -> Locked<'_> {
        Locked(lock(&self.view))
    }

    /// Changes the view, and keeps it moving if it needs to.
    fn update(&self, change: impl FnOnce(&mut View)) {
        let mut view = self.view();
        change(&mut view);
        if view.is_moving() {
            let view = Arc::downgrade(&self.view);
            self.animator.get_or_init(|| thread::spawn(move || animate(&view)).thread().clone()).unpark();
        }
    }
}

/// The brand's colour, for menus that are drawn by a library.
pub fn accent(app: &App, settings: &Settings) -> console::Style {
    let style = console::Style::new().for_stderr();
    match Theme::new(Palette::chosen(settings), app.brand.theme.accent.as_deref()).accent.get_fg_color() {
        Some(anstyle::Color::Rgb(colour)) => style.true_color(colour.0, colour.1, colour.2),
        Some(anstyle::Color::Ansi256(colour)) => style.color256(colour.0),
        _ => style.cyan(),
    }
}

/// `text` made inert and wrapped, to stand beside such a menu's margin.
pub fn fit(text: &str) -> String {
    let rows = text::paragraph(Line::default(), text::PLAIN, text, screen::width().saturating_sub(4));
    rows.iter().map(|row| row.render(false)).collect::<Vec<_>>().join("\n")
}

fn animate(view: &Weak<Mutex<View>>) {
    let tick = |view: Arc<Mutex<View>>| {
        let mut view = view.lock().ok()?;
        Some(view.is_moving().then(|| view.tick()).is_some())
    };
    while let Some(moving) = view.upgrade().and_then(tick) {
        if moving { thread::sleep(FRAME) } else { thread::park() }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.settle();
    }
}

impl Frontend for Terminal {
    fn configure(&self, settings: &Settings) {
        // Settings were checked when they were loaded.
        let is_on = |key| settings.flag(key).unwrap_or_default();
        let mut view = self.view();
        view.use_palette(Palette::chosen(settings));
        view.debug = is_on("DEBUG");
        view.full_output = view.debug || is_on("SHOW_FULL_OUTPUT");
        view.show_thinking = is_on("CLI_SHOW_THINKING");
    }

    fn event(&self, event: Event<'_>) {
        self.update(|view| view.event(event));
        // A message may have left the queue, or the mode have changed.
        if matches!(event, Event::Meter(_) | Event::Warning(_)) {
            self.follow_session();
        }
    }

    fn approve(&self, request: &Approval<'_>, cancel: &Cancel) -> Answer {
        self.ask_approval(request, cancel)
    }

    fn is_attended(&self) -> bool {
        can_ask()
    }

    fn show_sign_in(&self, prompt: &SignInPrompt) {
        self.update(|view| view.sign_in(prompt));
    }

    fn ask(&self, question: &AskUser, cancel: &Cancel) -> UserAnswer {
        let content = can_ask().then(|| self.fill_in(question, cancel)).flatten();
        UserAnswer { accepted: content.is_some(), content: content.map(Into::into).unwrap_or_default() }
    }
}
