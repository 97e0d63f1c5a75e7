//! What the configs and habits of goose 1.52's users ask of a session.

use brant_context::App;
use brant_sdk::{Error, ErrorKind};

/// Extensions that goose turns on by itself, so that their absence is no news. The loop does the work of `tom`.
pub const DEFAULT_EXTENSIONS: [&str; 2] = ["tom", "scheduler"];
/// Its others that may well be absent, and without which a task can still be done.
pub const OPTIONAL_EXTENSIONS: [&str; 3] = ["summarize", "orchestrator", "code_execution"];

/// The settings of `tom`: a standing note of the user's, and a file that holds one.
pub const NOTE_TEXT: &str = "MOIM_MESSAGE_TEXT";
pub const NOTE_FILE: &str = "MOIM_MESSAGE_FILE";
/// The setting for how often the guards may send the model back to work in one turn.
pub const MAX_OBJECTIONS: &str = "STOP_HOOK_BLOCK_CAP";

/// Someone who has just come from goose, and finds no session, may well mean one of its sessions.
pub fn suggest_import(app: &App, mut error: Error) -> Error {
    if error.kind == ErrorKind::NotFound && app.paths.goose_sessions().is_some_and(|file| file.is_file()) {
        error.message += &format!(". `{} session import` brings in goose's sessions", app.brand.name);
    }
    error
}
