//! `session`: a conversation at the terminal.

use std::sync::Arc;

use brant_agent::Start;
use brant_context::App;
use brant_sdk::{Error, Result};

use super::agent_args::AgentArgs;
use super::login;
use super::sessions::SessionCommand;
use crate::Status;
use crate::terminal::{self, Opening, detach};

#[derive(Default, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<SessionCommand>,
    #[command(flatten)]
    conversation: Conversation,
}

// A doc comment here would replace the help text of the commands that take these flags.
#[derive(Default, clap::Args)]
pub struct Conversation {
    #[command(flatten)]
    agent: AgentArgs,
    /// Go on in a copy of the session
    #[arg(long, requires = "resume")]
    fork: bool,
    /// Open the conversation in your editor first
    #[arg(long, requires = "resume")]
    edit: bool,
    /// Show the conversation so far
    #[arg(long, requires = "resume")]
    history: bool,
    /// Keep it running when you detach with Ctrl-Q, or the terminal closes; `attach` comes back to it
    #[arg(long)]
    detachable: bool,
}

impl Args {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        match self.command {
            Some(command) => command.run(app),
            None => self.conversation.hold(app, None),
        }
    }
}

impl Conversation {
    /// Whether a flag names the provider, so that none need be set up.
    pub fn has_provider(&self) -> bool {
        self.agent.provider.is_some()
    }

    pub fn hold(self, app: &Arc<App>, task: Option<String>) -> Result<Status> {
        let is_one_word = |task: &&str| task.is_ascii() && !task.contains(char::is_whitespace);
        if let (Some(""), Some(word)) = (self.agent.worktree.as_deref(), task.as_deref().filter(is_one_word)) {
            return Err(Error::invalid(format_args!("to name the worktree, write --worktree={word}")));
        }
        if self.detachable && !detach::is_held() {
            return detach::start(app);
        }
        if !self.has_provider() {
            let status = login::on_first_run(app)?;
            if status != Status::DONE {
                return Ok(status);
            }
        }
        let mut options = self.agent.options()?;
        if let (Start::Resume(selector), true) = (&options.start, self.fork) {
            options.start = Start::Fork(selector.clone());
        }
        let opening = Opening { edit: self.edit, history: self.history, typed: task.clone(), task, recipe: None };
        terminal::converse(app, options, terminal::Options::default(), opening)
    }
}
