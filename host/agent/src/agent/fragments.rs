//! A reply's text on its way to the front end.

use brant_config::secrets::MaskedStream;
use brant_context::Event;
use brant_store::entry::Entry;

use crate::scope::Scope;

/// Passes the fragments of one reply to the front end, without secrets.
pub struct Fragments<'a> {
    scope: &'a Scope,
    id: String,
    /// Middleware must see the whole text first, so only the reasoning is passed on.
    holds_text: bool,
    shown: String,
    text: MaskedStream,
    reasoning: MaskedStream,
}

impl<'a> Fragments<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self {
            scope,
            id: Entry::new_id(),
            holds_text: scope.middleware.holds_text(),
            shown: String::new(),
            text: MaskedStream::default(),
            reasoning: MaskedStream::default(),
        }
    }

    pub fn text(&mut self, piece: &str) {
        self.end_reasoning();
        if self.holds_text {
            return;
        }
        let text = self.text.push(piece, &self.scope.app.secrets);
        self.show(&text);
    }

    pub fn reasoning(&mut self, piece: &str) {
        let text = self.reasoning.push(piece, &self.scope.app.secrets);
        self.show_reasoning(&text);
    }

    /// The id of the fragments, and all their text.
    pub fn finish(mut self) -> (String, String) {
        self.end_reasoning();
        let rest = self.text.finish(&self.scope.app.secrets);
        self.show(&rest);
        (self.id, self.shown)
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

    fn show_reasoning(&self, text: &str) {
        if !text.is_empty() {
            self.scope.emit(Event::Reasoning { id: &self.id, text });
        }
    }
}
