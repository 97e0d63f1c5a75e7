//! `plugin install` and `plugin remove`, which take the name of a plugin or of a bundle.

use brant_context::App;
use brant_index::{Pick, Removed};
use brant_sdk::Result;

use super::{manager, obtain};
use crate::commands::plugin::{done, install, report};
use crate::{Status, out};

/// Installs from an index, unless the argument is a file or an address.
pub fn install(app: &App, args: install::Args) -> Result<Status> {
    let Some((from, release)) = manager(app).find(&args.place, args.key.as_deref())? else { return args.run(app) };
    let install::Args { trust, inherit_data, .. } = args;
    let pick = Pick { from: &from, release: &release, is_locked: false, trust, inherit_data };
    obtain::install(app, &[pick], &args.consent)
}

pub fn remove(app: &App, name: &str) -> Result<Status> {
    match manager(app).remove(name)? {
        Removed::Plugin(warning) => {
            warning.iter().for_each(out::warning);
            report(app, "Removed", name)
        }
        Removed::Bundle => done(format_args!("Removed the bundle {name}.")),
    }
}
