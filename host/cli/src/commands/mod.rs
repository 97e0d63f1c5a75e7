//! The subcommands: one module each, with its flags and its `run`.
//!
//! Doc comments here are the help text of every brand, so they never name the product.

mod acp;
mod agent_args;
mod attach;
mod brand;
mod completion;
mod config;
pub mod configure;
mod doctor;
mod document;
mod info;
mod login;
mod mcp;
pub mod offered;
mod permissions;
pub mod plugin;
mod policy;
mod recipe;
mod recipe_args;
mod recipe_needs;
mod review;
mod run;
pub mod schedule;
mod secret;
mod selector;
mod serve;
mod session;
mod sessions;
mod storage;
mod term;
mod trust;
mod update;
mod worktree;

use std::sync::Arc;

use brant_config::brand::Brand;
use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::Result;
use brant_sdk::path::RealPath;
use clap::{CommandFactory, Parser, Subcommand};

use crate::{Status, out};

/// An AI agent that works on your machine
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// The first message of a conversation, in quotes
    task: Option<String>,
    #[command(flatten, next_help_heading = "Options of a conversation")]
    conversation: session::Conversation,
}

// With `defer`, a start builds the flags of only the subcommand that is run. A nested enum does not inherit it.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Start or resume a conversation, or manage the stored ones
    #[command(visible_alias = "s")]
    Session(Box<session::Args>),
    /// Come back to a conversation that was started with --detachable
    Attach(attach::Args),
    /// Do one task and exit
    Run(Box<run::Args>),
    /// Check, list and share recipes
    #[command(subcommand)]
    Recipe(recipe::Command),
    /// Run recipes at set times
    #[command(subcommand, visible_alias = "sched")]
    Schedule(schedule::Command),
    /// Have the model review a git diff
    Review(Box<review::Args>),
    /// Talk to the agent from your own shell
    #[command(subcommand)]
    Term(term::Command),
    /// Set up the provider, extensions and settings, with menus
    Configure,
    /// Sign in to a provider
    Login(login::Login),
    /// Sign out of a provider, and remove its tokens
    Logout(login::Logout),
    /// Show the version, folders, policy and settings in force
    Info(info::Args),
    /// Read and change settings
    #[command(subcommand)]
    Config(config::Command),
    /// Store keys and tokens
    #[command(subcommand)]
    Secret(secret::Command),
    /// Show what is kept on disk, or clear a part of it
    #[command(subcommand)]
    Storage(storage::Command),
    /// List the rules for tool calls, or explain the verdict on one
    Permissions(permissions::Args),
    /// Show the policy that binds you, or publish a brand's live one
    #[command(subcommand)]
    Policy(policy::Command),
    /// Let a project's own config take effect
    Trust(trust::Args),
    /// Be the agent of an editor, over the Agent Client Protocol
    Acp(acp::Args),
    /// Serve that protocol over HTTP and WebSocket
    Serve(serve::Args),
    /// Add, list and remove MCP servers, or serve an extension as one
    Mcp(mcp::Args),
    /// Manage and write plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Make a distribution under your own name
    #[command(subcommand)]
    Brand(brand::Command),
    /// Install a newer version, or go back to an earlier one
    Update(update::Args),
    /// Check the setup, with one call to the model
    Doctor,
    /// Print a script that completes these commands in your shell
    Completion(completion::Args),
}

/// The whole command line, under the brand's name.
pub fn definition(brand: &Brand) -> clap::Command {
    Cli::command().name(&brand.name).bin_name(&brand.name).version(&brand.version)
}

/// The same without a task. One bare word is more likely a slip for a subcommand, which this suggests.
pub fn definition_without_task(brand: &Brand) -> clap::Command {
    let program = clap::Command::new(&brand.name).bin_name(&brand.name).version(&brand.version);
    Command::augment_subcommands(program)
}

/// This program's path, for a script to keep. Its link on the `PATH` is preferred, as that outlasts an update.
fn program(app: &App) -> Result<String> {
    let own = std::env::current_exe()?.real_path()?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut links = std::env::split_paths(&path).map(|folder| folder.join(&app.brand.name));
    let link = links.find(|link| link.is_absolute() && link.real_path().is_ok_and(|target| target == own));
    Ok(link.unwrap_or(own).display().to_string())
}

impl Cli {
    pub fn run(self, app: &Arc<App>, papers: &[u8]) -> Result<Status> {
        self.heed_live_policy(app)?;
        // These download without a session, which would start the log. They must work while the settings are broken.
        if matches!(self.command, Some(Command::Plugin(_) | Command::Update(_) | Command::Recipe(_)))
            && let Ok(settings) = Settings::load(app, ".")
        {
            app.start_log(&settings)?;
        }
        match self.command {
            Some(Command::Completion(args)) => args.run(app),
            Some(Command::Run(args)) => args.run(app),
            Some(Command::Recipe(command)) => command.run(app),
            Some(Command::Schedule(command)) => command.run(app),
            Some(Command::Review(args)) => args.run(app),
            Some(Command::Term(command)) => command.run(app),
            Some(Command::Login(args)) => args.run(app),
            Some(Command::Logout(args)) => args.run(app),
            Some(Command::Info(args)) => args.run(app),
            Some(Command::Config(command)) => command.run(app),
            Some(Command::Secret(command)) => command.run(app),
            Some(Command::Storage(command)) => command.run(app),
            Some(Command::Permissions(args)) => args.run(app),
            Some(Command::Policy(command)) => command.run(app),
            Some(Command::Trust(args)) => args.run(app),
            Some(Command::Acp(args)) => args.run(app),
            Some(Command::Serve(args)) => args.run(app),
            Some(Command::Mcp(args)) => args.run(app),
            Some(Command::Plugin(command)) => command.run(app),
            Some(Command::Brand(command)) => command.run(app, papers),
            Some(Command::Update(args)) => args.run(app),
            Some(Command::Session(args)) => args.run(app),
            Some(Command::Attach(args)) => args.run(app),
            Some(Command::Doctor) => doctor::run(app),
            Some(Command::Configure) => configure::run(app),
            None if self.conversation.has_provider() || configure::first_run(app)? => {
                self.conversation.hold(app, self.task)
            }
            None => Ok(Status::FAILED),
        }
    }

    /// A command must not act without the live policy, unless it is a way out of that state.
    fn heed_live_policy(&self, app: &App) -> Result<()> {
        use Command::{Acp, Attach, Brand, Completion, Info, Logout, Policy, Run, Serve, Update};
        if app.policy.live().is_none() {
            return Ok(());
        }
        match self.command {
            Some(Attach(_) | Brand(_) | Completion(_) | Logout(_) | Policy(_) | Update(_)) => Ok(()),
            // Its session is refused, in the output format that was asked for.
            Some(Run(_)) => Ok(()),
            // Each of their sessions is refused by itself, in a way that a client can show.
            Some(Acp(_) | Serve(_) | Info(_)) => {
                if let Err(refusal) = app.refresh_policy() {
                    out::warning(refusal);
                }
                Ok(())
            }
            _ => app.refresh_policy(),
        }
    }
}
