//! A reply's text on its way to the front end.

use brant_base::Cancel;
use brant_config::secrets::MaskedStream;
use brant_context::Event;
use brant_sdk::Result;
use brant_store::entry::Entry;

use super::hold::Hold;
use crate::scope::Scope;

/// Middleware is shown the end of a reply each time that it has grown by a step.
const WATCHED_STEP: usize = 4 << 10;
const WATCHED_BYTES: usize = 16 << 10;

/// Passes the fragments of one reply to the front end, without secrets.
pub struct Fragments<'a> {
    scope: &'a Scope,
    id: String,
    /// None until the model has written something.
    hold: Option<Hold>,
    /// The end of the text and the thinking as they came, and how much of it middleware has not seen.
    end: String,
    unwatched: usize,
    shown: String,
    shown_thinking: String,
    text: MaskedStream,
    reasoning: MaskedStream,
}

impl<'a> Fragments<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self {
            scope,
            id: Entry::new_id(),
            hold: None,
            end: String::new(),
            unwatched: 0,
            shown: String::new(),
            shown_thinking: String::new(),
            text: MaskedStream::default(),
            reasoning: MaskedStream::default(),
        }
    }

    pub fn text(&mut self, piece: &str) {
        self.end_reasoning();
        let middleware = &self.scope.middleware;
        let hold = self.hold.get_or_insert_with(|| {
            middleware.begin_reply();
            Hold::new(middleware.holding_marks())
        });
        let text = self.text.push(&hold.push(piece), &self.scope.app.secrets);
        self.show(&text);
    }

    pub fn reasoning(&mut self, piece: &str) {
        let text = self.reasoning.push(piece, &self.scope.app.secrets);
        self.show_reasoning(&text);
    }

    /// Takes in a piece of text or thinking. If middleware wants the reply cut off here, it gives the reply's end.
    pub fn watch(&mut self, piece: &str, cancel: &Cancel) -> Result<Option<String>> {
        self.end += piece;
        self.unwatched += piece.len();
        if self.unwatched < WATCHED_STEP {
            return Ok(None);
        }
        self.unwatched = 0;
        self.end.drain(..brant_sdk::text::ceil_word_boundary(&self.end, self.end.len().saturating_sub(WATCHED_BYTES)));
        self.scope.middleware.begin_reply();
        Ok(self.scope.middleware.stream(&self.end, cancel)?.then(|| self.end.clone()))
    }

    /// The id of the fragments, all their text, and all their thinking.
    pub fn finish(mut self) -> (String, String, String) {
        self.end_reasoning();
        let rest = self.text.finish(&self.scope.app.secrets);
        self.show(&rest);
        (self.id, self.shown, self.shown_thinking)
    }

    fn end_reasoning(&mut self) {
        let rest = self.reasoning.finish(&self.scope.app.secrets);
        self.show_reasoning(&rest);
    }

    fn show(&mut self, text: &str) {
        if !text.is_empty() {
            self.scope.emit(Event::Text { id: &self.id, text });
            self.shown += text;
        }
    }

    fn show_reasoning(&mut self, text: &str) {
        if !text.is_empty() {
            self.scope.emit(Event::Reasoning { id: &self.id, text });
            self.shown_thinking += text;
        }
    }
}
