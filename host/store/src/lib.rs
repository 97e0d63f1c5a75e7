//! What is kept of sessions: their logs, their long outputs and their checkpoints. It knows no plugin, model or tool.

pub mod attachment;
pub mod database;
pub mod diff;
pub mod drafts;
pub mod entry;
mod families;
pub mod history;
pub mod pruning;
pub mod recap;
pub mod removal;
pub mod rewind;
pub mod saved_outputs;
pub mod session;
