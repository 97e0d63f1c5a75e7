//! Going on with another model when one stays down.

use std::collections::VecDeque;
use std::time::Duration;

use brant_base::Cancel;
use brant_config::settings::Settings;
use brant_context::Event;
use brant_sdk::{Error, ErrorKind, Result};
use brant_store::entry::{ModelId, Note};

use super::Agent;

/// The `FALLBACK_MODELS` setting, each entry `provider/model`, or a provider alone for its usual model.
pub fn configured(settings: &Settings) -> Result<VecDeque<String>> {
    Ok(settings.get("FALLBACK_MODELS")?.unwrap_or_default())
}

impl Agent {
    /// Does `work`, which asks the session's model, and does it again with each fallback while the model stays down.
    pub(super) fn with_fallbacks<T>(&mut self, cancel: &Cancel, work: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        loop {
            let model = self.scope.model()?.id.clone();
            match work(self) {
                Err(error) => self.fall_back(&model, error, cancel)?,
                done => return done,
            }
        }
    }

    /// Switches to the next fallback that can be opened, or gives `error` back. The stored session keeps its own
    /// model, so that a resume tries that first.
    fn fall_back(&mut self, from: &ModelId, error: Error, cancel: &Cancel) -> Result<()> {
        if !matches!(error.kind, ErrorKind::Transient | ErrorKind::RateLimit | ErrorKind::Credits) {
            return Err(error);
        }
        while let Some(entry) = self.fallbacks.pop_front() {
            let (provider, model) = entry.split_once('/').map_or((&*entry, None), |(id, model)| (id, Some(model)));
            match self.use_model(Some(provider), model, cancel) {
                Ok(next) if next == *from => {}
                Ok(next) => {
                    let mode =
                        self.scope.take_provider_mode()?.map(|mode| format!(", in {mode} mode")).unwrap_or_default();
                    let message = format!("{error}; going on with {} {}{mode}", next.provider, next.model);
                    self.scope.user.notes.add_text(Note::Warning, &message);
                    self.scope.emit(Event::Retry { error: &Error::new(error.kind, message), delay: Duration::ZERO });
                    return Ok(());
                }
                Err(failure) => {
                    cancel.check()?;
                    self.scope.warn(format_args!("the fallback `{entry}` cannot be used: {failure}"));
                }
            }
        }
        Err(error)
    }
}
