//! What a session or a job is asked to be.

use std::path::PathBuf;
use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::ExtensionConfig;
use brant_context::Stop;
use brant_sdk::Result;
use brant_sdk::chat::Message;
use brant_store::session::{Kind, Selector};
use serde_json::{Map, Value};

use super::Agent;
use crate::Scope;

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
    pub sources: Vec<Arc<dyn Source>>,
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

/// What is done with a job's session once it has started.
pub type Work = Box<dyn FnOnce(&mut Agent, &Cancel) -> Result<Ending> + Send>;

pub struct Job {
    /// What the user is shown, and the session's name unless the options give one.
    pub name: String,
    /// Under a parent, what they leave open is the parent's: folder, model and extensions.
    pub options: Options,
    pub work: Work,
}

impl Job {
    /// A job that answers one message.
    pub fn prompt(name: impl Into<String>, options: Options, text: impl Into<String>) -> Self {
        let message = Message::user(text.into());
        let work = move |agent: &mut Agent, cancel: &Cancel| {
            agent.prompt(message, cancel).map(|stop| Ending { stop, output: None })
        };
        Self { name: name.into(), options, work: Box::new(work) }
    }
}

/// How a job's work ended, when nothing failed.
pub struct Ending {
    pub stop: Stop,
    /// The answer as data, if the work asked the model for one.
    pub output: Option<Value>,
}

/// A prepared task, such as a sub-recipe. A session gets its own through [`Options::sources`].
pub trait Source: std::fmt::Debug + Send + Sync {
    /// What the model is told of it.
    fn about(&self) -> brant_sdk::agent::Source;

    /// The job for the model's `parameters`. `prompt` is whatever else the model has to say to it, and may be empty.
    fn job(&self, parent: &Scope, parameters: Map<String, Value>, prompt: &str) -> Result<Job>;
}
