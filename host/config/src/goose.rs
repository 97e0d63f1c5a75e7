//! Where goose 1.52 keeps what its users bring along. A brand opts in with `reads_goose`, and nothing is written there.

use std::path::{Path, PathBuf};

/// Its command, its folders and its keyring service.
pub const NAME: &str = "goose";
pub const VARIABLE_PREFIX: &str = "GOOSE_";
pub const PATH_ROOT_VARIABLE: &str = "GOOSE_PATH_ROOT";
/// The secret that its clients give to a server which they start.
pub const SERVER_SECRET_VARIABLE: &str = "GOOSE_SERVER__SECRET_KEY";
/// Its folder within a project.
pub const PROJECT_FOLDER: &str = ".goose";
pub const HINTS_FILE: &str = ".goosehints";
/// Where a session's state lists its extensions, in goose's sessions and in ours.
pub const EXTENSIONS_STATE: &str = "enabled_extensions.v0";
/// What follows an extension's id in the key of its own state.
pub const STATE_SUFFIX: &str = ".v0";
pub(crate) const BUNDLE_MANIFEST: &str = ".goose-plugin/plugin.json";

/// The folder that holds its `config` and `data` on Windows. Elsewhere it follows XDG, as we do.
pub(crate) fn root_on_windows() -> Option<PathBuf> {
    let roaming = std::env::var_os("APPDATA").filter(|_| cfg!(windows))?;
    Some(Path::new(&roaming).join("Block").join(NAME))
}

/// The config that an administrator has written for it, beside our own `system` folder.
pub(crate) fn system_config(system: &Path) -> PathBuf {
    system.with_file_name(NAME).join("config.yaml")
}

/// The user's configs, the strongest first.
pub(crate) fn users_configs(config_folder: &Path) -> Vec<PathBuf> {
    let listed = std::env::var_os("GOOSE_ADDITIONAL_CONFIG_FILES").unwrap_or_default();
    let mut files: Vec<_> = std::env::split_paths(&listed).collect();
    files.push(config_folder.join("config.yaml"));
    files.reverse();
    files
}

/// The files in which a project turns its bundles off.
pub(crate) fn project_settings(project: &Path) -> [PathBuf; 2] {
    ["settings.json", "settings.local.json"].map(|name| project.join(".config/goose").join(name))
}

pub(crate) fn sessions_database(data_folder: &Path) -> PathBuf {
    data_folder.join("sessions/sessions.db")
}
