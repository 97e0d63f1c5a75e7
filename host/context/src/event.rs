//! What a front end is told, and what it is asked.

use std::time::Duration;

use crate::job::{Handle, Outcome};
use brant_base::Cancel;
use brant_config::settings::Settings;
use brant_sdk::chat::{ToolCall, ToolOutput, Usage};
use brant_sdk::guard::Action;
use brant_sdk::service::{AskUser, Progress, UserAnswer};
use brant_sdk::{Error, Preview};
use brant_store::entry::Entry;

/// The terminal, an editor, or an embedding program. It may be called from several threads,
/// but is asked one question at a time.
pub trait Frontend: Send + Sync {
    /// A session is starting with these settings.
    #[doc(hidden)]
    fn configure(&self, _settings: &Settings) {}

    /// Something happened. Text in it comes from models and tools: never treat it as markup or control codes.
    fn event(&self, event: Event<'_>);

    /// May this call run?
    fn approve(&self, _request: &Approval<'_>, _cancel: &Cancel) -> Answer {
        Answer::Nobody
    }

    /// A plugin or an MCP server has a question.
    fn ask(&self, _question: &AskUser, _cancel: &Cancel) -> UserAnswer {
        UserAnswer::default()
    }

    /// Whether someone is watching who could sign in now. If not, a turn that needs a sign-in fails at once.
    fn is_attended(&self) -> bool {
        false
    }

    /// Shows where to sign in. It must not wait: the sign-in is noticed by itself.
    fn show_sign_in(&self, prompt: &SignInPrompt) {
        self.event(Event::Warning(&prompt.to_string()));
    }

    /// That sign-in is over, however it went.
    fn end_sign_in(&self) {}

    /// The text of a file as an editor holds it, unsaved changes included.
    fn read_buffer(&self, _path: &std::path::Path) -> Option<String> {
        None
    }

    /// Has that editor replace a file's text.
    fn write_buffer(&self, _path: &std::path::Path, _text: &str) -> Result<(), Error> {
        Err(Error::unsupported("editor/write"))
    }
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A request has gone to the model.
    Waiting,
    /// More of the answer. `id` is that of the entry that it will become.
    Text { id: &'a str, text: &'a str },
    /// More of the model's thinking.
    Reasoning { id: &'a str, text: &'a str },
    /// The request failed and will be sent again. Whatever it streamed is void.
    Retry { error: &'a Error, delay: Duration },
    /// An entry has been stored.
    Recorded(&'a Entry),
    /// A call is about to be judged and, if allowed, run.
    ToolStart { call: &'a ToolCall, preview: &'a Preview },
    /// A call, or with no id the provider, reports progress.
    Progress { call_id: Option<&'a str>, progress: &'a Progress },
    /// A call has ended, however it went.
    ToolEnd(&'a ToolOutput),
    /// The conversation is being summarised.
    Compacting,
    /// The conversation has shrunk, from and to so many tokens.
    Compacted { before: u64, after: u64 },
    /// The meter has moved.
    Meter(&'a Meter),
    /// News of a subagent or another job. That of a background job may come between turns.
    #[doc(hidden)]
    Job { job: &'a Handle, news: News<'a> },
    /// Something that the user should know.
    Warning(&'a str),
    /// Something for `--debug`.
    Debug(&'a str),
}

/// What a front end hears of a job, as [`Event::Job`].
#[derive(Clone, Copy, Debug)]
pub enum News<'a> {
    Started,
    /// Something happened in its session. Warnings come as the parent's own instead.
    Event(&'a Event<'a>),
    Ended(&'a Outcome),
}

/// How full the context window is, and what the session has used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Meter {
    /// The provider's last count, plus an estimate of what has been added since.
    pub tokens: u64,
    pub limit: u64,
    pub limit_source: LimitSource,
    /// All of the session's requests together.
    pub total: Usage,
}

/// Where the size of the context window came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LimitSource {
    Setting,
    ProviderFile,
    Server,
    Catalogue,
    OverflowError,
    #[default]
    Guess,
}

impl std::fmt::Display for LimitSource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Setting => "from settings",
            Self::ProviderFile => "from the provider's file",
            Self::Server => "reported by the server",
            Self::Catalogue => "from the model catalogue",
            Self::OverflowError => "learnt from an overflow",
            Self::Guess => "a guess",
        })
    }
}

/// Where the user can sign in to a provider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignInPrompt {
    /// The provider's id.
    pub provider: String,
    /// An `http` or `https` address, in ASCII and without spaces.
    pub url: String,
    /// What to enter there, in letters, digits and separators; empty if the address is enough.
    pub code: String,
}

impl std::fmt::Display for SignInPrompt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "To sign in to {}, open {}", self.provider, self.url)?;
        if self.code.is_empty() { Ok(()) } else { write!(formatter, " and enter the code {}", self.code) }
    }
}

/// A call that needs the user's word.
#[derive(Clone, Copy, Debug)]
pub struct Approval<'a> {
    /// The id of the model's call; empty when a plugin asks for itself.
    pub call_id: &'a str,
    pub action: &'a Action,
    /// Why it is asked, if there is more to say than the mode.
    pub reason: &'a str,
    /// The rules that [`Answer::Always`] would store; empty when no rule would spare the question.
    pub rules: &'a [String],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Once,
    /// Allow the request's rules until the session is closed.
    ForSession,
    /// Store them for the session's project.
    ForProject,
    /// Store them for every project.
    Always,
    /// Refuse this call, and let the model go on.
    Deny,
    /// Refuse it, and stop the turn.
    Cancel,
    /// There is no one to ask.
    Nobody,
}
