//! Downloading releases and installing them: nothing changes until all have arrived and are agreed to.

use brant_config::brand::Brand;
use brant_context::App;
use brant_index::{Download, Fetched, Indexes, Pick, Wanted};
use brant_sdk::{Error, Result};

use super::progress::Bar;
use super::{indexes, manager};
use crate::commands::plugin::install::{self, Consent};
use crate::commands::plugin::{done, sheet};
use crate::{Status, out};

pub fn install(app: &App, picks: &[Pick<'_>], consent: &Consent) -> Result<Status> {
    let manager = manager(app);
    for pick in picks {
        manager.check_allowed(pick.release)?;
    }
    let mut requests = Vec::new();
    let mut bundles = Vec::new();
    for pick in picks {
        let bar = Bar::default();
        match manager.fetch(pick, &|done, total| bar.show(pick.release, done, total))? {
            Fetched::Library(request) => requests.push(*request),
            Fetched::Bundle(plan) => bundles.push((pick, plan)),
        }
    }
    let mut staged = Vec::new();
    for (pick, plan) in bundles {
        out::note(sheet::text(&plan.sheet));
        consent.obtain_for_bundle(&pick.release.name, &plan.changes, pick.is_locked)?;
        staged.push((pick.release, plan.stage(&app.paths)?));
    }
    install::install(app, requests, consent)?;
    for (release, bundle) in staged {
        bundle.put_in_place()?;
        done(format_args!("Installed the bundle {release} in {}.", app.paths.bundle(&release.name).display()))?;
    }
    Ok(Status::DONE)
}

/// Fails if one of a brand's indexes could not serve its users.
pub fn check_brand(brand: &Brand) -> Result<()> {
    for index in Indexes::of_brand(brand)? {
        let is_relative = std::path::Path::new(&brand.indexes[&index.name].location).is_relative();
        if is_relative && matches!(index.location, brant_index::Location::Folder(_)) {
            return Err(brand.fault(
                &["indexes", &index.name],
                "users will not have this folder; give an address, or a whole path",
            ));
        }
    }
    Ok(())
}

/// The library that an entry of a brand's `plugins` names, from the brand's own indexes.
pub fn library_for_brand(app: &App, brand: &Brand, entry: &str, platform: &str) -> Result<Vec<u8>> {
    let wanted = Wanted::parse(entry).ok_or_else(|| Error::invalid("expected NAME@VERSION or INDEX:NAME@VERSION"))?;
    // The same brand must always give the same distribution.
    wanted.exact_version()?;
    if brand.indexes.is_empty() {
        return Err(Error::invalid("the brand has no `indexes` to take it from"));
    }
    let from = indexes(app).open_the_one_with(&wanted, &Indexes::of_brand(brand)?)?;
    let release = from.catalogue.choose(&wanted, platform, |_| Ok(()))?;
    let bar = Bar::default();
    match from.download(release, platform, &|done, total| bar.show(release, done, total))? {
        Download::Library(artifact) => Ok(artifact.bytes),
        Download::Bundle(_) => Err(Error::invalid("it is a bundle; ship its files under `skills` and `recipes`")),
    }
}
