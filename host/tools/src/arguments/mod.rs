//! A tool call's arguments, from the text that a model wrote to what the tool's schema asks for.

mod fit;
mod shape;
mod synonyms;

use brant_sdk::{Error, Result};
use serde_json::{Map, Value};

pub use self::fit::{Misfits, fit, unquote};
pub use self::shape::outline;
pub use self::synonyms::{is_commentary, tool_meant_by};

/// Reads the arguments as an object. Models write nothing at all for a tool that takes none.
pub fn parse(text: &str) -> Result<Map<String, Value>> {
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    // Some encode the object twice.
    let inner = serde_json::from_str::<String>(text).ok();
    let parsed = serde_json::from_str::<Option<_>>(inner.as_deref().unwrap_or(text)).map(Option::unwrap_or_default);
    parsed.map_err(|error| Error::invalid(format_args!("The arguments are not a JSON object: {error}. Call it again.")))
}
