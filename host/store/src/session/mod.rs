//! Sessions, stored in SQLite as they happen. `docs/sessions.md` describes the format.

mod atif;
mod document;
mod export;
mod find;
mod fork;
pub mod goose;
mod import;
mod input;
mod lock;
mod log;
mod markdown;
mod search;
mod spool;
mod store;
mod transcripts;

use std::fmt;
use std::path::PathBuf;

use brant_sdk::chat::Usage;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::atif::Trajectory;
pub use self::document::OneByOne;
pub use self::export::Export;
pub use self::find::Found;
pub use self::import::Imported;
pub use self::lock::Lock;
pub use self::log::Entries;
pub use self::markdown::{fenced, markdown};
pub use self::search::{Hit, Search};
pub use self::store::{Heading, LazyStore, Outline, Store};
use crate::entry::ModelId;

/// Where a session keeps the other folders that it has worked in, after its own was gone.
pub const FOLDERS: &str = "other_folders";

/// What is known of a session besides its log. This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// `YYYYMMDD_N`, given by the store and never used again.
    pub id: String,
    /// Need not be unique.
    pub name: String,
    /// Whether the user chose the name, so that nothing may replace it.
    pub user_set_name: bool,
    #[doc(hidden)]
    pub kind: Kind,
    pub working_dir: PathBuf,
    pub created: Timestamp,
    /// When the last entry was added.
    pub updated: Timestamp,
    pub model: Option<ModelId>,
    pub mode: Option<String>,
    /// The session's own choice of extensions: an array of them, each as in the config.
    #[serde(skip)]
    pub extensions: Option<Value>,
    /// What the latest request used; nothing, if the context has restarted since.
    pub usage: Usage,
    pub total_usage: Usage,
    /// How many entries the user sees.
    pub message_count: u64,
    /// Whether its log has a note, which may be all that there is to see of it.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_notes: bool,
    /// The session whose subagent or sub-recipe this is.
    pub parent: Option<String>,
    /// The scheduled job that started it.
    pub schedule: Option<String>,
    /// Fields from a later version or another program, kept as they came.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// What started a session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    User,
    Acp,
    SubAgent,
    Scheduled,
    Terminal,
    #[serde(other)]
    Hidden,
}

impl Kind {
    /// The kinds that a person looks for in a list.
    pub const LISTED: &[Self] = &[Self::User, Self::Acp, Self::Scheduled];
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Names one session.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selector {
    /// The one that a person used last in the project that holds the working folder.
    #[default]
    Newest,
    /// The newest of this name, or else the one with this id.
    Name(String),
    Id(String),
}

/// Which sessions to list. The default is all of them, newest first.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Empty means every kind.
    pub kinds: Vec<Kind>,
    /// Text that the working folder's path holds, in any ASCII case.
    pub working_dir: Option<String>,
    pub oldest_first: bool,
    pub limit: Option<u32>,
}

/// A plugin that served a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PluginRecord {
    pub name: String,
    pub version: String,
    pub hash: String,
}
