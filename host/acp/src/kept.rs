//! The modes that clients have chosen. A resume would take the configured mode if that is the stricter, and a client
//! closes a session merely by showing another.

use std::collections::HashMap;
use std::sync::Mutex;

use brant_agent::Options;
use brant_base::sync::lock;
use brant_config::settings::Mode;
use brant_store::session::Session;

/// By session, for as long as the process runs.
#[derive(Default)]
pub struct Kept {
    modes: Mutex<HashMap<String, Mode>>,
}

impl Kept {
    pub fn note_mode(&self, id: &str, mode: Mode) {
        lock(&self.modes).insert(id.into(), mode);
    }

    /// A mode counts only if none has been chosen elsewhere since.
    pub fn options(&self, session: &Session) -> Options {
        let mut options = Options::default();
        let mode = lock(&self.modes).get(&session.id).map(ToString::to_string);
        options.flags.extend(mode.filter(|it| session.mode.as_ref() == Some(it)).map(|it| ("MODE".into(), it.into())));
        options
    }
}
