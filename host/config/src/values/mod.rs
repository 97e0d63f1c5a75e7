//! What a setting can hold, and the files that hold it.

pub mod document;
mod extension;
pub mod kind;
pub mod known;
mod mode;

pub use self::extension::{ExtensionConfig, ExtensionKind};
pub use self::kind::{Kind, as_text, show};
pub use self::mode::Mode;
