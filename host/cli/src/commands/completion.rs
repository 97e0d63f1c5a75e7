//! `completion`: a script that completes this command line in a shell.

use brant_context::App;
use brant_sdk::Result;
use clap::{Command, ValueEnum};
use clap_complete::{Generator, shells};

use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
    /// The name of the command to complete, if you run this program by another
    #[arg(long, value_name = "NAME", value_parser = command_name)]
    bin_name: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Elvish,
    Fish,
    #[value(alias = "pwsh")]
    Powershell,
    #[value(alias = "nushell")]
    Nu,
    Zsh,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let generator: &dyn Generator = match self.shell {
            Shell::Bash => &shells::Bash,
            Shell::Elvish => &shells::Elvish,
            Shell::Fish => &shells::Fish,
            Shell::Powershell => &shells::PowerShell,
            Shell::Nu => &clap_complete_nushell::Nushell,
            Shell::Zsh => &shells::Zsh,
        };
        let name = self.bin_name.unwrap_or_else(|| app.brand.name.clone());
        let command = built_whole(super::definition(&app.brand).name(&name), &name);
        let mut script = Vec::new();
        generator.generate(&command, &mut script);
        out::write(script).map(|()| Status::DONE)
    }
}

/// clap lists the topics of `help` before it builds the deferred subcommands, and so misses all beneath those.
pub(super) fn built_whole(command: Command, bin_name: &str) -> Command {
    let built = |mut command: Command| {
        command.build();
        command
    };
    let command = command.bin_name(bin_name.to_owned());
    let undeferred = built(command.clone().mut_subcommands(|it| built(it.disable_help_subcommand(true))));
    built(command).mut_subcommand("help", |help| undeferred.find_subcommand("help").cloned().unwrap_or(help))
}

/// The name goes into the script unquoted.
fn command_name(name: &str) -> Result<String, &'static str> {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if is_plain { Ok(name.into()) } else { Err("use only letters, digits, `-`, `_` and `.`") }
}
