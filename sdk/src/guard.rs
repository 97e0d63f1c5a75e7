//! `guard/1`: a second opinion on tool calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::audit::Record;
use crate::chat::Usage;
use crate::wire::{Empty, Method, is_default};
use crate::{Call, Error, Host, Open, Preview, Result};

/// The interface's name in a manifest.
pub const INTERFACE: &str = "guard/1";

/// Judges tool calls. It can only tighten a verdict, and if it fails, the user is asked.
pub trait Guard: Sized + Send + Sync + 'static {
    /// Makes the instance for one session.
    fn open(host: &Host, open: Open) -> Result<Self>;

    /// Judges a call before it runs.
    fn check(&self, call: &Call, action: Action) -> Result<Judgement>;

    /// Learns of something that happened.
    fn observe(&self, _call: &Call, _event: Observation) -> Result<()> {
        Ok(())
    }

    /// Judges the model's wish to end its turn. `deny` sends it back to work, with the reason.
    fn check_ending(&self, _call: &Call, _ending: Ending) -> Result<Judgement> {
        Ok(Judgement::allow())
    }

    /// Stores a record of the [audit trail](crate::audit). Only a guard with `keeps_audit` gets any.
    fn record(&self, _call: &Call, _record: Record) -> Result<()> {
        Err(Error::unsupported(Record::NAME))
    }
}

/// Whether a call may run, from the loosest to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// No objection.
    Allow,
    /// The user decides. An answer that names no verdict means this.
    #[default]
    Ask,
    /// It must not run.
    Deny,
}

messages! {
    /// A tool call that is about to run. As `guard/check`, which every guard must answer, it asks for `allow`, `ask` or
    /// `deny`. The strictest verdict wins, and a guard that fails counts as `ask`.
    pub struct Action {
        /// The id of the model's call; empty if the call is not the model's.
        #[serde(skip_serializing_if = "is_default")]
        pub call_id: String,
        /// The extension's name.
        pub extension: String,
        /// The tool's name as the model sees it.
        pub tool: String,
        /// Its arguments.
        pub arguments: Map<String, Value>,
        /// What it would touch.
        pub preview: Preview,
        /// The folder that it runs in, which for a subagent's call may not be the session's.
        #[serde(skip_serializing_if = "is_default")]
        pub working_dir: std::path::PathBuf,
    }

    /// A verdict and its reason.
    pub struct Judgement {
        /// The verdict.
        pub verdict: Verdict,
        /// Why, for the user and the model.
        pub reason: String,
    }

    /// Something that happened: the start or end of a session, turn, model request or tool call.
    pub struct Observation {
        /// `session_start`, `prompt`, `model_request`, `model_reply`, `tool_refused`, `tool_start`, `tool_result`,
        /// `stop` or `session_end`. Ignore others.
        pub event: String,
        /// The user's words, the tool's output or the model's last answer.
        pub text: String,
        /// For the events of a tool, the call.
        pub action: Option<Action>,
        /// For `tool_result` and `model_reply`, whether it failed.
        pub is_error: bool,
        /// For `model_request`, the provider's id.
        #[serde(skip_serializing_if = "is_default")]
        pub provider: String,
        /// For `model_request`, the model's name.
        #[serde(skip_serializing_if = "is_default")]
        pub model: String,
        /// For `model_reply`, what it used.
        #[serde(skip_serializing_if = "is_default")]
        pub usage: Option<Usage>,
    }

    /// The model has answered, and its turn is about to end. `deny` sends it back to work.
    pub struct Ending {
        /// Its answer.
        pub text: String,
    }
}

impl Observation {
    /// An event with no details.
    pub fn of(event: &str) -> Self {
        Self { event: event.into(), ..Self::default() }
    }
}

impl Judgement {
    /// No objection.
    pub fn allow() -> Self {
        Self { verdict: Verdict::Allow, reason: String::new() }
    }

    /// The user should decide.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self { verdict: Verdict::Ask, reason: reason.into() }
    }

    /// The call must not run.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self { verdict: Verdict::Deny, reason: reason.into() }
    }
}

/// The builtin tools that do what another agent's tool of this name does, in any letter case. Empty if none does.
///
/// People bring rules, hooks and agent files from those agents, and a name that matched nothing would bind nothing.
pub fn own_tool_names(name: &str) -> &'static [&'static str] {
    match name.to_ascii_lowercase().as_str() {
        "bash" | "exec_command" | "execute_command" | "run_shell_command" | "run_terminal_cmd" => &["shell"],
        "bashoutput" | "killbash" | "killshell" | "write_stdin" => &["job"],
        "read" | "read_file" | "read_many_files" | "notebookread" => &["read", "read_image"],
        "write" | "write_file" | "write_to_file" => &["write"],
        "edit" | "multiedit" | "notebookedit" | "edit_file" | "replace" | "replace_in_file" => &["edit"],
        "apply_patch" | "patch" => &["edit", "write"],
        "grep" | "grep_search" | "search_file_content" | "search_files" => &["search"],
        "glob" | "ls" | "list" | "list_directory" | "list_files" => &["tree"],
        "task" | "agent" => &["delegate"],
        "todowrite" => &["todo__todo_write"],
        "skill" => &["load_skill"],
        "webfetch" | "web_fetch" => &["computercontroller__web_scrape"],
        _ => &[],
    }
}

methods! {
    "guard/check": Action => Judgement;
    "guard/observe": Observation => Empty;
    "guard/check_ending": Ending => Judgement;
}
