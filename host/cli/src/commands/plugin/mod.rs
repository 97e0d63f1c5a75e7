//! `plugin`: managing and writing plugins.

mod check;
mod consent;
pub(super) mod indexes;
mod inspect;
mod install;
pub(super) mod keys;
mod list;
mod manager;
mod new;
mod record;
mod sheet;
mod templates;
mod update_sdk;

use std::sync::Arc;

use brant_context::App;
use brant_sdk::Result;
use clap::Subcommand;

use self::indexes::{by_name, lock, manage, publish, search, sync, update};
use self::manager::manager;
use crate::{Status, out};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the plugins in use
    List(list::Args),
    /// Show what a plugin is, who signed it and what it asks for, without running any of it
    Inspect(inspect::Args),
    /// Find plugins and bundles in the indexes
    Search(search::Args),
    /// Install a plugin by its name in an index, or from a file or an address
    Install(install::Args),
    /// Install the newest versions of what came from an index
    Update(update::Args),
    /// Add, list and remove the indexes that plugins are found in
    #[command(subcommand)]
    Index(manage::Command),
    /// Pin what has been installed from indexes, for others to sync to
    Lock(lock::Args),
    /// Install exactly what a lock pins
    Sync(sync::Args),
    /// Copy all that a lock pins to another place, for every platform
    Mirror(lock::Mirror),
    /// Delete every installed version of a plugin, and its sign-ins; or delete a bundle
    #[command(alias = "uninstall")]
    Remove {
        /// The plugin's name
        name: String,
    },
    /// Take an installed plugin out of use, and keep its versions and data
    Disable {
        /// The plugin's name
        name: String,
    },
    /// Put a disabled plugin back into use
    Enable {
        /// The plugin's name
        name: String,
    },
    /// Go back to the version that was in use before
    Rollback {
        /// The plugin's name
        name: String,
        /// Go to this kept version instead: its number, or the start of its hash
        #[arg(long, value_name = "VERSION")]
        to: Option<String>,
    },
    /// Run a plugin in a confined process even though it is trusted
    Isolate {
        /// The plugin's name
        name: String,
        /// Undo this
        #[arg(long)]
        off: bool,
    },
    /// Trust what a publisher signs, or list the trusted publishers
    Trust(keys::Trust),
    /// Stop trusting a publisher; its installed plugins then run isolated
    Distrust {
        /// The name that the publisher is trusted under
        name: String,
    },
    /// Start a new plugin in the folder ./NAME
    New(new::Args),
    /// Replace the copy of the SDK in a plugin's folder with this version's
    UpdateSdk(update_sdk::Args),
    /// Record a few exchanges of a provider with its real server, with secrets masked
    Record(record::Args),
    /// Test a plugin against the rules of the ABI, offline and confined
    Check(check::Args),
    /// Make a key pair to sign plugins with
    Keygen(keys::Keygen),
    /// Sign a plugin, and write the signature beside it
    Sign(keys::Sign),
    /// Check and sign plugins or bundles, and add them to an index
    Publish(publish::Publish),
    /// Have a published version refused from now on
    Withdraw(publish::Withdraw),
    /// Sign an index's catalogue again, before it expires
    Renew(publish::Target),
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Command {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        let plugins = &app.plugins;
        if let Self::Disable { name }
        | Self::Enable { name }
        | Self::Rollback { name, .. }
        | Self::Isolate { name, .. } = &self
        {
            manager(app).check_not_a_bundle(name)?;
        }
        match self {
            Self::List(args) => {
                indexes::warnings(app).iter().for_each(out::warning);
                args.run(app)
            }
            Self::Inspect(args) => args.run(app),
            Self::Search(args) => args.run(app),
            Self::Install(args) => by_name::install(app, args),
            Self::Update(args) => args.run(app),
            Self::Index(command) => command.run(app),
            Self::Lock(args) => args.run(app),
            Self::Sync(args) => args.run(app),
            Self::Mirror(args) => args.run(app),
            Self::Remove { name } => by_name::remove(app, &name),
            Self::Disable { name } => plugins.set_enabled(&name, false).and_then(|()| report(app, "Disabled", &name)),
            Self::Enable { name } => plugins.set_enabled(&name, true).and_then(|()| report(app, "Enabled", &name)),
            Self::Rollback { name, to } => {
                manager(app).roll_back(&name, to.as_deref()).and_then(|()| report(app, "Rolled back", &name))
            }
            Self::Isolate { name, off } => plugins.isolate(&name, !off).and_then(|()| report(app, "Changed", &name)),
            Self::Trust(args) => args.run(app),
            Self::Distrust { name } => {
                plugins.publishers().remove(&name).and_then(|()| done(format_args!("No longer trusting {name}.")))
            }
            Self::Keygen(args) => args.run(app),
            Self::Sign(args) => args.run(app),
            Self::Publish(args) => args.run(app),
            Self::Withdraw(args) => args.run(app),
            Self::Renew(target) => target.renew(app),
            Self::New(args) => args.run(app),
            Self::UpdateSdk(args) => args.run(app),
            Self::Record(args) => args.run(app),
            Self::Check(args) => args.run(),
        }
    }
}

/// Says what was done to a plugin, and what now answers to its name.
fn report(app: &App, verb: &str, name: &str) -> Result<Status> {
    match app.plugins.named(name) {
        Ok(it) => {
            let version = &it.manifest.version;
            let source = it.source;
            let placement = sheet::placement(it.trusted);
            done(format_args!("{verb} {name}. In use: {version} ({source}, {placement})."))
        }
        Err(_) => done(format_args!("{verb} {name}.")),
    }
}

fn done(message: impl std::fmt::Display) -> Result<Status> {
    out::line(out::inert(&message.to_string())).map(|()| Status::DONE)
}
