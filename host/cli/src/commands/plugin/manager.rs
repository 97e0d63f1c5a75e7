//! The core that `plugin` shares with the app.

use brant_context::App;
use brant_index::Manager;

pub fn manager(app: &App) -> Manager<'_> {
    Manager { config: app, plugins: &app.plugins, secrets: &app.secrets, http: &app.http }
}
