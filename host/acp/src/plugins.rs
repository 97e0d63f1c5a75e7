//! The plugins of a process that runs for long, while others install and remove them.

use std::path::PathBuf;

use brant_context::App;
use brant_index::Manager;

use crate::Server;

/// The files and folders that say which plugins there are.
pub fn places(app: &App) -> Vec<PathBuf> {
    manager(app).places()
}

/// Takes up what was installed, removed or distrusted elsewhere, before a session opens.
pub fn refresh(server: &Server) {
    server.app.plugins.refresh();
}

pub fn manager(app: &App) -> Manager<'_> {
    Manager { config: app, plugins: &app.plugins, secrets: &app.secrets, http: &app.http }
}
