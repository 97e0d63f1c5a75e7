//! What the user is told besides the conversation, on its way into the log.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::Settings;
use brant_sdk::Result;
use brant_sdk::chat::Message;
use brant_sdk::service::{AskUser, UserAnswer};
use brant_store::entry::{Entry, Note};

use crate::event::{Answer, Approval, Event, Frontend, News, SignInPrompt};

/// A plugin that warns without end must not fill the disk.
const MAX_WAITING_WARNINGS: usize = 50;

/// It stands before the front end, and keeps the warnings of a turn, whichever thread they come from. The loop stores
/// them with its next entries, so they cost no transaction.
pub struct Notes {
    frontend: Arc<dyn Frontend>,
    is_on: AtomicBool,
    /// A background task may end between turns.
    has_been_on: AtomicBool,
    waiting: Mutex<Vec<Entry>>,
}

impl Notes {
    pub(crate) fn new(frontend: Arc<dyn Frontend>) -> Self {
        Self { frontend, is_on: false.into(), has_been_on: false.into(), waiting: Mutex::default() }
    }

    /// What is said while it is off, such as a warning on opening the session, would pile up in the log.
    pub fn switch(&self, is_on: bool) {
        self.is_on.store(is_on, Ordering::Relaxed);
        self.has_been_on.fetch_or(is_on, Ordering::Relaxed);
    }

    pub fn add(&self, note: Note, message: Message) {
        if self.is_on.load(Ordering::Relaxed) {
            self.keep(note, message);
        }
    }

    pub fn add_text(&self, note: Note, text: impl Into<String>) {
        self.add(note, Message::assistant(text.into()));
    }

    pub fn take(&self) -> Vec<Entry> {
        std::mem::take(&mut lock(&self.waiting))
    }

    fn keep(&self, note: Note, message: Message) {
        let mut waiting = lock(&self.waiting);
        let is_repeated = waiting.last().is_some_and(|last| last.message == message);
        if note != Note::Warning || (!is_repeated && waiting.len() < MAX_WAITING_WARNINGS) {
            waiting.push(Entry::of_note(note, message));
        }
    }
}

impl Frontend for Notes {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Warning(text) => self.add_text(Note::Warning, text),
            Event::Job { job, news: News::Ended(outcome) }
                if job.in_background && self.has_been_on.load(Ordering::Relaxed) =>
            {
                self.keep(Note::Notice, Message::assistant(outcome.news_of(job)));
            }
            _ => {}
        }
        self.frontend.event(event);
    }

    fn configure(&self, settings: &Settings) {
        self.frontend.configure(settings);
    }

    fn approve(&self, request: &Approval<'_>, cancel: &Cancel) -> Answer {
        self.frontend.approve(request, cancel)
    }

    fn ask(&self, question: &AskUser, cancel: &Cancel) -> UserAnswer {
        self.frontend.ask(question, cancel)
    }

    fn is_attended(&self) -> bool {
        self.frontend.is_attended()
    }

    fn show_sign_in(&self, prompt: &SignInPrompt) {
        self.frontend.show_sign_in(prompt);
    }

    fn end_sign_in(&self) {
        self.frontend.end_sign_in();
    }

    fn read_buffer(&self, path: &Path) -> Option<String> {
        self.frontend.read_buffer(path)
    }

    fn write_buffer(&self, path: &Path, text: &str) -> Result<()> {
        self.frontend.write_buffer(path, text)
    }
}
