//! Saying in the window's title, and by a bell or a notification, that the user is needed.

use std::time::{Duration, Instant};

use brant_config::settings::Settings;

use crate::screen::control;
use crate::text::{Line, PLAIN};

/// After a turn this long, the user may well have turned to something else.
const LONG_TURN: Duration = Duration::from_secs(10);

pub struct Attention {
    /// The product and the folder.
    title: String,
    /// `bell`, `desktop` or `off`.
    means: String,
    /// None until the terminal has said.
    pub has_focus: Option<bool>,
    working_since: Option<Instant>,
}

impl Attention {
    pub fn new(settings: &Settings, title: &str) -> Self {
        let title = Line::of(PLAIN, title).render(false);
        Self { title, means: settings.text("CLI_NOTIFY").unwrap_or_default(), has_focus: None, working_since: None }
    }

    pub fn begin_work(&mut self) {
        self.working_since.get_or_insert_with(Instant::now);
        self.set_title("Working · ");
    }

    pub fn end_work(&mut self) {
        self.set_title("");
        if let Some(since) = self.working_since.take()
            && !self.has_focus.unwrap_or(since.elapsed() < LONG_TURN)
        {
            self.notify("finished");
        }
    }

    pub fn begin_question(&self) {
        if self.working_since.is_some() {
            self.set_title("Needs you · ");
            if self.has_focus != Some(true) {
                self.notify("has a question");
            }
        }
    }

    pub fn end_question(&mut self) {
        if self.working_since.is_some() {
            self.begin_work();
        }
    }

    fn set_title(&self, state: &str) {
        control(&format!("\x1b]2;{state}{}\x1b\\", self.title));
    }

    fn notify(&self, news: &str) {
        match self.means.as_str() {
            "bell" => control("\x07"),
            "desktop" => control(&format!("\x1b]9;{}: {news}\x1b\\", self.title)),
            _ => {}
        }
    }
}
