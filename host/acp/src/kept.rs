//! The modes that clients have chosen. A resume would take the configured mode if that is the stricter, and a client
//! closes a session merely by showing another.

use brant_agent::Scope;
use brant_config::settings::{Mode, Settings};
use brant_context::App;
use brant_sdk::Result;
use brant_store::drafts::{self, MODE};
use brant_store::session::Session;
use serde_json::json;

pub fn note_mode(scope: &Scope, id: &str) -> Result<()> {
    // A config with a mistake in it must not keep the user from making a session stricter.
    let configured = Settings::load(&scope.app, &scope.working_dir).and_then(|settings| settings.mode()).ok();
    let choice = json!({"chosen": scope.mode().as_str(), "configured": configured.map(Mode::as_str)});
    drafts::set(&scope.app.paths, id, MODE, &choice)
}

/// The chosen mode, unless another has been chosen elsewhere since, or the config or policy has become stricter.
pub fn mode(app: &App, session: &Session) -> Option<Mode> {
    let choice = drafts::get(&app.paths, &session.id, MODE).ok()?;
    let read = |field: &str| choice[field].as_str()?.parse::<Mode>().ok();
    let chosen = read("chosen").filter(|mode| session.mode.as_deref() == Some(mode.as_str()))?;
    let settings = Settings::load(app, &session.working_dir).ok()?;
    settings.permit("MODE", chosen.as_str()).ok()?;
    let configured = settings.mode().ok()?;
    let is_overruled = read("configured") != Some(configured) && configured.is_stricter_than(chosen);
    (!is_overruled).then_some(chosen)
}
