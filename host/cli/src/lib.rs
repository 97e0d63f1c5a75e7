//! The command line and the terminal.

mod commands;
mod out;

use std::process::ExitCode;

use brant_core::{App, Result};
use clap::FromArgMatches;

/// How the process ends. 2, for a usage error, is clap's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status(pub u8);

impl Status {
    pub const DONE: Self = Self(0);
    pub const FAILED: Self = Self(1);
}

/// Runs the command line.
pub fn main() -> ExitCode {
    let status = run().unwrap_or_else(|error| {
        out::error(&error);
        Status::FAILED
    });
    ExitCode::from(status.0)
}

fn run() -> Result<Status> {
    let app = App::load()?;
    let matches = commands::definition(&app.brand).get_matches();
    let cli = commands::Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    out::reserve_stdout()?;
    cli.run(&app)
}
