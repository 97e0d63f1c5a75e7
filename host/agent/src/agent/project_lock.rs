//! What a project's lock asks for. It is only ever told: a project installs nothing.

use std::path::Path;

use brant_base::files;
use brant_config::bundles::Receipt;
use brant_config::plugin_lock::{self, Kind, Lock};
use brant_context::App;
use brant_loader::manifest::is_name;
use brant_sdk::Result;

const NAMES_SHOWN: usize = 5;

/// A warning, if the project has a lock that pins something which is not installed, or a plugin that is disabled.
pub fn warning(app: &App, working_dir: &Path) -> Option<String> {
    let file = plugin_lock::file_in(app.paths.project(working_dir), &app.brand.project_dir_name());
    if files::is_absent(&file) {
        return None;
    }
    let lacking = match lacking(app, &file) {
        Ok(lacking) if lacking.is_empty() => return None,
        Ok(lacking) => lacking,
        Err(error) => return Some(error.message),
    };
    let mut names = lacking[..lacking.len().min(NAMES_SHOWN)].join(", ");
    if lacking.len() > NAMES_SHOWN {
        names += &format!(" and {} more", lacking.len() - NAMES_SHOWN);
    }
    let command = &app.brand.name;
    Some(format!(
        "this project's lock asks for other plugins than you have ({names}); see `{command} plugin sync --check`"
    ))
}

fn lacking(app: &App, file: &Path) -> Result<Vec<String>> {
    let mut installed = app.plugins.installed()?;
    installed.retain(|plugin| plugin.enabled);
    let mut lacking = Vec::new();
    for pin in Lock::read(file)?.plugins.into_iter().filter(|pin| is_name(&pin.name)) {
        let hash = match pin.kind {
            Kind::Plugin => installed.iter().find(|plugin| plugin.name == pin.name).map(|plugin| plugin.hash.clone()),
            Kind::Bundle => Receipt::read(&app.paths.bundle(&pin.name)).map(|receipt| receipt.hash),
        };
        if !hash.is_some_and(|hash| pin.has_hash(&hash)) {
            lacking.push(pin.name);
        }
    }
    Ok(lacking)
}
