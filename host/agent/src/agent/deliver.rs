//! Giving the model the messages that wait in the inbox.

use brant_base::Cancel;
use brant_middleware::AtPrompt;
use brant_sdk::{ErrorKind, Result};
use brant_store::attachment::words_or_names;
use brant_store::entry::Entry;

use super::Agent;

impl Agent {
    /// Delivers every message that steers, and says whether the model has got one.
    pub(super) fn deliver_steering(&mut self, cancel: &Cancel) -> Result<bool> {
        let mut has_news = false;
        while let Some(steering) = self.inbox.take_steering() {
            has_news |= self.deliver(steering, cancel)?;
        }
        Ok(has_news)
    }

    /// Delivers the next message that waits for the model's answer, and says whether there was one.
    pub(super) fn deliver_next(&mut self, cancel: &Cancel) -> Result<bool> {
        while let Some(waiting) = self.inbox.take_next() {
            if self.deliver(waiting, cancel)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// False if middleware refuses the message, which costs only that message.
    fn deliver(&mut self, waiting: Entry, cancel: &Cancel) -> Result<bool> {
        let delivered = match self.scope.middleware.prompt(waiting.message.clone(), cancel) {
            Ok(AtPrompt::Passed(prompted)) => self.record_prompt(prompted, Some(waiting.id.clone()), cancel),
            Ok(AtPrompt::Refused(refusal)) => {
                self.scope.warn(format_args!("{refusal}. It was: {}", words_or_names(&waiting.message)));
                self.inbox.withdraw(&waiting)?;
                return Ok(false);
            }
            Err(error) => Err(error),
        };
        match &delivered {
            Ok(()) => {}
            // A guard has ended the turn, and would end each later one over this message.
            Err(error) if error.kind == ErrorKind::Denied => {
                self.scope
                    .warn(format_args!("the turn ended before this was sent: {}", words_or_names(&waiting.message)));
                self.inbox.withdraw(&waiting)?;
            }
            Err(_) => self.inbox.put_back(waiting),
        }
        delivered.map(|()| true)
    }
}
