//! What the server needs from the program that it runs in.

use brant_context::{App, Frontend};
use brant_sdk::Result;

/// As a front end, it gets the warnings and debug lines that no client takes.
pub trait Console: Frontend {
    /// Takes the messages of a removed session out of what the terminal recalls.
    fn forget_typed(&self, app: &App, messages: &[String]) -> Result<()>;
}
