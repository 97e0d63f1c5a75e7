//! What the recipes and schedules of goose 1.52's users count on.

use std::path::PathBuf;

use brant_config::settings::ExtensionConfig;
use brant_context::App;

/// The keys under a recipe's `settings` that choose its model.
pub const PROVIDER_KEY: &str = "goose_provider";
pub const MODEL_KEY: &str = "goose_model";

/// A recipe that names all of `developer` gets `analyze` with it, unless it names that too.
pub fn implied_extension(app: &App, named: &[ExtensionConfig]) -> Option<ExtensionConfig> {
    let analyze = ExtensionConfig::builtin("analyze");
    let is_whole_developer =
        |config: &ExtensionConfig| config.enabled && config.key() == "developer" && config.available_tools.is_empty();
    let is_implied = named.iter().any(is_whole_developer) && named.iter().all(|config| config.key() != "analyze");
    let is_possible = || {
        app.plugins.extension("analyze").is_some()
            && app.policy.check_extension(&analyze).is_ok()
            && app.policy.check_unlocked("extensions").is_ok()
    };
    (is_implied && is_possible()).then_some(analyze)
}

/// Where goose keeps its schedules, if it has any.
pub fn schedules_file(app: &App) -> Option<PathBuf> {
    Some(app.paths.goose.as_ref()?.data.join("schedule.json")).filter(|file| file.is_file())
}
