//! A front end that keeps back what the model says, as its first answer may not be its last.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use brant_base::Cancel;
use brant_config::settings::Settings;
use brant_context::event::{Answer, Approval, SignInPrompt};
use brant_context::{Event, Frontend};
use brant_sdk::service::{AskUser, UserAnswer};

pub struct Muted(Arc<dyn Frontend>, AtomicBool);

impl Muted {
    /// It passes everything on until it is told otherwise.
    pub fn new(frontend: Arc<dyn Frontend>) -> Self {
        Self(frontend, AtomicBool::new(false))
    }

    pub fn mute(&self, is_muted: bool) {
        self.1.store(is_muted, Ordering::Relaxed);
    }
}

impl Frontend for Muted {
    fn configure(&self, settings: &Settings) {
        self.0.configure(settings);
    }

    fn event(&self, event: Event<'_>) {
        if !self.1.load(Ordering::Relaxed) || !matches!(event, Event::Text { .. } | Event::Recorded(_)) {
            self.0.event(event);
        }
    }

    fn approve(&self, request: &Approval<'_>, cancel: &Cancel) -> Answer {
        self.0.approve(request, cancel)
    }

    fn is_attended(&self) -> bool {
        self.0.is_attended()
    }

    fn show_sign_in(&self, prompt: &SignInPrompt) {
        self.0.show_sign_in(prompt);
    }

    fn end_sign_in(&self) {
        self.0.end_sign_in();
    }

    fn ask(&self, question: &AskUser, cancel: &Cancel) -> UserAnswer {
        self.0.ask(question, cancel)
    }
}
