//! Withdrawals that this machine knows of already. Nothing here touches the network.

use brant_context::App;
use brant_index::{Release, Withdrawals};
use brant_sdk::Result;

use super::held::Held;
use super::indexes;

/// A line for each installed version that has been withdrawn.
pub fn warnings(app: &App) -> Vec<String> {
    let command = &app.brand.name;
    let mut lines = Vec::new();
    for held in Held::all(app).unwrap_or_default() {
        if let Err(why) = check_held(app, &held) {
            lines.push(format!("the installed {why}; run `{command} plugin update`"));
        }
    }
    lines
}

pub fn check_held(app: &App, held: &Held) -> Result<()> {
    check(app, &held.name, &held.hash, held.index_fingerprint.as_deref())
}

/// Fails if an added index has withdrawn the same file. Its own index's withdrawals are marked in the release.
pub fn check_release(app: &App, release: &Release) -> Result<()> {
    let Ok(hash) = release.hash_for(&brant_dist::platform()) else { return Ok(()) };
    check(app, &release.name, hash, None)
}

/// Fails if `plugin rollback` would go to a withdrawn version.
pub fn check_rollback(app: &App, name: &str, to: Option<&str>) -> Result<()> {
    let Some(item) = app.plugins.versions(name)? else { return Ok(()) };
    let position = match to {
        Some(version) => item.position(version).ok(),
        None => item.current.and_then(|current| current.checked_sub(1)),
    };
    let Some(target) = position.and_then(|position| item.versions.get(position)) else { return Ok(()) };
    check(app, name, &target.hash, target.details.index.as_ref().and_then(|index| index.fingerprint.as_deref()))
}

/// Asks the index that the file came from, and those that are added. One that only a stranger's lock has named has no
/// say over the plugins of others.
fn check(app: &App, name: &str, hash: &str, own_fingerprint: Option<&str>) -> Result<()> {
    let indexes = indexes(app);
    let mut fingerprints = Vec::from_iter(own_fingerprint.map(String::from));
    fingerprints.extend(indexes.all().unwrap_or_default().iter().filter_map(|index| indexes.fingerprint(index)));
    for fingerprint in fingerprints {
        Withdrawals::new(&app.paths.own.state, &fingerprint).check(name, hash)?;
    }
    Ok(())
}
