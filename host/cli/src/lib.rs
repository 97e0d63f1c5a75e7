//! The command line.

mod commands;
mod goose;

use std::io::Write;
use std::process::ExitCode;

use brant_context::App;
use brant_loader::{Bundled, Setup};
use brant_sdk::Result;
use brant_terminal::{self as terminal, Status, detach, out, signals};
use clap::FromArgMatches;

/// Runs the command line, with the plugins, the manual and the licences that are inside the executable.
pub fn main(bundle: &'static [Bundled], papers: &[u8]) -> ExitCode {
    let outcome = match run(bundle, papers) {
        Ok(Status::DONE) => out::check_all_written().map(|()| Status::DONE),
        other => other,
    };
    let status = outcome.unwrap_or_else(|error| {
        out::error(&error);
        Status::FAILED
    });
    detach::finish(status);
    ExitCode::from(status.0)
}

fn run(bundle: &'static [Bundled], papers: &[u8]) -> Result<Status> {
    if let Some(served) = brant_loader::serve_if_child() {
        return served.map(|()| Status::DONE);
    }
    let mut command_line: Vec<_> = std::env::args_os().collect();
    if command_line.get(1).is_some_and(|first| first == detach::FLAG) {
        command_line.remove(1);
        detach::hold()?;
    }
    brant_system::process::prepare_for_children();
    let app = App::load(Setup { bundle, executable: std::env::current_exe().ok(), ..Setup::default() })?;
    app.plugins.watch_for_crashes();
    let mut definition = commands::definition(&app.brand);
    let mut args = command_line.iter().skip(1).cloned();
    // Plugins are not looked at for a builtin subcommand.
    if let Some(first) = args.next().filter(|first| definition.find_subcommand(first).is_none()) {
        if let Some(outcome) = commands::offered::run(&app, &first.to_string_lossy(), args) {
            return outcome;
        }
        if let Some(reason) = commands::offered::why_absent(&app, &first.to_string_lossy()) {
            let message = format!("unrecognized subcommand '{}': {reason}", first.display());
            definition.error(clap::error::ErrorKind::InvalidSubcommand, message).exit();
        }
        let is_one_word = |word: &str| word.is_ascii() && !word.starts_with('-') && !word.contains(char::is_whitespace);
        if first.to_str().is_some_and(|word| is_one_word(word) && word != "help") {
            definition = commands::definition_without_task(&app.brand);
        }
        definition = commands::offered::extend(definition, &app);
    }
    let matches = match definition.try_get_matches_from(command_line) {
        Ok(matches) => matches,
        // The bare number, which scripts compare.
        Err(error) if error.kind() == clap::error::ErrorKind::DisplayVersion => {
            return out::line(&app.brand.version).map(|()| Status::DONE);
        }
        Err(help) if !help.use_stderr() => {
            let written = help.print().and_then(|()| std::io::stdout().flush());
            return out::judge(written).map(|()| Status::DONE);
        }
        Err(error) => error.exit(),
    };
    let cli = commands::Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    out::reserve_stdout()?;
    cli.run(&app, papers)
}
