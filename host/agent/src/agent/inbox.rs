//! Messages that the user sends while a turn is under way.

use std::sync::{Arc, Mutex};

use brant_base::sync::lock;
use brant_context::{App, SessionState, UserChannel};
use brant_sdk::chat::{Message, Part, Role};
use brant_sdk::{Error, Result};
use brant_store::attachment::words_or_names;
use brant_store::entry::{Audience, Entry, Meta, Waiting};

use crate::scope::Scope;

/// Limit: messages that wait for a turn. Past it: refused.
const MAX_WAITING: usize = 100;

/// Takes the user's messages from any thread, and stores each at once. Clones share one queue.
///
/// A message that is still waiting when a turn is cancelled or fails, or when the process ends, goes with the next turn.
#[derive(Clone)]
pub struct Inbox(Arc<Shared>);

struct Shared {
    app: Arc<App>,
    user: Arc<UserChannel>,
    state: Arc<SessionState>,
    /// Oldest first; none once the session has ended.
    waiting: Mutex<Option<Vec<Entry>>>,
}

impl Inbox {
    /// Has `message` sent before the next request. Calls that have not started by then are skipped.
    pub fn steer(&self, message: Message) -> Result<()> {
        self.add(message, Waiting::Steering)
    }

    /// Has `message` sent once the model has answered. The turn then goes on.
    pub fn follow_up(&self, message: Message) -> Result<()> {
        self.add(message, Waiting::FollowUp)
    }

    /// Whether no message is waiting.
    pub fn is_empty(&self) -> bool {
        lock(&self.0.waiting).iter().all(Vec::is_empty)
    }

    /// What `describe` makes of each message that is waiting, oldest first.
    #[doc(hidden)]
    pub fn waiting<T>(&self, describe: impl Fn(Waiting, &Message) -> T) -> Vec<T> {
        let waiting = lock(&self.0.waiting);
        waiting.iter().flatten().filter_map(|entry| Some(describe(entry.meta.waits_as?, &entry.message))).collect()
    }

    /// Withdraws the messages that are still waiting, and gives them, oldest first.
    pub fn take_back(&self) -> Result<Vec<Message>> {
        let mut messages = Vec::new();
        while let Some(entry) = self.take(|_| true) {
            self.withdraw(&entry)?;
            messages.push(entry.message);
        }
        Ok(messages)
    }

    /// With the messages that were `waiting` when the log ended.
    pub(super) fn resume(scope: &Scope, mut waiting: Vec<Entry>) -> Self {
        for entry in &mut waiting {
            // It goes before whatever the user says on their return.
            entry.meta.waits_as = Some(Waiting::Steering);
            scope.warn(format_args!(
                "this was not sent before the session ended, and goes with the next turn: {}",
                words_or_names(&entry.message)
            ));
        }
        let waiting = Mutex::new(Some(waiting));
        Self(Arc::new(Shared { app: scope.app.clone(), user: scope.user.clone(), state: scope.state.clone(), waiting }))
    }

    pub(super) fn has_steering(&self) -> bool {
        lock(&self.0.waiting).iter().flatten().any(is_steering)
    }

    pub(super) fn take_steering(&self) -> Option<Entry> {
        self.take(is_steering)
    }

    /// Steering first, and else the oldest follow-up.
    pub(super) fn take_next(&self) -> Option<Entry> {
        self.take_steering().or_else(|| self.take(|_| true))
    }

    /// Has a message that was taken, and could not be delivered, wait again.
    pub(super) fn put_back(&self, entry: Entry) {
        if let Some(waiting) = &mut *lock(&self.0.waiting) {
            waiting.insert(0, entry);
        }
    }

    /// Notes in the log that a message which was taken will not be sent.
    pub(super) fn withdraw(&self, entry: &Entry) -> Result<()> {
        let meta = Meta { audience: Audience::Nobody, settles: Some(entry.id.clone()), ..Meta::default() };
        self.0.state.record_aside(Entry::new(Message::default(), meta))
    }

    pub(super) fn close(&self) {
        *lock(&self.0.waiting) = None;
    }

    fn add(&self, message: Message, waits_as: Waiting) -> Result<()> {
        let is_blank = |part: &Part| matches!(part, Part::Text(text) if text.text.trim().is_empty());
        if message.parts.iter().all(is_blank) {
            return Err(Error::invalid("the message is empty"));
        }
        let message = masked(&self.0.app, &self.0.user, Message { role: Role::User, ..message });
        let entry =
            Entry::new(message, Meta { audience: Audience::Nobody, waits_as: Some(waits_as), ..Meta::default() });
        let mut waiting = lock(&self.0.waiting);
        let waiting = waiting.as_mut().ok_or_else(|| Error::not_found("the session has been closed"))?;
        if waiting.len() >= MAX_WAITING {
            return Err(Error::denied(format_args!("{MAX_WAITING} messages are waiting already")));
        }
        self.0.state.record_aside(entry.clone())?;
        waiting.push(entry);
        Ok(())
    }

    fn take(&self, is_wanted: impl Fn(&Entry) -> bool) -> Option<Entry> {
        let mut waiting = lock(&self.0.waiting);
        let waiting = waiting.as_mut()?;
        Some(waiting.remove(waiting.iter().position(is_wanted)?))
    }
}

fn is_steering(entry: &Entry) -> bool {
    entry.meta.waits_as == Some(Waiting::Steering)
}

/// A message of the user's, as it may be stored and sent.
pub(super) fn masked(app: &App, user: &UserChannel, message: Message) -> Message {
    let written = message.text();
    app.secrets.learn_from_user(&written);
    let message = app.secrets.redact_message(message);
    if message.text() != written {
        user.warn("a secret in the message was masked; commands can use one through a variable or a file");
    }
    message
}
