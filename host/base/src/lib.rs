//! What every part of the host needs: files, waiting, HTTP and signatures. It knows no setting, plugin or session.

pub mod artifact;
pub mod cancel;
pub mod files;
pub mod http;
pub mod json_schema;
pub mod log;
pub mod panics;
pub mod placeholder;
pub mod sync;
pub mod tickets;
pub mod watch;

pub use self::cancel::Cancel;
