//! Downloading releases and installing them: nothing changes until all have arrived and are agreed to.

use std::collections::BTreeMap;

use brant_base::artifact::Artifact;
use brant_config::brand::Brand;
use brant_config::bundles::Receipt;
use brant_config::plugin_lock::Kind;
use brant_context::App;
use brant_index::bundle::{Bundle, Staged};
use brant_index::{Download, Indexes, OpenIndex, Release, Wanted};
use brant_loader::{IndexOrigin, Locked, Request};
use brant_sdk::{Error, Result};

use super::held::{Held, check_policy};
use super::progress::Bar;
use super::{indexes, withdrawn};
use crate::commands::plugin::describe::Sheet;
use crate::commands::plugin::done;
use crate::commands::plugin::install::{self, Consent};
use crate::{Status, out};

/// A release to install.
pub struct Pick<'a> {
    pub from: &'a OpenIndex,
    pub release: &'a Release,
    /// Whether a lock has granted its needs and chosen its version.
    pub is_locked: bool,
    pub trust: bool,
    pub inherit_data: bool,
}

/// Fails if a release is known to be withdrawn, or the policy rules it out as far as the catalogue shows.
pub fn check_allowed(app: &App, release: &Release) -> Result<()> {
    withdrawn::check_release(app, release)?;
    let version = release.version.to_string();
    let hash = release.hash_for(&brant_dist::platform())?;
    check_policy(app, release.kind, &release.name, &version, hash, Some(&release.signer))
}

pub fn install(app: &App, picks: &[Pick<'_>], consent: &Consent) -> Result<Status> {
    for pick in picks {
        check_allowed(app, pick.release)?;
    }
    let mut requests = Vec::new();
    let mut bundles = Vec::new();
    for pick in picks {
        match download(pick.from, pick.release, &brant_dist::platform())? {
            Download::Library(artifact) => requests.push(request(app, pick, artifact)?),
            Download::Bundle(bundle) => bundles.push((pick, bundle)),
        }
    }
    let mut staged = Vec::new();
    for (pick, bundle) in bundles {
        staged.push((pick.release, stage(app, pick, &bundle, consent)?));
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
    match download(&from, release, platform)? {
        Download::Library(artifact) => Ok(artifact.bytes),
        Download::Bundle(_) => Err(Error::invalid("it is a bundle; ship its files under `skills` and `recipes`")),
    }
}

fn download(from: &OpenIndex, release: &Release, platform: &str) -> Result<Download> {
    let bar = Bar::default();
    from.download(release, platform, &|done, total| bar.show(release, done, total))
}

fn request(app: &App, pick: &Pick<'_>, artifact: Artifact) -> Result<Request> {
    let Release { signer, needs, .. } = pick.release;
    Ok(Request {
        index: Some(IndexOrigin {
            name: pick.from.index.name.clone(),
            digest: pick.release.digest(),
            fingerprint: Some(pick.from.fingerprint()),
        }),
        locked: pick.is_locked.then(|| Locked { signer: Some(signer.clone()), needs: needs.clone() }),
        trust: pick.trust,
        inherit_data: pick.inherit_data,
        ..Request::new(app.plugins.examine(artifact, Some(signer))?)
    })
}

/// Shows a bundle, gets the user's consent, and writes it where no session looks yet.
fn stage(app: &App, pick: &Pick<'_>, bundle: &Bundle, consent: &Consent) -> Result<Staged> {
    let release = pick.release;
    let old = Held::all(app)?.into_iter().find(|held| held.kind == Kind::Bundle && held.name == release.name);
    let changes = old.as_ref().map(|old| old.changes_to(release)).unwrap_or_default();
    let mut sheet = Sheet::default();
    sheet.add("Bundle", release);
    sheet.add("About", &release.description);
    sheet.add("Replaces", old.map(|old| old.version).unwrap_or_default());
    sheet.add("Signed by", format_args!("the key {}", release.signer.id()));
    sheet.add("Holds", Vec::from_iter(bundle.needs()).join(", "));
    if bundle.needs().contains("hooks") {
        sheet.add("Runs", "the commands of its hooks, unasked, in every session");
    }
    for change in &changes {
        sheet.add("Changed", change);
    }
    out::note(sheet.text());
    consent.obtain_for_bundle(&release.name, &changes, pick.is_locked)?;
    let receipt = Receipt {
        version: release.version.to_string(),
        hash: release.hash_for(&brant_dist::platform())?.into(),
        signer: release.signer.clone(),
        needs: release.needs.clone(),
        index: pick.from.index.name.clone(),
        origin: pick.from.index.location.to_string(),
        index_fingerprint: Some(pick.from.fingerprint()),
        files: BTreeMap::new(),
    };
    bundle.stage(&app.paths, receipt)
}
