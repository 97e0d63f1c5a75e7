//! Models: which providers there are, and talking to one. It knows no tool, conversation or vendor's wire format.

mod catalogue;
mod current;
mod inline_reasoning;
mod limit;
mod missing_model;
mod model;
pub mod pdf;
pub mod picture;
mod provider;
mod repair;
mod size;

pub use self::current::CurrentModel;
pub use self::inline_reasoning::as_written;
pub use self::limit::Limit;
pub use self::model::{Model, ModelSetup, Piece, Prompt};
pub use self::provider::{
    Entries, Provider, Trial, all, app_for_sign_in, awaits_first_sign_in, choose, find, problems, secret_names,
};
pub use self::repair::NO_REPLY;
