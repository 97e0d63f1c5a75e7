//! The subcommands: one module each, with its flags and its `run`.
//!
//! Doc comments here are the help text of every brand, so they never name the product.

mod agent_args;
mod config;
mod info;
pub mod offered;
mod plugin;
mod run;
mod secret;
mod selector;
mod sessions;
mod trust;

use std::sync::Arc;

use brant_core::brand::Brand;
use brant_core::{App, Result};
use clap::{CommandFactory, Parser, Subcommand};

use crate::{Status, out};

/// An AI agent that works on your machine
#[derive(Parser)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Do one task and exit
    Run(Box<run::Args>),
    /// Show the version, folders, policy and settings in force
    Info(info::Args),
    /// Read and change settings
    #[command(subcommand)]
    Config(config::Command),
    /// Store keys and tokens
    #[command(subcommand)]
    Secret(secret::Command),
    /// Let a project's own config take effect
    Trust(trust::Args),
    /// Manage stored sessions
    #[command(subcommand, visible_alias = "s")]
    Session(sessions::SessionCommand),
    /// Manage and write plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
}

/// The whole command line, under the brand's name.
pub fn definition(brand: &Brand) -> clap::Command {
    Cli::command().name(&brand.name).bin_name(&brand.name).version(&brand.version)
}

impl Cli {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        match self.command {
            Some(Command::Run(args)) => args.run(app),
            Some(Command::Info(args)) => args.run(app),
            Some(Command::Config(command)) => command.run(app),
            Some(Command::Secret(command)) => command.run(app),
            Some(Command::Trust(args)) => args.run(app),
            Some(Command::Session(command)) => command.run(app),
            Some(Command::Plugin(command)) => command.run(app),
            None => out::line(definition(&app.brand).render_help()).map(|()| Status::DONE),
        }
    }
}
