//! Sessions and messages in goose's shapes, which are also those of our JSON output.

mod write;

pub use self::write::message_json;
