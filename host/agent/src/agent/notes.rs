//! Keeping in the log what the user is shown besides the conversation: commands, warnings, and how a turn has ended.

use brant_base::panics::catch_panic;
use brant_context::{Event, Stop};
use brant_sdk::chat::Message;
use brant_sdk::{Error, ErrorKind, Result};
use brant_store::entry::{Entry, Note};

use super::Agent;

/// The line or task of the user's that is being worked on.
pub(super) struct Noting {
    /// How many messages the log had before it.
    start: usize,
    is_command: bool,
    /// Whether the log has it as a message of the user's.
    is_logged: bool,
}

impl Agent {
    /// Does the `work` that a line or a task of the user's leads to, and keeps all that they are shown of it.
    ///
    /// Unless they `stand_alone`, the notes wait for the session's first message, so that a look at `/status` makes no session.
    pub fn with_notes(&mut self, stand_alone: bool, work: impl FnOnce(&mut Self) -> Result<Stop>) -> Result<Stop> {
        self.stores_notes_alone |= stand_alone;
        self.begin_notes();
        let outcome = catch_panic(|| work(self));
        self.end_notes(outcome.as_ref().copied());
        outcome
    }

    /// The first half of [`with_notes`](Self::with_notes), for work that needs more than the agent.
    pub fn begin_notes(&mut self) {
        self.scope.user.notes.switch(true);
        self.noting = Some(Noting { start: self.log.recap().messages(), is_command: false, is_logged: false });
    }

    /// The second half. It does nothing for an agent that has taken another's place meanwhile, as after `/new`.
    pub fn end_notes(&mut self, outcome: Result<Stop, &Error>) {
        let Some(Noting { start, is_command, .. }) = self.noting.take() else { return };
        let notes = &self.scope.user.notes;
        if let Some((note, text)) = ending(outcome)
            && (is_command || self.stores_notes_alone || self.log.recap().messages() > start)
        {
            notes.add_text(note, text);
        }
        notes.switch(false);
        if let Err(error) = self.store_notes() {
            tracing::warn!("the notes of a turn are not stored: {error}");
        }
        // Requests that leave no entry have moved it too.
        if let Ok(meter) = self.meter_so_far() {
            self.scope.emit(Event::Meter(&meter));
        }
    }

    /// Whether the log has the line that is being worked on. It has none that middleware or a guard has refused.
    pub fn has_logged_line(&self) -> bool {
        self.noting.as_ref().is_some_and(|it| it.is_command || it.is_logged)
    }

    /// A turn starts with `entry`.
    pub(super) fn note_turn(&mut self, entry: &Entry) {
        if let Some(noting) = &mut self.noting {
            noting.is_logged |= entry.meta.settles.is_none();
        }
    }

    /// Notes that the user has typed this command, before anything that it does.
    pub fn note_command(&mut self, line: &str) -> Result<()> {
        // It may start a server, with a key among the arguments.
        let line = self.scope.app.secrets.redact_for_export(line);
        self.scope.user.notes.add(Note::Command, Message::user(&line));
        if let Some(noting) = &mut self.noting {
            noting.is_command = true;
        }
        if self.stores_notes_alone && self.session.name.is_empty() {
            self.name_after(&line)?;
        }
        self.store_notes()
    }

    /// The notes that wait, as they may be stored.
    pub(super) fn take_notes(&self) -> Vec<Entry> {
        let masked = |note: Entry| Entry { message: self.scope.app.secrets.redact_message(note.message), ..note };
        self.scope.user.notes.take().into_iter().map(masked).collect()
    }

    pub(super) fn store_notes(&mut self) -> Result<()> {
        if self.log.recap().messages() == 0 && !self.stores_notes_alone {
            return Ok(());
        }
        let notes = self.take_notes();
        if notes.is_empty() { Ok(()) } else { self.record(notes) }
    }

    /// Whether the session bears the name of a command, which its first message then replaces.
    pub(super) fn is_named_after_note(&self) -> bool {
        let recap = self.log.recap();
        !self.session.user_set_name
            && recap.last_turn.is_none()
            && recap.first_command.as_ref().is_some_and(|command| self.name_for(command) == self.session.name)
    }
}

fn ending(outcome: Result<Stop, &Error>) -> Option<(Note, String)> {
    let text = match outcome {
        Ok(Stop::Done) => return None,
        Ok(Stop::OutputLimit) => "The reply was cut short at the model's limit. Ask it to go on.".into(),
        Ok(Stop::Refusal) => "The model declined to answer.".into(),
        Ok(stop) => stop.to_string(),
        Err(error) if error.kind == ErrorKind::Cancelled => "Stopped.".into(),
        Err(error) => return Some((Note::Error, error.message.clone())),
    };
    Some((Note::Stop, text))
}
