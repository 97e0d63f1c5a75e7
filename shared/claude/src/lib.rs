//! Anthropic's Messages format, and the rules of the Claude models, which several clouds serve.

mod model;
mod reply;
mod request;

use brant_sdk::chat::{Message, Part};
use brant_sdk::provider::ChatOptions;
use brant_sdk::{Error, Host, Result, adapt};
use serde_json::{Value, json};

pub use self::model::{Tuning, version};
pub use self::reply::read_reply;
pub use self::request::body;

/// The fields that a request can do without, should a server refuse one.
pub const CACHE_CONTROL: &str = "cache_control";
pub const DISPLAY: &str = "display";
pub const EAGER_INPUT: &str = "eager_input_streaming";

/// Brings a history within Claude's rules, one of which is that a failed call's result holds only text.
pub fn prepare(messages: &mut Vec<Message>) {
    adapt::alternate(messages);
    adapt::lift_images_if(messages, |output| output.is_error);
    name_documents(messages);
}

/// Puts a line with its name before each document, for formats that have no field in which a model sees that name.
///
/// Bedrock also refuses a message that has a document and no text.
pub fn name_documents(messages: &mut [Message]) {
    for message in messages {
        for part in std::mem::take(&mut message.parts) {
            if let Part::Document(media) = &part {
                let name = media.name.as_deref().unwrap_or("document");
                message.parts.push(Part::text(format!("[The attached file {name:?}:]")));
            }
            message.parts.push(part);
        }
    }
}

/// Names the field for which the server has refused a request, if it is one of those above.
pub fn blame(error: Error, options: &ChatOptions) -> Error {
    error.blaming([CACHE_CONTROL, DISPLAY, EAGER_INPUT].into_iter().filter(|field| !options.is_refused(field)))
}

/// How long the server keeps a prompt for the next request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cache {
    /// Nothing is marked for caching.
    Off,
    /// Five minutes from its last use.
    #[default]
    FiveMinutes,
    /// An hour, at a higher price for writing.
    OneHour,
}

impl Cache {
    /// Reads the setting `CACHE_TTL`, which the manifest must declare.
    pub fn from_settings(host: &Host) -> Result<Self> {
        match host.setting("CACHE_TTL")?.unwrap_or_default().trim().to_lowercase().as_str() {
            "" | "5m" => Ok(Self::FiveMinutes),
            "1h" => Ok(Self::OneHour),
            "off" | "false" => Ok(Self::Off),
            other => Err(Error::invalid(format_args!("CACHE_TTL is `{other}`; use 5m, 1h or off"))),
        }
    }

    /// The value of `cache_control`.
    pub fn control(self) -> Option<Value> {
        match self {
            Self::Off => None,
            Self::FiveMinutes => Some(json!({"type": "ephemeral"})),
            Self::OneHour => Some(json!({"type": "ephemeral", "ttl": "1h"})),
        }
    }

    /// Whether the message at `index`, of `count` that [alternate](brant_sdk::adapt::alternate), ends in a cache mark.
    ///
    /// The last one does, to write the cache. So does the one that was last in the previous request, since the
    /// server looks back only 20 blocks for it, and parallel calls can add more.
    pub fn marks(self, index: usize, count: usize) -> bool {
        self != Self::Off && [1, 3].contains(&(count - index))
    }
}
