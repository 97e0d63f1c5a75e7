//! The Model Context Protocol: servers as extensions.
//!
//! rmcp's types stay in here. The SDK's have the same JSON, so that is how they are converted.

mod backend;
mod brand_token;
mod connection;
mod exchange;
mod failure;
mod listed;
mod listing;
pub mod manage;
mod oauth;
mod peer;
mod reading;
mod server;
mod shorthand;
mod target;
mod transport;
pub(crate) mod trial;
mod variables;

use brant_sdk::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::backend::open;
pub use self::reading::mend as mend_json;
pub(crate) use self::shorthand::mend;
pub use self::shorthand::{from_command_line, from_url};

pub fn convert<T: DeserializeOwned>(value: impl Serialize) -> Result<T> {
    Ok(serde_json::from_value(serde_json::to_value(value)?)?)
}
