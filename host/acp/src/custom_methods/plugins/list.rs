//! What is here: the plugins in use, those that are installed but out of use, bundles, and trusted publishers.

use brant_config::plugin_lock::Kind;
use brant_index::Held;
use brant_loader::{Catalogue, Plugin, Source};
use brant_sdk::Result;
use serde_json::{Value, json};

use super::{manager, refresh};
use crate::Server;
use crate::request::Request;

/// Gives the `plugins` in use and the `unused` ones: `name`, `version`, `description`, `source`, `trusted`,
/// `disabled?`, `problem?`, `kept?` (`canRollBack`, and `others` by `version` and `hash`), and `facts`, which are
/// `[label, text]` rows on its signer and needs. Also `bundles`, `publishers` and `problems`.
pub fn list(server: &Server, _: &Request) -> Result<Value> {
    refresh(server);
    let manager = manager(&server.app);
    let plugins = manager.plugins;
    let in_use = plugins.all();
    // A store that cannot be read is among the problems.
    let mut unused = Vec::new();
    for installed in plugins.installed().unwrap_or_default() {
        let name = &installed.name;
        if in_use.iter().any(|plugin| plugin.source == Source::Installed && plugin.manifest.name == *name) {
            continue;
        }
        let current = plugins.versions(name)?.and_then(|item| item.into_current());
        let sheet = current.map(|current| plugins.describe_version(&current)).transpose()?;
        unused.push(json!({"name": name, "version": installed.version, "description": installed.manifest.description,
            "source": Source::Installed, "trusted": false, "disabled": !installed.enabled,
            "facts": sheet.map(|sheet| sheet.0), "kept": kept(plugins, name)}));
    }
    let held = manager.held().unwrap_or_default();
    let bundles = held.iter().filter(|held| held.kind == Kind::Bundle).map(bundle_row);
    let publishers = plugins.publishers().read().into_iter().flatten();
    let publishers = publishers.map(|publisher| json!({"name": publisher.name, "key": publisher.key.id()}));
    Ok(json!({
        "plugins": Value::from_iter(in_use.iter().map(|plugin| row(plugins, plugin, &held))),
        "unused": unused,
        "bundles": Value::from_iter(bundles),
        "publishers": Value::from_iter(publishers),
        "problems": ([plugins.problems(), manager.warnings()].concat()),
    }))
}

fn row(plugins: &Catalogue, plugin: &Plugin, held: &[Held]) -> Value {
    let it = &plugin.manifest;
    // A bundled one cannot change, and checking would unpack it.
    let verified = if plugin.source == Source::Bundled { Ok(()) } else { plugin.verify() };
    let sheet = verified.and_then(|()| plugins.describe(plugin));
    let problem = sheet.as_ref().err().map(|error| error.message.clone());
    // The versions go with the installed plugin's own row, wherever that is.
    let has_row_apart =
        plugin.source != Source::Installed && held.iter().any(|held| held.kind == Kind::Plugin && held.name == it.name);
    let kept = if has_row_apart { None } else { kept(plugins, &it.name) };
    json!({"name": it.name, "version": it.version, "description": it.description, "source": plugin.source,
        "trusted": plugin.trusted && problem.is_none(), "problem": problem, "facts": sheet.unwrap_or_default().0,
        "kept": kept})
}

/// The installed versions that a plugin can go to; none if it has never been installed.
fn kept(plugins: &Catalogue, name: &str) -> Option<Value> {
    let item = plugins.versions(name).ok()??;
    let previous = plugins.rollback_target(name, &item, None).ok();
    let mut others = Vec::new();
    for (position, it) in item.versions.iter().enumerate().rev() {
        if Some(position) != item.current && Some(position) != previous.flatten() {
            others.push(json!({"version": it.version, "hash": it.hash}));
        }
    }
    Some(json!({"canRollBack": previous.is_some(), "others": others}))
}

fn bundle_row(bundle: &Held) -> Value {
    json!({"name": bundle.name, "version": bundle.version, "facts": bundle.bundle_sheet().0})
}
