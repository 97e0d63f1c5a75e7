//! Sessions and messages in goose's shapes, which are also those of our JSON output and exports.

mod brief;
mod database;
mod file;
mod pair;
mod read;
mod write;

pub(super) use self::brief::Brief;
pub(super) use self::database::Snapshot;
pub(super) use self::file::read_file;
pub(super) use self::pair::pair;
pub(super) use self::read::{Conversation, entries, note_entry};
pub use self::write::message_json;
pub(super) use self::write::{full_message, note_json, outline_json};
