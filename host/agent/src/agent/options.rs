//! How a session is started.

use std::path::PathBuf;
use std::sync::Arc;

use brant_config::settings::ExtensionConfig;
use brant_store::session::{Kind, Selector};
use serde_json::Value;

/// How a session differs from what the settings say. Build it with `..Default::default()`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub start: Start,
    /// Where a new session works; by default, the process's folder.
    pub working_dir: Option<PathBuf>,
    /// A name for a new session.
    pub name: Option<String>,
    #[doc(hidden)]
    pub kind: Kind,
    pub provider: Option<String>,
    pub model: Option<String>,
    /// Settings above all others, such as `MODE` or `MAX_TURNS`.
    pub flags: Vec<(String, Value)>,
    /// More for the system prompt.
    pub instructions: String,
    /// Extensions besides the usual ones. The session does not start without them.
    pub extensions: Vec<ExtensionConfig>,
    /// Also record what commands change without naming it, unless the `REWIND` setting says otherwise.
    pub rewind: bool,
    /// The session is closed once the model has answered, so nothing may still be under way then.
    pub ends_with_turn: bool,
    /// Leave out the usual extensions.
    pub no_profile: bool,
    /// A running Docker container, in which builtin extensions and stdio MCP servers run.
    pub container: Option<String>,
    /// Tasks that the model can delegate by name.
    #[doc(hidden)]
    pub sources: Vec<Arc<dyn super::jobs::Source>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Start {
    #[default]
    New,
    /// A new session, of which nothing is stored.
    Unstored,
    Resume(Selector),
    /// A copy of a stored session.
    Fork(Selector),
}
