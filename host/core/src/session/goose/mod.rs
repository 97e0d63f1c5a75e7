//! Sessions and messages in goose's shapes, which are also those of our JSON output and exports.

mod database;
mod pair;
mod read;
mod write;

pub(super) use self::database::Snapshot;
pub(super) use self::read::whole;
pub(super) use self::write::whole_json;
pub use self::write::{message_json, session_json};
