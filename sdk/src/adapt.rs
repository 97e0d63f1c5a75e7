//! What a provider for a vendor's own format needs: a history and schemas within strict rules, and a reply put
//! together from its pieces.

mod draft;
mod history;
mod schema;

pub use draft::Draft;
pub use history::{alternate, input, lift_images, lift_images_if, short_id};
pub use schema::plain_schema;

use serde_json::Value;

use crate::provider::ModelInfo;
use crate::{Error, Result};

/// Limit: a provider's list of models, in pages. Past it: it is not used.
const MAX_PAGES: usize = 100;

/// How hard a model should think.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// As little as the model allows.
    Off,
    /// Briefly.
    Low,
    /// Moderately.
    Medium,
    /// Thoroughly.
    High,
    /// As much as the model allows.
    Max,
}

impl Effort {
    /// Reads [`ChatOptions::thinking_effort`](crate::provider::ChatOptions::thinking_effort).
    pub fn parse(word: Option<&str>) -> Result<Option<Self>> {
        Ok(Some(match word.unwrap_or_default().trim().to_lowercase().as_str() {
            "" => return Ok(None),
            "off" | "none" | "false" | "disabled" => Self::Off,
            "low" | "minimal" => Self::Low,
            "medium" => Self::Medium,
            "high" | "xhigh" | "enabled" | "adaptive" => Self::High,
            "max" => Self::Max,
            other => {
                let choices = "use off, low, medium, high or max";
                return Err(Error::invalid(format_args!("`{other}` is not a thinking effort; {choices}")));
            }
        }))
    }

    /// Its name as a level. Where thinking cannot be turned off, `Off` is the lowest one.
    pub fn level(self) -> &'static str {
        match self {
            Self::Off | Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Max => "max",
        }
    }

    /// Tokens to think with, for models that take a budget instead of a level.
    pub fn budget(self) -> u64 {
        match self {
            Self::Off => 0,
            Self::Low => 2048,
            Self::Medium => 8192,
            Self::High => 16384,
            Self::Max => 24576,
        }
    }
}

/// Gathers a list that comes in pages. `page` takes a cursor, empty at first, and gives the next, empty at the end.
pub fn all_pages(mut page: impl FnMut(&str) -> Result<(Vec<ModelInfo>, String)>) -> Result<Vec<ModelInfo>> {
    let mut models = Vec::new();
    let mut cursor = String::new();
    for _ in 0..MAX_PAGES {
        let (more, next) = page(&cursor)?;
        // A server that ignores the cursor gives its first page again.
        if !cursor.is_empty() && next == cursor {
            return Ok(models);
        }
        models.extend(more);
        if next.is_empty() {
            return Ok(models);
        }
        cursor = next;
    }
    Err(Error::other(format_args!("the server's list of models has over {MAX_PAGES} pages")))
}

/// `text` as one segment of an address's path, or as a value in its query.
pub fn url_part(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'~' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

/// The string that a server sent, or an empty one for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The list that a server sent, or an empty one for anything else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A cloud's region as a user typed it, checked, since it becomes part of the name of the host that gets the key.
pub fn region(typed: &str) -> Result<String> {
    let region = typed.trim().to_lowercase();
    let is_plain = !region.is_empty() && region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_plain { Ok(region) } else { Err(Error::invalid(format_args!("`{typed}` is not the name of a region"))) }
}
