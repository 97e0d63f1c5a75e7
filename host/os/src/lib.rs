//! Starting programs, and what the kernel enforces on them. It knows no plugin, session or front end.

pub mod confine;
pub mod process;
mod relay;
pub mod sandbox;
mod spawn;
