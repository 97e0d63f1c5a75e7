//! Starting programs, and what the kernel enforces on them. It knows no plugin, session or front end.

pub mod confine;
pub mod process;
pub mod sandbox;
mod spawn;
