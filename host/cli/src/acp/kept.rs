//! What a session was given here that a resume would not bring back. A client closes sessions merely by looking away.

use std::collections::HashMap;
use std::sync::Mutex;

use brant_core::agent::Options;
use brant_core::session::Session;
use brant_core::settings::Mode;
use brant_core::sync::lock;

/// By session, for as long as the process runs.
#[derive(Default)]
pub struct Kept {
    /// Those of the recipe that began it.
    options: Mutex<HashMap<String, Options>>,
    modes: Mutex<HashMap<String, Mode>>,
}

impl Kept {
    pub fn note_recipe(&self, id: &str, Options { flags, sources, .. }: Options) {
        lock(&self.options).insert(id.into(), Options { flags, sources, ..Options::default() });
    }

    pub fn note_mode(&self, id: &str, mode: Mode) {
        lock(&self.modes).insert(id.into(), mode);
    }

    /// A mode counts only if none has been chosen elsewhere since.
    pub fn options(&self, session: &Session) -> Options {
        let mut options = lock(&self.options).get(&session.id).cloned().unwrap_or_default();
        let mode = lock(&self.modes).get(&session.id).map(ToString::to_string);
        options.flags.extend(mode.filter(|it| session.mode.as_ref() == Some(it)).map(|it| ("MODE".into(), it.into())));
        options
    }
}
