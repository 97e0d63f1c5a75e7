//! Anthropic's Messages format, and the rules of the Claude models, which several clouds serve.

mod model;
mod reply;
mod request;

use brant_sdk::{Error, Host, Result};

pub use self::model::{Tuning, version};
pub use self::reply::read_reply;
pub use self::request::body;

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

    /// Whether the message at `index`, of `count` that [alternate](brant_sdk::adapt::alternate), ends in a cache mark.
    ///
    /// The last one does, to write the cache. So does the one that was last in the previous request, since the
    /// server looks back only 20 blocks for it, and parallel calls can add more.
    pub fn marks(self, index: usize, count: usize) -> bool {
        self != Self::Off && [1, 3].contains(&(count - index))
    }
}
