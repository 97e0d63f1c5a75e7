//! A session's way to its user.

use std::fmt::Display;
use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_sdk::service::{AskUser, Progress, UserAnswer};
use brant_store::rewind;

use crate::event::{Answer, Approval, Event, Frontend};
use crate::{App, Notes, Trail};

/// Gives the front end events and warnings without secrets, and one question at a time.
pub struct UserChannel {
    app: Arc<App>,
    pub frontend: Arc<dyn Frontend>,
    /// What they are shown besides the conversation, until it is in the log.
    pub notes: Arc<Notes>,
    /// What is recorded of the user's work.
    pub trail: Trail,
    /// Held while the session or one of its jobs asks something.
    pub question_lock: Arc<Mutex<()>>,
    shown_notices: Mutex<Vec<String>>,
}

impl UserChannel {
    pub fn new(app: &Arc<App>, frontend: Arc<dyn Frontend>, trail: Trail) -> Self {
        let notes = Arc::new(Notes::new(frontend));
        Self {
            app: app.clone(),
            frontend: notes.clone(),
            notes,
            trail,
            question_lock: Arc::default(),
            shown_notices: Mutex::default(),
        }
    }

    pub fn emit(&self, event: Event<'_>) {
        self.frontend.event(event);
    }

    pub fn warn(&self, message: impl Display) {
        let message = self.mask(&message.to_string());
        tracing::warn!(message = ?message);
        self.emit(Event::Warning(&message));
    }

    /// Shows each of the live policy's notices that this user has not had yet.
    pub fn show_policy_notices(&self) {
        let Some(live) = self.app.policy.live() else { return };
        let notices = live.notices();
        let shown = std::mem::replace(&mut *lock(&self.shown_notices), notices.clone());
        for notice in notices.iter().filter(|notice| !shown.contains(notice)) {
            self.warn(notice);
        }
    }

    /// `text` as the user may be shown it.
    pub fn mask(&self, text: &str) -> String {
        self.app.secrets.redact(text).into_owned()
    }

    pub fn ask(&self, question: &AskUser, cancel: &Cancel) -> UserAnswer {
        let _held = lock(&self.question_lock);
        self.frontend.ask(question, cancel)
    }

    pub fn approve(&self, request: &Approval<'_>, cancel: &Cancel) -> Answer {
        let _held = lock(&self.question_lock);
        if cancel.is_cancelled() { Answer::Cancel } else { self.frontend.approve(request, cancel) }
    }
}

impl rewind::Listener for UserChannel {
    fn warn(&self, message: &str) {
        Self::warn(self, message);
    }

    fn progress(&self, progress: &Progress) {
        self.emit(Event::Progress { call_id: None, progress });
    }
}
