//! Conversations that outlive their terminal.
//!
//! Such a conversation is a process in a session of its own, on a pseudo-terminal whose other side it holds itself.
//! The user's terminal runs a small client, which passes keys and output through a socket. So the conversation is the
//! same code as any other, and nothing is handed over when a client comes or goes.

mod client;
mod holder;
mod wire;

use std::path::PathBuf;

use brant_context::App;

pub use self::client::{attach, list, start};
pub use self::holder::{finish, hold, is_held};

/// The first argument that makes our executable call [`hold`]. The user's arguments follow it.
pub const FLAG: &str = "--held";

/// Whoever can connect to a socket in it can type for the user, so it is private, and hidden from the sandbox.
fn sockets_folder(app: &App) -> PathBuf {
    app.paths.own.state.join("detachable")
}
