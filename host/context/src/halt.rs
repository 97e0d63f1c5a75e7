//! Ending a turn from outside the loop.

use std::sync::Mutex;

use brant_base::sync::lock;
use brant_sdk::{Error, Result};

/// Why the turn must end, after a refusal that went to a plugin or a job rather than to the loop.
#[derive(Default)]
pub struct Halt(Mutex<Option<Error>>);

impl Halt {
    /// Ends the turn with `error`, once the calls under way have their outputs.
    pub fn set(&self, error: Error) {
        *lock(&self.0) = Some(error);
    }

    pub fn is_set(&self) -> bool {
        lock(&self.0).is_some()
    }

    /// Gives the error, once.
    pub fn check(&self) -> Result<()> {
        match lock(&self.0).take() {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }
}
