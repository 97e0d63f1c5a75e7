//! The services that reach into the agent itself: subagents (group `agent`), past sessions (`sessions`) and the
//! session's extensions (`extensions`). List the groups that you use under `needs.services`.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::chat::Role;
use crate::mcp::{ResourceBody, ResourceList};
use crate::wire::Empty;

messages! {
    /// Asks whether the session can delegate, and which prepared tasks it has.
    pub struct ListSources {}

    /// What a session can delegate.
    pub struct SourceList {
        /// False in a subagent, unless it has sources of its own.
        pub may_delegate: bool,
        /// Its prepared tasks.
        pub sources: Vec<Source>,
    }

    /// A prepared task, such as a sub-recipe.
    pub struct Source {
        /// What [`RunAgent::source`] takes.
        pub name: String,
        /// One line that says what it does, and which parameters it takes.
        pub description: String,
        /// Its instructions, for a model that would rather follow them itself.
        pub text: String,
    }

    /// Runs a subagent: a session of its own, under this one's permissions, policy and budget. What is left out is
    /// as in this session. An isolated plugin's subagent has no tools, and this session's provider and folder.
    pub struct RunAgent {
        /// A few words by which the user knows it.
        pub name: String,
        /// Its first message.
        pub prompt: String,
        /// More for its system prompt.
        pub instructions: String,
        /// The name of a prepared task.
        pub source: Option<String>,
        /// That task's parameters.
        pub parameters: Map<String, Value>,
        /// Which of this session's extensions it gets.
        pub extensions: Option<Vec<String>>,
        /// Which of this session's tools it gets: by name, by extension, or as other agents call them, with `*` for
        /// any text.
        pub tools: Option<Vec<String>>,
        /// The tools that it does not get, whatever `tools` says.
        pub disallowed_tools: Vec<String>,
        /// Its provider.
        pub provider: Option<String>,
        /// Its model.
        pub model: Option<String>,
        /// Its model's temperature.
        pub temperature: Option<f64>,
        /// How often it may call its model.
        pub max_turns: Option<u64>,
        /// A folder within this session's.
        pub working_dir: Option<PathBuf>,
        /// Answer at once, and let it run until it ends, the session does, or the user stops a turn.
        pub background: bool,
    }

    /// A subagent, running or ended.
    pub struct Task {
        /// Empty unless it runs in the background.
        pub id: String,
        /// The words by which the user knows it.
        pub name: String,
        /// What it is doing; none once it has ended.
        pub activity: Option<String>,
        /// The last thing that its model said.
        pub text: String,
        /// Its answer as data, if its source asks for one.
        pub output: Option<Value>,
        /// Why it ended before it was done, if it did.
        pub failure: Option<String>,
        /// Its stored session, once it has ended.
        pub session_id: Option<String>,
    }

    /// Asks for the tasks that were started in the background.
    pub struct ListTasks {}

    /// The background tasks.
    pub struct TaskList {
        /// The oldest first.
        pub tasks: Vec<Task>,
    }

    /// Waits for a background task to end.
    pub struct WaitForTask {
        /// Its id.
        pub id: String,
        /// Stop it first.
        pub cancel: bool,
    }

    /// Searches what users and models said in the user's other stored sessions. Known secrets are masked.
    pub struct SearchSessions {
        /// Plain words. A message must hold them all, in any order, case or English inflection.
        pub words: String,
        /// The earliest day, as `2025-01-31`, or moment, as in RFC 3339.
        pub after: Option<String>,
        /// The latest.
        pub before: Option<String>,
        /// The most messages to give, up to 100.
        pub limit: u32,
    }

    /// Asks for the start and the end of any stored session of the user's. Known secrets are masked.
    pub struct ReadSession {
        /// Its id.
        pub id: String,
        /// How many messages to give from each end.
        pub ends: u32,
    }

    /// Messages of stored sessions, with known secrets masked.
    pub struct PastMessages {
        /// A search gives the newest first, and a session the oldest.
        pub messages: Vec<PastMessage>,
        /// How many of a session's lie between its two ends.
        pub left_out: u64,
    }

    /// What a user or a model once said.
    pub struct PastMessage {
        /// Its session's id.
        pub session_id: String,
        /// Its session's name.
        pub session_name: String,
        /// Its session's folder.
        pub working_dir: PathBuf,
        /// When, as in RFC 3339, in the local time zone.
        pub created: String,
        /// Who said it.
        pub role: Role,
        /// Its text.
        pub text: String,
    }

    /// Asks for the extensions that the session has, and those that it could have.
    pub struct ListExtensions {}

    /// The installed and configured extensions that policy allows.
    pub struct ExtensionList {
        /// False in a subagent, and where policy locks the extensions.
        pub may_change: bool,
        /// Those that run come first.
        pub extensions: Vec<ExtensionState>,
    }

    /// One extension.
    pub struct ExtensionState {
        /// Its name.
        pub name: String,
        /// What it is for.
        pub description: String,
        /// Whether it runs in this session.
        pub enabled: bool,
        /// Whether it is an MCP server, and not a plugin's.
        pub is_server: bool,
    }

    /// Asks the user to enable an extension for this session, in every mode. It fails unless they agree.
    pub struct ProposeExtension {
        /// Its name.
        pub name: String,
    }

    /// Stops an extension for this session. Only for a trusted plugin.
    pub struct DisableExtension {
        /// Its name.
        pub name: String,
    }

    /// Asks for a running extension's resources. Only for a trusted plugin.
    pub struct ListExtensionResources {
        /// Its name.
        pub name: String,
    }

    /// Reads a running extension's resource. Only for a trusted plugin.
    pub struct ReadExtensionResource {
        /// The extension's name.
        pub name: String,
        /// The resource's address.
        pub uri: String,
    }
}

methods! {
    "agent/sources": ListSources => SourceList;
    "agent/run": RunAgent => Task;
    "agent/tasks": ListTasks => TaskList;
    "agent/wait": WaitForTask => Task;
    "sessions/search": SearchSessions => PastMessages;
    "sessions/read": ReadSession => PastMessages;
    "extensions/list": ListExtensions => ExtensionList;
    "extensions/propose": ProposeExtension => Empty;
    "extensions/disable": DisableExtension => Empty;
    "extensions/resources": ListExtensionResources => ResourceList;
    "extensions/read_resource": ReadExtensionResource => ResourceBody;
}
