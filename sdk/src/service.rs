//! The host's smaller services. [`Host::request`] sends any of them; the common ones have a shorthand.
//!
//! Every plugin may use the groups `host`, `setting`, `secret` and `state`, and every provider
//! [`sign_in`](crate::sign_in). The others must be listed under `needs.services` in its manifest.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chat::Message;
use crate::guard::{Action, Judgement};
use crate::mcp::ToolInfo;
use crate::provider::ChatReply;
use crate::wire::Empty;
use crate::{Host, Result};

/// How much a log line matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// The user is shown it.
    Warning,
    /// The user is shown it with `--debug`.
    #[default]
    #[serde(other)]
    Debug,
}

messages! {
    /// Asks for the product's names and folders, and a folder for the plugin's own files.
    pub struct GetHostInfo {}

    /// The product that loaded the plugin. Use its names in all that a user or model sees.
    pub struct HostInfo {
        /// The command's name.
        pub name: String,
        /// The product's name in prose.
        pub display_name: String,
        /// The product's version.
        pub version: String,
        /// The host's executable.
        pub executable: PathBuf,
        /// The user's home folder.
        pub home_dir: PathBuf,
        /// The user's configuration folder.
        pub config_dir: PathBuf,
        /// A folder for this plugin's own files. It may not exist yet.
        pub data_dir: PathBuf,
        /// The name of the product's folder within a project, such as `.brant`.
        pub project_dir_name: String,
        /// The distribution's folder of recipes, skills and tutorials, if it has one.
        pub brand_dir: Option<PathBuf>,
        /// goose's configuration folder, if the product reads goose's files. Never write there.
        pub goose_config_dir: Option<PathBuf>,
    }

    /// Asks which model the session uses, and whether its profile is lean. When that changes, extensions are asked for
    /// their tools again.
    pub struct GetModel {}

    /// The session's model.
    pub struct ModelInUse {
        /// Its name; empty outside a session.
        pub name: String,
        /// Whether it has the lean profile, as a small model does.
        pub is_lean: bool,
    }

    /// Asks which tools the model can call.
    pub struct GetTools {}

    /// The tools that the model can call; none if it is offered none, or is an agent with tools of its own.
    pub struct CallableTools {
        /// Each under the name that the model uses.
        pub tools: Vec<ToolInfo>,
    }

    /// Keeps tool output in a file that the model can read, for as long as the session's log names that file.
    /// The plugin needs `conversation`.
    pub struct SaveOutput {
        /// The text, up to 16 MB.
        pub text: String,
    }

    /// The same for a picture in a tool's output.
    pub struct SavePicture {
        /// A PNG, JPEG, GIF or WebP picture in standard base64, or its ticket.
        pub data: String,
    }

    /// Where output is kept.
    pub struct SavedOutput {
        /// The file.
        pub path: PathBuf,
    }

    /// Asks for the bundles of skills and hooks that apply in the session's folder, and which hooks may run.
    pub struct GetBundles {}

    /// The bundles that are not turned off: the user's, then the project's.
    pub struct BundleList {
        /// Each in order of its folder's name.
        pub bundles: Vec<Bundle>,
    }

    /// A folder of skills and hooks.
    pub struct Bundle {
        /// Its name.
        pub name: String,
        /// The folder.
        pub dir: PathBuf,
        /// Its `hooks.json`; none if it has none, or is a project's that the user has not trusted.
        pub hooks: Option<PathBuf>,
    }

    /// A line for the user or the debug log.
    pub struct Log {
        /// How much it matters.
        pub level: Level,
        /// The line.
        pub message: String,
    }

    /// How the present call is getting on. It also restarts the call's silence timer.
    pub struct Progress {
        /// What is going on.
        pub message: String,
        /// New live output, such as a command's.
        pub output: String,
        /// Units done, such as bytes.
        pub done: Option<u64>,
        /// Units in all.
        pub total: Option<u64>,
    }

    /// Says that the extension's tools have changed, so that the host lists them again before the next request.
    pub struct ToolsChanged {}

    /// Asks for a setting that the manifest declares. A provider's `keys` are for that provider and the plugin's
    /// commands.
    pub struct GetSetting {
        /// Its name.
        pub name: String,
    }

    /// Asks for a secret that the manifest declares. A provider's `keys` are for that provider and the plugin's
    /// commands.
    pub struct GetSecret {
        /// Its name.
        pub name: String,
    }

    /// The value of a setting or secret. Lists and maps come as JSON text.
    pub struct Lookup {
        /// None if it is not set and has no default.
        pub value: Option<String>,
    }

    /// Asks for text with its secrets masked. The host masks every result, but cannot know a secret that was cut
    /// in two, so ask before you shorten a line.
    pub struct MaskText {
        /// The text.
        pub text: String,
        /// The file that it is from, if any. What else is in that file can show that a part is secret.
        pub path: Option<PathBuf>,
    }

    /// Text without secrets, and with as many lines as it had.
    pub struct MaskedText {
        /// The text.
        pub text: String,
    }

    /// Asks which of the files in a folder the user's rules keep from the model. The gate judges only the paths in
    /// a preview, so a tool that goes through a folder asks before it shows what a file holds.
    pub struct GetWithheld {
        /// The folder, as the preview gave it.
        pub folder: PathBuf,
        /// Absolute paths within it.
        pub paths: Vec<PathBuf>,
    }

    /// The files to leave out.
    pub struct Withheld {
        /// Some of those that were asked about.
        pub paths: Vec<PathBuf>,
    }

    /// Asks for what this offer stored with the session.
    pub struct GetState {}

    /// One JSON value of the plugin's own, stored with the session and restored when it is resumed. Offers of different
    /// kinds each have their own, also under one id. As a request, it stores it.
    pub struct State {
        /// Null if nothing is stored.
        pub value: Value,
    }

    /// Asks the user to fill in a form, as MCP's elicitation does.
    pub struct AskUser {
        /// The question.
        pub message: String,
        /// A JSON Schema of an object with plain fields; null for yes or no.
        pub schema: Value,
    }

    /// What the user said.
    pub struct UserAnswer {
        /// False if they declined, or if nobody is there to ask.
        pub accepted: bool,
        /// The filled-in form.
        pub content: Value,
    }

    /// Puts something that the plugin is about to do through the rules and approvals that tool calls go through. The
    /// verdict is `allow` or `deny`. For an isolated plugin, the tool gets its prefix.
    pub struct AskGate {
        /// What it would do.
        pub action: Action,
    }

    /// Asks whether the tool call under way may go on to an address that its preview did not name, such as one that a
    /// page leads to. It fails with `denied` if a rule or a policy forbids that. The `http` service checks its own
    /// redirects.
    pub struct CheckAddress {
        /// The whole address.
        pub url: String,
    }

    /// Ends the turn as a failure, once the calls under way have their outputs. Asked by a guard that is observing
    /// `prompt`, it keeps that message from the model and from the history.
    pub struct EndTurn {
        /// Why, for the user.
        pub reason: String,
    }

    /// Asks the session's model a question on the side, with no tools.
    pub struct AskModel {
        /// The system prompt.
        pub system: String,
        /// The conversation.
        pub messages: Vec<Message>,
    }

    /// As [`AskModel`], of any model that the user could choose. The session's policy and budget bind it.
    pub struct AskOtherModel {
        /// The provider's id, if not the session's.
        pub provider: Option<String>,
        /// The model's name, if not the session's or that provider's usual one.
        pub model: Option<String>,
        /// The system prompt.
        pub system: String,
        /// The conversation.
        pub messages: Vec<Message>,
    }

    /// Asks for a file's text as the user's editor holds it, unsaved changes included. An isolated plugin can read only
    /// within `needs.read` and `needs.write`.
    pub struct ReadBuffer {
        /// Its absolute path.
        pub path: PathBuf,
    }

    /// A file's text in the editor.
    pub struct Buffer {
        /// None if there is no editor: read the file.
        pub text: Option<String>,
    }

    /// Has the user's editor replace a file's text. It fails if there is no editor that can. Not for an isolated
    /// plugin.
    pub struct WriteBuffer {
        /// Its absolute path.
        pub path: PathBuf,
        /// All of its new text.
        pub text: String,
    }
}

methods! {
    "host/info": GetHostInfo => HostInfo;
    "host/model": GetModel => ModelInUse;
    "host/tools": GetTools => CallableTools;
    "host/save_output": SaveOutput => SavedOutput;
    "host/save_picture": SavePicture => SavedOutput;
    "host/bundles": GetBundles => BundleList;
    "host/log": Log => Empty;
    "host/progress": Progress => Empty;
    "host/tools_changed": ToolsChanged => Empty;
    "host/withheld": GetWithheld => Withheld;
    "setting/get": GetSetting => Lookup;
    "secret/get": GetSecret => Lookup;
    "secret/mask": MaskText => MaskedText;
    "state/get": GetState => State;
    "state/set": State => Empty;
    "user/ask": AskUser => UserAnswer;
    "gate/check": AskGate => Judgement;
    "gate/check_address": CheckAddress => Empty;
    "gate/end_turn": EndTurn => Empty;
    "model/chat": AskModel => ChatReply;
    "model/chat_other": AskOtherModel => ChatReply;
    "editor/read": ReadBuffer => Buffer;
    "editor/write": WriteBuffer => Empty;
}

impl Host {
    /// The product's names and folders.
    pub fn info(&self) -> Result<HostInfo> {
        self.request(&GetHostInfo {})
    }

    /// A setting that the manifest declares, or its default.
    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        Ok(self.request(&GetSetting { name: name.into() })?.value)
    }

    /// A [`setting`](Self::setting) that is on or off.
    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        match self.setting(name)?.unwrap_or_default().trim().to_lowercase().as_str() {
            "" => Ok(None),
            "true" | "1" | "yes" | "on" => Ok(Some(true)),
            "false" | "0" | "no" | "off" => Ok(Some(false)),
            other => Err(crate::Error::invalid(format_args!("{name} is `{other}`; use true or false"))),
        }
    }

    /// A secret that the manifest declares. The first use may unlock the keyring, so ask only when it is needed.
    pub fn secret(&self, name: &str) -> Result<Option<String>> {
        Ok(self.request(&GetSecret { name: name.into() })?.value)
    }

    /// Logs a line. A line that cannot be delivered is dropped.
    pub fn log(&self, level: Level, message: impl Into<String>) {
        let _ = self.request(&Log { level, message: message.into() });
    }

    /// Reports progress. A report that cannot be delivered is dropped.
    pub fn progress(&self, progress: &Progress) {
        let _ = self.request(progress);
    }
}
