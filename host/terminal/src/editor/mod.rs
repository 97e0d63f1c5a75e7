//! What stands behind the message box: completions, the history, the saved draft and the user's own editor.

mod complete;
mod external;
pub mod history;
mod saved;

pub use self::complete::{Menu, Vocabulary};
pub use self::external::edit;
pub use self::saved::SavedDraft;
