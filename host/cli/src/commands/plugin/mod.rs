//! `plugin`: managing and writing plugins.

mod list;

use std::sync::Arc;

use brant_core::{App, Result};
use clap::Subcommand;

use crate::Status;

#[derive(Subcommand)]
pub enum Command {
    /// List the plugins in use
    List(list::Args),
}

impl Command {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        match self {
            Self::List(args) => args.run(app),
        }
    }
}
