//! The middleware that every session has. They share one library, as each library that is loaded costs memory.
#![forbid(unsafe_code)]

mod edit_check;
mod loops;
mod nudge;
mod rescue;
mod trim;

use std::sync::{Mutex, MutexGuard, PoisonError};

use brant_sdk::mcp::{ToolInfo, ToolMarks};
use serde::Deserialize;

brant_sdk::export!(
    include_str!("../manifest.json"),
    middleware "edit-check": edit_check::EditCheck,
    middleware "loops": loops::Loops,
    middleware "nudge": nudge::Nudge,
    middleware "rescue": rescue::Rescue,
    middleware "trim": trim::Trim,
);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn marks(tool: &ToolInfo) -> ToolMarks {
    tool.meta.as_ref().and_then(|meta| ToolMarks::deserialize(meta).ok()).unwrap_or_default()
}
