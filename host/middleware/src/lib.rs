//! A session's middleware plugins: their order, their failures, and what they may change. It knows no plugin by name,
//! and nothing of the loop that calls it.

mod chain;
mod commands;
mod member;
mod points;
mod request;

pub use self::chain::{Chain, Offer};
pub use self::points::{AtPrompt, AtStop, Prompted, Reviewed};
pub use self::request::{Conversation, News, RequestView};
