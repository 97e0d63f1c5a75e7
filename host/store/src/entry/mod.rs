//! One row of a session's log. The log only grows: what the model sees is derived from it.

mod call;

use std::collections::BTreeMap;

use brant_sdk::chat::{Message, Role, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::call::{CallRecord, Ending};

/// A message, and what the host knows about it. This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its id, which the fragments that were streamed before it share. Imported ids need not be unique.
    pub id: String,
    /// When it was made.
    pub created: Timestamp,
    /// Its `role` and `parts`.
    pub message: Message,
    /// What the host knows about it. What the model sees, and what the user is shown, are derived from this.
    #[serde(default)]
    #[doc(hidden)]
    pub meta: Meta,
}

/// Who sees an entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    #[default]
    Both,
    User,
    Model,
    /// Imported rows that were hidden from both.
    Nobody,
}

impl Audience {
    pub fn of(user: bool, model: bool) -> Self {
        match (user, model) {
            (true, true) => Self::Both,
            (true, false) => Self::User,
            (false, true) => Self::Model,
            (false, false) => Self::Nobody,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    /// Who sees it: `both` (the default), `user`, `model` or `nobody`.
    #[serde(skip_serializing_if = "is_default")]
    pub audience: Audience,
    /// The model sees nothing from before this entry. Compaction and `/clear` set it.
    #[serde(skip_serializing_if = "is_default")]
    pub restarts_context: bool,
    /// It is the note of a rewind, which counts as a turn.
    #[serde(skip_serializing_if = "is_default")]
    pub rewinds: bool,
    /// The date, folder and extensions' notes that follow a message of the user's.
    #[serde(skip_serializing_if = "is_default")]
    pub turn_context: bool,
    /// A summary of an earlier tool output with the same call id, which the model sees in that one's place.
    #[serde(skip_serializing_if = "is_default")]
    pub replaces_output: bool,
    /// The `provider` and `model` that wrote it, which alone gets its reasoning and opaque values back.
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Option<ModelId>,
    /// What the request that made it used.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    /// For a tool's output: how the gate judged the call.
    #[serde(skip_serializing_if = "is_default")]
    pub audit: Option<Audit>,
    /// For a tool's output: a fingerprint of each file as the model has now seen it, by its path.
    #[serde(skip_serializing_if = "is_default")]
    pub seen: BTreeMap<String, String>,
    /// It outlasts a compaction word for word, as the user's own messages do: a skill, a hint, or a copy of one of those.
    #[serde(skip_serializing_if = "is_default")]
    pub is_lasting: bool,
    /// For a compaction's summary: the lasting texts from before it, which the next one needs again.
    #[serde(skip_serializing_if = "is_default")]
    pub lasting: Vec<String>,
    /// What middleware has changed: in this entry, or for a reply also in the request that led to it.
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<Change>,
    /// It is a message that the user typed during a turn, as `steering` or `follow_up`. Nobody sees it until a later
    /// entry delivers it.
    #[serde(skip_serializing_if = "is_default")]
    pub waits_as: Option<Waiting>,
    /// The id of the waiting message that this entry delivers or, if nobody sees it, withdraws.
    #[serde(skip_serializing_if = "is_default")]
    pub settles: Option<String>,
    /// For a tool's output: the call as the user was shown it.
    #[serde(skip_serializing_if = "is_default")]
    pub call: Option<Box<CallRecord>>,
    /// It is no message, but a `command` or its `answer`, a stopped reply's `thought`, a `warning`, a `notice`, an
    /// `error`, a `stop` or a `restart`. Its audience is nobody: the model, a search, `message_count` and `run`'s JSON
    /// never have it.
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<Note>,
    /// For a compaction's summary: the tokens before it and after.
    #[serde(skip_serializing_if = "is_default")]
    pub shrinks: Option<(u64, u64)>,
    /// For a reply: the size of the context window, if only the server could tell it.
    #[serde(skip_serializing_if = "is_default")]
    pub window: Option<u64>,
    /// Fields from a later version or another program, kept as they came.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// What a note is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// A slash command, as it was typed.
    Command,
    /// What that command has said.
    Answer,
    /// The thinking of a reply that was stopped.
    Thought,
    Warning,
    /// Why a turn or a command has failed.
    Error,
    /// Why a turn has ended without a whole answer.
    Stop,
    /// The model's context begins anew here.
    Restart,
    #[serde(other)]
    Notice,
}

/// One change by one middleware. What is not given here is in the entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    /// The middleware's id.
    pub by: String,
    /// Where in the turn, such as `prompt`.
    pub point: String,
    /// What was there, unless the entry holds that.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub before: Value,
    /// What it became, unless the entry holds that.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub after: Value,
}

/// When a message that was typed during a turn is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Waiting {
    /// Before the next request.
    Steering,
    /// Once the model has answered.
    FollowUp,
}

/// A model at a provider.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelId {
    pub provider: String,
    pub model: String,
}

/// The gate's decision on one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Audit {
    /// Whether the call was let through.
    pub allowed: bool,
    /// Who decided: `mode`, `rule`, `policy`, `guard`, `model` or `user`.
    pub by: String,
    /// The mode, rule or reason that decided. For `user`, the answer, and any rules that it added.
    pub rule: String,
}

impl Audit {
    /// How `rule` begins if the turn was stopped while the user was being asked.
    pub const CANCELLED: &str = "cancelled";
    /// How it begins if there was nobody to ask.
    pub const NOBODY_TO_ASK: &str = "needs approval";
}

impl Entry {
    /// An entry made now, with a new id.
    pub fn new(message: Message, meta: Meta) -> Self {
        Self { id: Self::new_id(), created: Timestamp::now(), message, meta }
    }

    #[doc(hidden)]
    pub fn of_note(note: Note, message: Message) -> Self {
        Self::new(message, Meta { audience: Audience::Nobody, note: Some(note), ..Meta::default() })
    }

    /// An imported message cannot pass for a note, and so hide what the model is sent.
    #[doc(hidden)]
    pub fn note(&self) -> Option<Note> {
        self.meta.note.filter(|_| self.meta.audience == Audience::Nobody)
    }

    pub fn new_id() -> String {
        format!("msg_{:016x}", fastrand::u64(..))
    }

    pub fn user_sees(&self) -> bool {
        matches!(self.meta.audience, Audience::Both | Audience::User)
    }

    /// Whether it is a message of the user's, or the note of a rewind.
    pub fn starts_turn(&self) -> bool {
        self.meta.rewinds
            || (self.user_sees() && self.message.role == Role::User && self.message.tool_outputs().count() == 0)
    }

    /// Whether it has words of the model's that the user sees.
    #[doc(hidden)]
    pub fn is_said_by_model(&self) -> bool {
        self.user_sees() && self.message.role == Role::Assistant && !self.message.text().trim().is_empty()
    }

    /// Whether it is sent to the model, until a later entry restarts the context.
    pub fn model_sees(&self) -> bool {
        matches!(self.meta.audience, Audience::Both | Audience::Model)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
