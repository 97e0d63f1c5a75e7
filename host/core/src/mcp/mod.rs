//! The Model Context Protocol: servers as extensions, and extensions as servers.
//!
//! rmcp's types stay in here. The SDK's have the same JSON, so that is how they are converted.

mod backend;
mod connection;
mod exchange;
mod failure;
mod listen;
mod listing;
mod oauth;
mod peer;
mod reading;
pub mod serve;
mod server;
mod shorthand;
mod target;
mod transport;

pub(crate) use backend::open;
pub use reading::mend as mend_json;
pub(crate) use shorthand::mend;
pub use shorthand::{from_command_line, from_url};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

fn convert<T: DeserializeOwned>(value: impl Serialize) -> Result<T> {
    Ok(serde_json::from_value(serde_json::to_value(value)?)?)
}
