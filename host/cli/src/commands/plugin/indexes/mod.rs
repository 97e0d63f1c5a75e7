//! The subcommands of `plugin` that work with indexes.

pub mod by_name;
mod held;
pub mod lock;
pub mod manage;
mod obtain;
mod progress;
pub mod publish;
pub mod search;
pub mod sync;
pub mod update;
pub mod withdrawn;

use std::path::Path;

use brant_config::bundles;
use brant_context::App;
use brant_index::{Indexes, Location};
use brant_sdk::Result;

pub use self::obtain::{check_brand, library_for_brand};

/// A line for each installed version that has been withdrawn, and for each bundle that the policy forbids.
pub fn warnings(app: &App) -> Vec<String> {
    let mut lines = withdrawn::warnings(app);
    lines.extend(bundles::of_user(&app.paths).iter().filter_map(|dir| bundles::policy_warning(app, dir)));
    lines
}

fn indexes(app: &App) -> Indexes<'_> {
    Indexes::new(app, &app.http)
}

/// An argument that is an index's place, or the name of one that has been added. `./NAME` is always a folder.
fn location(app: &App, text: &str) -> Result<Location> {
    match indexes(app).all()?.into_iter().find(|index| index.name == text) {
        Some(index) => Ok(index.location),
        None => Location::parse(text, Path::new("")),
    }
}
