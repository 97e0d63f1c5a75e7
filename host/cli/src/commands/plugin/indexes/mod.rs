//! The subcommands of `plugin` that work with indexes.

pub mod by_name;
pub mod lock;
pub mod manage;
mod obtain;
mod progress;
pub mod publish;
pub mod search;
pub mod sync;
pub mod update;

use std::path::Path;

use brant_context::App;
use brant_index::{Indexes, Location};
use brant_sdk::Result;

pub use self::obtain::{check_brand, library_for_brand};
use super::manager::manager;

/// A line for each installed version that has been withdrawn, and for each bundle that the policy forbids.
pub fn warnings(app: &App) -> Vec<String> {
    manager(app).warnings()
}

fn indexes(app: &App) -> Indexes<'_> {
    manager(app).indexes()
}

/// An argument that is an index's place, or the name of one that has been added. `./NAME` is always a folder.
fn location(app: &App, text: &str) -> Result<Location> {
    match indexes(app).all()?.into_iter().find(|index| index.name == text) {
        Some(index) => Ok(index.location),
        None => Location::parse(text, Path::new("")),
    }
}
