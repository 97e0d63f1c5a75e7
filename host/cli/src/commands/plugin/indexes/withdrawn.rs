//! Withdrawals that this machine knows of already. Nothing here touches the network.

use brant_context::App;
use brant_sdk::{Error, Result};

use super::held::Held;
use super::indexes;

/// A line for each installed version that has been withdrawn.
pub fn warnings(app: &App) -> Vec<String> {
    let held = Held::all(app).unwrap_or_default();
    let versions = Vec::from_iter(held.iter().map(|held| (&*held.name, &*held.hash)));
    let command = &app.brand.name;
    withdrawals(app, &versions)
        .iter()
        .map(|why| format!("the installed {why}; run `{command} plugin update`"))
        .collect()
}

/// Fails if `plugin rollback` would go to a withdrawn version.
pub fn check_rollback(app: &App, name: &str, to: Option<&str>) -> Result<()> {
    let Some(item) = app.plugins.versions(name)? else { return Ok(()) };
    let position = match to {
        Some(version) => item.position(version).ok(),
        None => item.current.and_then(|current| current.checked_sub(1)),
    };
    let Some(target) = position.and_then(|position| item.versions.get(position)) else { return Ok(()) };
    withdrawals(app, &[(name, &target.hash)]).pop().map_or(Ok(()), Err)
}

/// Why each of these names and hashes that is withdrawn was.
fn withdrawals(app: &App, versions: &[(&str, &str)]) -> Vec<Error> {
    if versions.is_empty() {
        return Vec::new();
    }
    let indexes = indexes(app);
    let mut found = Vec::new();
    for catalogue in indexes.all().unwrap_or_default().iter().filter_map(|index| indexes.last_seen(index)) {
        for (name, hash) in versions {
            let release = catalogue.releases_of(name).iter().find(|it| it.hashes.values().any(|it| it == hash));
            found.extend(release.and_then(|release| release.check_not_withdrawn().err()));
        }
    }
    found
}
