//! Middleware with two points. To use another, write its method and list it under `points` in `manifest.json`.
#![forbid(unsafe_code)]

use std::sync::Mutex;

use brant_sdk::middleware::{OnPrompt, PromptChange, RunSlash, SlashOutcome};
use brant_sdk::{Call, Error, Host, Middleware, Open, Result};

brant_sdk::export!(include_str!("../manifest.json"), middleware: Reminder);

/// One session's instance.
struct Reminder {
    note: Mutex<String>,
}

impl Middleware for Reminder {
    fn open(_host: &Host, _open: Open) -> Result<Self> {
        Ok(Self { note: Mutex::default() })
    }

    fn slash(&self, _call: &Call, command: RunSlash) -> Result<SlashOutcome> {
        let say = if command.arguments.is_empty() { "There is no note now." } else { "Noted." };
        *self.note.lock().map_err(Error::other)? = command.arguments;
        Ok(SlashOutcome { say: say.into(), ..SlashOutcome::default() })
    }

    // The model gets `context` with the message, and the user is not shown it.
    fn prompt(&self, _call: &Call, _prompt: OnPrompt) -> Result<PromptChange> {
        let context = self.note.lock().map_err(Error::other)?.clone();
        Ok(PromptChange { context, ..PromptChange::default() })
    }
}

#[cfg(test)]
mod tests {
    use brant_sdk::testing::TestHost;

    use super::*;

    #[test]
    fn the_note_goes_with_each_message() -> Result<()> {
        let reminder = TestHost::new(PLUGIN).open()?;
        assert_eq!(reminder.prompt("Hello")?, PromptChange::default());
        assert_eq!(reminder.slash("/{{name}} Answer in French")?.say, "Noted.");
        assert_eq!(reminder.prompt("Hello")?.context, "Answer in French");
        Ok(())
    }
}
