//! Models: which providers there are, and talking to one. It knows no tool, conversation or vendor's wire format.

mod catalogue;
mod current;
mod limit;
mod model;
mod provider;
mod size;

pub use self::current::CurrentModel;
pub use self::limit::Limit;
pub use self::model::{Model, ModelSetup, Piece, Prompt};
pub use self::provider::{Provider, all, choose, find, problems, secret_names};
