//! Masking text that leaves the machine as a record.

use super::Secrets;
use super::commands::masked_line;
use super::find::{self, Origin};
use super::masks::Masks;
use super::tags::Tags;

impl Secrets {
    /// `text` without the known secrets, nor what looks like one or stands where a command takes one. Nothing is
    /// learnt from it.
    ///
    /// A token in a call's arguments otherwise counts as made up, but the caller may be another agent that has real ones.
    pub fn redact_for_export(&self, text: &str) -> String {
        let text = self.redact_known(text);
        if find::secrets(&text, Origin::Output).is_empty() {
            return masked_line(&text);
        }
        let mut masks = Masks::new(Tags::new(self.paths.own.state.join("mask.key")));
        masks.learn(&text, Origin::Output);
        masked_line(&masks.apply(&text))
    }
}
