//! `extension/1`: tools, resources and prompts. It has the methods of [`mcp`](crate::mcp), and those below.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::mcp::{CallTool, GetPrompt, Prompt, PromptMessage, Resource, ResourceContents};
use crate::wire::is_default;
use crate::{Call, Error, Host, Open, Result, Toolbox};

/// The interface's name in a manifest.
pub const INTERFACE: &str = "extension/1";

/// Offers tools to the model. Its methods may run on several threads at once.
pub trait Extension: Sized + Send + Sync + 'static {
    /// Makes the instance for one session. It is dropped when the session ends.
    fn open(host: &Host, open: Open) -> Result<Self>;

    /// The tools.
    fn tools(&self) -> Toolbox<Self>;

    /// Text for the system prompt. It is read once, as it is part of the cached prefix.
    fn instructions(&self, _call: &Call) -> Result<String> {
        Ok(String::new())
    }

    /// Text that joins each message of the user's, after the cached prefix.
    fn context(&self, _call: &Call) -> Result<String> {
        Ok(String::new())
    }

    /// What is still under way, and would be cut short if the session ended now. Say how the model can wait for it
    /// or stop it. Empty if there is nothing.
    fn unfinished(&self, _call: &Call) -> Result<String> {
        Ok(String::new())
    }

    /// Translates a call to one of the manifest's `aliases` into a call to a present tool.
    fn resolve(&self, _call: &Call, old: CallTool) -> Result<CallTool> {
        Ok(old)
    }

    /// The resources.
    fn resources(&self, _call: &Call) -> Result<Vec<Resource>> {
        Ok(Vec::new())
    }

    /// Reads a resource.
    fn read_resource(&self, _call: &Call, uri: &str) -> Result<Vec<ResourceContents>> {
        Err(Error::not_found(format_args!("there is no resource `{uri}`")))
    }

    /// The prompts.
    fn prompts(&self, _call: &Call) -> Result<Vec<Prompt>> {
        Ok(Vec::new())
    }

    /// Fills in a prompt.
    fn get_prompt(&self, _call: &Call, request: GetPrompt) -> Result<Vec<PromptMessage>> {
        Err(Error::not_found(format_args!("there is no prompt `{}`", request.name)))
    }
}

messages! {
    /// What a call would touch, so that rules and front ends need know no tool by name.
    pub struct Preview {
        /// One line that stands for the arguments, such as a path. Without it, the user is shown the arguments.
        #[serde(skip_serializing_if = "is_default")]
        pub summary: String,
        /// The shell line that it would run.
        #[serde(skip_serializing_if = "is_default")]
        pub command: Option<String>,
        /// The shell that reads `command`, such as `bash`, `pwsh` or `cmd`. Without it, that may be bash or the session's.
        #[serde(skip_serializing_if = "is_default")]
        pub shell: String,
        /// Absolute paths that it would read.
        #[serde(skip_serializing_if = "is_default")]
        pub reads: Vec<PathBuf>,
        /// It shows only scraps of what it reads, as a search does, so the model has not seen those files.
        #[serde(skip_serializing_if = "is_default")]
        pub excerpts_only: bool,
        /// Absolute paths that it would change.
        #[serde(skip_serializing_if = "is_default")]
        pub writes: Vec<PathBuf>,
        /// Those of `writes` whose whole content it would replace, whatever that is.
        #[serde(skip_serializing_if = "is_default")]
        pub replaces: Vec<PathBuf>,
        /// Addresses that it would contact.
        #[serde(skip_serializing_if = "is_default")]
        pub urls: Vec<String>,
        /// How text files would change.
        #[serde(skip_serializing_if = "is_default")]
        pub diffs: Vec<Diff>,
        /// `command` is typed into a program that runs already. Nobody knows in what folder, or what it means there.
        #[serde(skip_serializing_if = "is_default")]
        pub is_typed: bool,
        /// A call to another tool of the extension that does the same. Rules, guards and hooks then see that call.
        /// Only a trusted plugin gets this.
        #[serde(skip_serializing_if = "is_default")]
        pub counts_as: Option<CallTool>,
    }

    /// A text file before and after a change.
    pub struct Diff {
        /// Its absolute path.
        pub path: PathBuf,
        /// Its text now; none if it does not exist.
        pub before: Option<String>,
        /// Its text afterwards.
        pub after: String,
    }

    /// Asks what a call would read, write, run or contact. It changes nothing.
    pub struct PreviewTool {
        /// The tool's name within the extension.
        pub name: String,
        /// Its arguments.
        pub arguments: Map<String, Value>,
    }

    /// Asks what a call to one of the manifest's `aliases` means now.
    pub struct ResolveTool {
        /// The older name.
        pub name: String,
        /// Its arguments.
        pub arguments: Map<String, Value>,
    }

    /// Asks for the extension's part of the system prompt, which is cached.
    pub struct GetInstructions {}

    /// Asks for the text that joins each message of the user's.
    pub struct GetContext {}

    /// Asks what would be cut short if the session ended now.
    pub struct GetUnfinished {}

    /// Text for the model.
    pub struct PromptText {
        /// Empty if there is nothing to say.
        pub text: String,
    }
}

methods! {
    "extension/instructions": GetInstructions => PromptText;
    "extension/context": GetContext => PromptText;
    "extension/unfinished": GetUnfinished => PromptText;
    "tools/preview": PreviewTool => Preview;
    "tools/resolve": ResolveTool => CallTool;
}
