//! `middleware/1`: taking part in a turn.
//!
//! The host calls only the methods whose [`Point`]s the manifest lists. The default of each result changes nothing.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::chat::{Message, ToolOutput};
use crate::extension::Diff;
use crate::guard::Action;
use crate::wire::{Method, is_default};
use crate::{Call, Content, Error, Host, Open, Result};

/// The interface's name in a manifest.
pub const INTERFACE: &str = "middleware/1";

/// Changes what passes between the user, the model and the tools. The gate judges each call afterwards.
///
/// Each session has an instance, and so has each subagent. Methods may be called side by side.
pub trait Middleware: Sized + Send + Sync + 'static {
    /// Makes the instance. [`Open::config`] holds a [`Placement`].
    fn open(host: &Host, open: Open) -> Result<Self>;

    /// The session starts or is resumed. The model gets the text with the user's next message.
    fn start(&self, _call: &Call) -> Result<String> {
        Err(Error::unsupported(OnStart::NAME))
    }

    /// The user has sent a message.
    fn prompt(&self, _call: &Call, _prompt: OnPrompt) -> Result<PromptChange> {
        Err(Error::unsupported(OnPrompt::NAME))
    }

    /// A request is about to go to a model. Changes here leave the log as it is.
    fn request(&self, _call: &Call, _request: OnRequest) -> Result<RequestChange> {
        Err(Error::unsupported(OnRequest::NAME))
    }

    /// A reply has grown by some thousand bytes, and `text` is its end. True cuts it off there.
    fn stream(&self, _call: &Call, _text: &str) -> Result<bool> {
        Err(Error::unsupported(OnStream::NAME))
    }

    /// A model has replied, and nothing has been done about it yet.
    fn reply(&self, _call: &Call, _reply: OnReply) -> Result<ReplyChange> {
        Err(Error::unsupported(OnReply::NAME))
    }

    /// A tool call is about to be judged.
    fn call(&self, _call: &Call, _tool_call: OnCall) -> Result<CallChange> {
        Err(Error::unsupported(OnCall::NAME))
    }

    /// A tool has run.
    fn result(&self, _call: &Call, _result: OnResult) -> Result<ResultChange> {
        Err(Error::unsupported(OnResult::NAME))
    }

    /// A tool has written files that its preview named. The model gets the text with the tool's result.
    fn edit(&self, _call: &Call, _edit: OnEdit) -> Result<String> {
        Err(Error::unsupported(OnEdit::NAME))
    }

    /// Writes the summary that replaces `messages`. An empty one leaves that to the next middleware, or the host.
    fn compact(&self, _call: &Call, _messages: Vec<Message>) -> Result<String> {
        Err(Error::unsupported(OnCompact::NAME))
    }

    /// The model has answered, and its turn is about to end.
    fn stop(&self, _call: &Call, _stop: OnStop) -> Result<StopDecision> {
        Err(Error::unsupported(OnStop::NAME))
    }

    /// Runs one of the manifest's slash commands.
    fn slash(&self, _call: &Call, _command: RunSlash) -> Result<SlashOutcome> {
        Err(Error::unsupported(RunSlash::NAME))
    }

    /// The words that could end what the user is typing. The host keeps those that fit.
    fn complete(&self, _call: &Call, _typed: CompleteSlash) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// A few words for the status line; empty for none.
    fn status(&self, _call: &Call) -> Result<String> {
        Err(Error::unsupported(GetStatus::NAME))
    }
}

/// A place in a turn. Each has the method of its name in [`Middleware`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Point {
    /// A session starts or resumes. The plugin may give text that the model gets with the user's next message, and
    /// again after a compaction.
    Start,
    /// The user sends a message. The plugin may change it, add context that only the model sees, or refuse it.
    Prompt,
    /// A request is about to go to a model. The plugin may change the system prompt and the messages. The log stays
    /// whole.
    Request,
    /// A reply has grown by 4 KB. The plugin may cut it off, as the limit on output would.
    Stream,
    /// A reply is about to be shown or acted on. The plugin may change it, end the turn as unfinished (status 3), or
    /// ask for another, three times in a row at most.
    Reply,
    /// A tool call is about to be judged. The plugin may change its arguments.
    Call,
    /// A tool has run. The plugin may replace the result's content, mark it as failed, or add a note.
    Result,
    /// A tool has written files, unless in a container. The plugin sees the diffs, and may add a note.
    Edit,
    /// The conversation is summarised. The plugin may write the summary; the first that writes one wins.
    Compact,
    /// The model has answered. The plugin sees how its calls ended, and may send it back to work, or end the turn as
    /// unfinished (status 3).
    Stop,
    /// The user types one of the plugin's `commands`, or Tab after it. The plugin may tell them something, send a
    /// message in their name, or complete a word.
    Slash,
    /// The terminal shows its prompt. The plugin may give a few words for the row below it.
    Status,
}

impl Point {
    /// Whether a plugin that uses it must ask for [`conversation`](crate::manifest::Needs::conversation).
    pub fn shows_conversation(self) -> bool {
        !matches!(self, Self::Start | Self::Slash | Self::Status)
    }
}

impl std::fmt::Display for Point {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// How a tool call has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It has run, and changed nothing.
    Looked,
    /// It was malformed, or has run and failed.
    Failed,
    /// A rule, a guard or the user kept it from running.
    Refused,
    /// It has run, and may have changed something.
    #[default]
    #[serde(other)]
    Acted,
}

messages! {
    /// Whose session an instance serves.
    pub struct Placement {
        /// Whether it is a subagent's, whose messages come from a model and not from the user.
        pub is_subagent: bool,
        /// The id of the session that the user started.
        pub root_session_id: String,
        /// That session's folder.
        pub root_dir: PathBuf,
    }

    /// The session starts or is resumed.
    pub struct OnStart {}

    /// A piece of text; empty for none.
    pub struct Note {
        /// The text.
        pub text: String,
    }

    /// The user has sent a message.
    pub struct OnPrompt {
        /// The message, with secrets masked.
        pub message: Message,
    }

    /// What becomes of a message of the user's.
    pub struct PromptChange {
        /// The message in its place.
        #[serde(skip_serializing_if = "is_default")]
        pub message: Option<Message>,
        /// Text that the model gets with it, and the user is not shown.
        #[serde(skip_serializing_if = "is_default")]
        pub context: String,
        /// Why it must not be sent.
        #[serde(skip_serializing_if = "is_default")]
        pub refusal: Option<String>,
    }

    /// What is new in a request. Each message comes once, and again only if it changes.
    pub struct OnRequest {
        /// The conversation begins here, as after a resume or a compaction: forget earlier messages and their indexes.
        pub is_restart: bool,
        /// It is a question apart from the conversation, such as for a summary. It comes whole, with indexes of its own.
        pub is_aside: bool,
        /// The system prompt, if it is new or has changed.
        #[serde(skip_serializing_if = "is_default")]
        pub system: Option<String>,
        /// The messages that are new or have changed, in order.
        pub messages: Vec<IndexedMessage>,
    }

    /// A message, and its place in the request.
    pub struct IndexedMessage {
        /// Counted from 0.
        pub index: usize,
        /// The message.
        pub message: Message,
    }

    /// What is sent in place of parts of a request, in this one and in all later ones.
    pub struct RequestChange {
        /// The system prompt.
        #[serde(skip_serializing_if = "is_default")]
        pub system: Option<String>,
        /// Messages, earlier ones too. Each must keep its role and the ids of its calls and outputs.
        #[serde(skip_serializing_if = "is_default")]
        pub messages: Vec<IndexedMessage>,
        /// Whether tool outputs among them are also stored, and so outlast a resume. For what is costly to make again.
        #[serde(skip_serializing_if = "is_default")]
        pub stores_outputs: bool,
    }

    /// A long reply is on its way.
    pub struct OnStream {
        /// The last 16 KB of its text and thinking, with secrets masked.
        pub text: String,
    }

    /// Whether a reply goes on.
    pub struct StreamDecision {
        /// Ends it here, as the limit on output would.
        pub cut: bool,
    }

    /// A model has replied.
    pub struct OnReply {
        /// The reply, with secrets masked.
        pub message: Message,
        /// It ended at the limit on output.
        pub is_cut: bool,
        /// It answers a question apart from the conversation, and cannot be asked for again.
        pub is_aside: bool,
    }

    /// What becomes of a reply.
    pub struct ReplyChange {
        /// The reply in its place.
        #[serde(skip_serializing_if = "is_default")]
        pub message: Option<Message>,
        /// Asks for another reply, with these words to the model. None of this one's calls runs.
        #[serde(skip_serializing_if = "is_default")]
        pub retry: Option<String>,
        /// Ends the turn as unfinished, and tells the user this reason. None of this reply's calls runs.
        #[serde(skip_serializing_if = "is_default")]
        pub end: Option<String>,
    }

    /// A tool call is about to be judged.
    pub struct OnCall {
        /// The extension's name.
        pub extension: String,
        /// The tool's name as the model sees it.
        pub tool: String,
        /// Its arguments.
        pub arguments: Map<String, Value>,
    }

    /// What becomes of a tool call.
    pub struct CallChange {
        /// The arguments in place of the model's.
        #[serde(skip_serializing_if = "is_default")]
        pub arguments: Option<Map<String, Value>>,
    }

    /// A tool has run.
    pub struct OnResult {
        /// The call and what it touched, without diffs.
        pub action: Action,
        /// What it gave, with secrets masked and cut to size.
        pub output: ToolOutput,
    }

    /// What becomes of a tool's result.
    pub struct ResultChange {
        /// The content in its place.
        #[serde(skip_serializing_if = "is_default")]
        pub content: Option<Vec<Content>>,
        /// Whether it counts as failed.
        #[serde(skip_serializing_if = "is_default")]
        pub is_error: Option<bool>,
        /// Text to add after it.
        #[serde(skip_serializing_if = "is_default")]
        pub note: String,
    }

    /// A tool has written files.
    pub struct OnEdit {
        /// Their absolute paths. One may have been deleted.
        pub paths: Vec<PathBuf>,
        /// How they have changed, with secrets masked. A large or binary file has none.
        pub diffs: Vec<Diff>,
    }

    /// The conversation is to be replaced by a summary.
    pub struct OnCompact {
        /// The messages to sum up.
        pub messages: Vec<Message>,
    }

    /// The model has answered.
    pub struct OnStop {
        /// Its answer.
        pub text: String,
        /// How often this middleware has sent it back since the user last spoke.
        pub times_sent_back: u64,
        /// What the user last said.
        pub task: String,
        /// How each of its tool calls since then has ended, in order.
        pub outcomes: Vec<Outcome>,
    }

    /// Whether a turn goes on. With neither field, the next middleware decides.
    pub struct StopDecision {
        /// Sends the model back to work, with these words.
        #[serde(skip_serializing_if = "is_default")]
        pub go_on: Option<String>,
        /// Ends the turn as unfinished, and tells the user this reason.
        #[serde(skip_serializing_if = "is_default")]
        pub end: Option<String>,
    }

    /// The user has typed a slash command.
    pub struct RunSlash {
        /// Its name, without the slash.
        pub name: String,
        /// The rest of the line.
        pub arguments: String,
    }

    /// What a slash command leads to.
    pub struct SlashOutcome {
        /// What the user is told.
        #[serde(skip_serializing_if = "is_default")]
        pub say: String,
        /// A message that is then sent to the model in the user's name.
        #[serde(skip_serializing_if = "is_default")]
        pub send: String,
    }

    /// The user has pressed Tab after a slash command.
    pub struct CompleteSlash {
        /// Its name, without the slash.
        pub name: String,
        /// What they have typed after it.
        pub arguments: String,
    }

    /// Words that could come next.
    pub struct Completions {
        /// The words.
        pub words: Vec<String>,
    }

    /// Asks for the text of the status line.
    pub struct GetStatus {}
}

impl OnRequest {
    /// Passes every text of the request through `edit`, and gives what that has changed.
    pub fn edit_text(self, mut edit: impl FnMut(&str) -> String) -> RequestChange {
        let mut change = RequestChange::default();
        if let Some(system) = self.system {
            change.system = Some(edit(&system)).filter(|edited| *edited != system);
        }
        for IndexedMessage { index, mut message } in self.messages {
            if message.edit_text(&mut edit) {
                change.messages.push(IndexedMessage { index, message });
            }
        }
        change
    }
}

methods! {
    "middleware/start": OnStart => Note;
    "middleware/prompt": OnPrompt => PromptChange;
    "middleware/request": OnRequest => RequestChange;
    "middleware/stream": OnStream => StreamDecision;
    "middleware/reply": OnReply => ReplyChange;
    "middleware/call": OnCall => CallChange;
    "middleware/result": OnResult => ResultChange;
    "middleware/edit": OnEdit => Note;
    "middleware/compact": OnCompact => Note;
    "middleware/stop": OnStop => StopDecision;
    "middleware/slash": RunSlash => SlashOutcome;
    "middleware/complete": CompleteSlash => Completions;
    "middleware/status": GetStatus => Note;
}
