//! The subcommands that plugins offer.

use std::ffi::OsString;
use std::sync::Arc;

use brant_automation::FEATURES;
use brant_base::Cancel;
use brant_config::settings::Settings;
use brant_context::App;
use brant_loader::{Plugin, Source};
use brant_sdk::command::{self, RunCommand};
use brant_sdk::manifest::Manifest;
use brant_sdk::{Context, Error, Result};
use clap::Command;

use crate::terminal::{self, Terminal};
use crate::{Status, out};

/// Ours that come only with the feature of their name.
const OPTIONAL: [&str; 3] = ["desktop", "fleet", "web"];

/// Adds them to `definition`, for help and suggestions. None can take the place of a builtin one.
pub fn extend(definition: Command, app: &App) -> Command {
    app.plugins.all().iter().map(|plugin| &plugin.manifest).fold(definition, extend_with)
}

/// Adds those of one plugin.
pub fn extend_with(mut definition: Command, manifest: &Manifest) -> Command {
    for offer in &manifest.commands {
        if !is_builtin(&definition, &offer.id) {
            let about = out::inert(&offer.description).into_owned();
            definition = definition.subcommand(Command::new(&offer.id).about(about));
        }
    }
    definition
}

fn is_builtin(definition: &Command, name: &str) -> bool {
    name == "help" || definition.find_subcommand(name).is_some()
}

/// Runs the command that `name` stands for, if a plugin offers it. Every argument is the plugin's, `--help` too.
pub fn run(app: &Arc<App>, name: &str, args: impl Iterator<Item = OsString>) -> Option<Result<Status>> {
    let offers = |plugin: &Arc<Plugin>| name != "help" && plugin.manifest.commands.iter().any(|offer| offer.id == name);
    let mut plugin = app.plugins.all().into_iter().find(offers)?;
    if app.policy.live().is_some() {
        // The brand's own commands show a refusal in their own way, when they start a session.
        if let Err(refusal) = app.refresh_policy()
            && plugin.source > Source::Distribution
        {
            return Some(Err(refusal));
        }
        plugin = app.plugins.all().into_iter().find(offers)?;
    }
    Some(run_in(app, &plugin, name, args))
}

/// Why there is no subcommand `name`, for one that a user has reason to expect.
pub fn why_absent(app: &App, name: &str) -> Option<String> {
    let command = &app.brand.name;
    match name {
        _ if app.brand.dir.is_some() => None,
        _ if OPTIONAL.contains(&name) => Some(format!(
            "this build lacks the plugin `{name}`; build it with `--features {name}`, or use `{command} plugin install`"
        )),
        _ => crate::goose::why_absent(app, name),
    }
}

fn run_in(app: &Arc<App>, plugin: &Arc<Plugin>, name: &str, args: impl Iterator<Item = OsString>) -> Result<Status> {
    if !plugin.trusted {
        return Err(Error::denied(format_args!(
            "a command takes over this process, so it cannot run isolated; if you trust the plugin {}, \
             install it again with `{} plugin install --trust`",
            plugin.manifest.name, app.brand.name
        )));
    }
    let text = |arg: OsString| arg.into_string().map_err(|arg| Error::invalid(format_args!("{arg:?} is not UTF-8")));
    let args = args.map(text).collect::<Result<_>>()?;
    let working_dir = std::env::current_dir().context("the current folder")?;
    let terminal = Arc::new(Terminal::new(app, terminal::Options { quiet: true }));
    let scope = FEATURES.scope(app, Settings::load(app, &working_dir)?, working_dir, terminal)?;
    let instance = scope.open(plugin, (command::INTERFACE, name), &Cancel::new())?;
    Ok(Status(instance.call_here(&RunCommand { args })?.status))
}
