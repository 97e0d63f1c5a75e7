//! Showing what a resumed session has in its log.

use brant_sdk::chat::{Message, Role};
use brant_store::attachment;
use brant_store::entry::{Entry, Note};
use brant_store::history::{self, Item, Reader, TakenBack};

use super::{Section, View};
use crate::screen;
use crate::text::{self, Line, PLAIN};
use crate::tools::Call;

impl View {
    /// Shows the entry that follows those which `reader` has had. `taken_back` is that of the whole log.
    pub fn replay(&mut self, entry: &Entry, reader: &mut Reader, taken_back: &TakenBack) {
        let items = reader.read(entry);
        if let Some(remark) = taken_back.remark(reader.turn()).filter(|_| entry.starts_turn()) {
            self.remark(&format!("↶ {remark}"));
        }
        for item in items {
            self.replay_item(entry, item);
        }
    }

    fn replay_item(&mut self, entry: &Entry, item: Item<'_>) {
        match item {
            Item::Message(message) if message.role == Role::User => self.replay_said(message),
            Item::Message(_) => self.reply_recorded(entry),
            Item::Call(call) => self.replay_call(&call),
            Item::Rewind(text, _) => self.remark(&text),
            Item::Note(Note::Command, message) => self.replay_said(&message),
            Item::Note(Note::Answer, message) => {
                self.show(&text::paragraph(Line::of(PLAIN, "  "), PLAIN, &message.text(), screen::width()));
            }
            Item::Note(Note::Warning, message) => self.warn(&message.text()),
            Item::Note(Note::Error, message) => self.labelled(self.theme.red.bold(), "error: ", &message.text()),
            Item::Note(Note::Stop | Note::Restart | Note::Notice, message) => self.remark(&message.text()),
            Item::Note(Note::Thought, _) => {}
        }
    }

    fn replay_said(&mut self, message: &Message) {
        self.said(&attachment::words_or_names(message));
        let names = attachment::names(message);
        if !names.is_empty() && !attachment::words(message).trim().is_empty() {
            let lead = Line::of(self.theme.dim, "  attached: ");
            self.screen.note(&text::paragraph(lead, self.theme.dim, &names.join(", "), screen::width()));
        }
    }

    fn replay_call(&mut self, ended: &history::Call<'_>) {
        if !self.options.quiet {
            self.calls.push(Call::of_log(ended));
            self.section = Section::Closed;
            self.tool_end(ended.output);
        }
    }
}
