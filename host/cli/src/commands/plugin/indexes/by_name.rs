//! `plugin install` of a name, and what the commands that take a name do with a bundle's.

use std::path::Path;

use brant_base::artifact::PublicKey;
use brant_config::bundles::Receipt;
use brant_context::App;
use brant_index::{Wanted, bundle};
use brant_loader::manifest::is_name;
use brant_sdk::{Error, Result};

use super::indexes;
use super::obtain::{self, Pick};
use crate::Status;
use crate::commands::plugin::{done, install, remove};

/// Installs from an index, unless the argument is a file or an address.
pub fn install(app: &App, args: install::Args) -> Result<Status> {
    let place = &args.place;
    let Some(wanted) = Wanted::parse(place) else { return args.run(app) };
    let indexes = indexes(app);
    if Path::new(place).is_file() {
        if indexes.all()?.is_empty() {
            return args.run(app);
        }
        return Err(Error::invalid(format_args!(
            "`{place}` is also a file here; write ./{place}, or INDEX:{}",
            wanted.name
        )));
    }
    let candidates = match &wanted.index {
        Some(name) => vec![indexes.named(name)?],
        None => indexes.usable()?,
    };
    let from = indexes.open_the_one_with(&wanted, &candidates)?;
    let release = from.catalogue.choose(&wanted, &brant_dist::platform(), |it| obtain::check_allowed(app, it))?;
    if let Some(key) = args.key.as_deref().map(PublicKey::read).transpose()?
        && key != release.signer
    {
        let found = release.signer.id();
        return Err(Error::denied(format_args!("{release} has another signer: the key {found}, and not {}", key.id())));
    }
    let pick = Pick { from: &from, release, is_locked: false, trust: args.trust, inherit_data: args.inherit_data };
    obtain::install(app, &[pick], &args.consent)
}

/// Fails, with what can be done instead, if only an installed bundle has this name.
pub fn check_not_a_bundle(app: &App, name: &str) -> Result<()> {
    let place = app.paths.bundle(name);
    if !is_name(name) || Receipt::read(&place).is_none() {
        return Ok(());
    }
    if app.plugins.versions(name)?.is_some() || app.plugins.named(name).is_ok() {
        return Ok(());
    }
    let command = &app.brand.name;
    Err(Error::invalid(format_args!(
        "{name} is a bundle, and this command is for libraries. Its files are in {}; \
         `{command} plugin install {name}@VERSION` goes to another version, `{command} plugin remove {name}` deletes it, \
         and its name under `disabledPlugins` in {} switches it off",
        place.display(),
        app.paths.own.config.join("settings.json").display()
    )))
}

/// Removes the installed plugin of this name, or else the bundle.
pub fn remove(app: &App, name: &str) -> Result<Status> {
    let is_bundle = is_name(name) && Receipt::read(&app.paths.bundle(name)).is_some();
    if !is_bundle || app.plugins.versions(name)?.is_some() {
        return remove::run(app, name);
    }
    bundle::remove(&app.paths, name)?;
    done(format_args!("Removed the bundle {name}."))
}
