//! What is kept of sessions: their logs, their long outputs and their checkpoints. It knows no plugin, model or tool.

pub mod database;
pub mod drafts;
pub mod entry;
pub mod removal;
pub mod rewind;
pub mod saved_outputs;
pub mod session;
