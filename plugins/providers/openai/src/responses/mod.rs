//! The Responses format. Nothing is stored on the server: reasoning comes back encrypted, and is sent again.
//!
//! The opaque value of a reasoning part is its whole item; that of a text part holds the message's `phase`.

mod reply;
mod request;

pub use reply::read_reply;
pub use request::{blame, body};
