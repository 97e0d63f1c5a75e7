//! `command/1`: a subcommand of the host.

use crate::{Call, Host, Open, Result};

/// The interface's name in a manifest.
pub const INTERFACE: &str = "command/1";

/// A subcommand. While it runs it owns the main thread, the standard streams, signals and the exit status.
pub trait Command: Sized + Send + Sync + 'static {
    /// Makes the instance.
    fn open(host: &Host, open: Open) -> Result<Self>;

    /// Runs with the arguments that follow the subcommand's name, and gives the exit status.
    fn run(&self, call: &Call, args: Vec<String>) -> Result<u8>;
}

messages! {
    /// Runs the subcommand, and gives its exit status. Every command must answer it.
    pub struct RunCommand {
        /// The arguments that follow its name.
        pub args: Vec<String>,
    }

    /// How the subcommand ended.
    pub struct CommandExit {
        /// The process's exit status.
        pub status: u8,
    }
}

methods! {
    "command/run": RunCommand => CommandExit;
}
