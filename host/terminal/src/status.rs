//! Exit statuses.

use brant_context::Stop;

/// How the process ends. 2, for a usage error, is clap's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub u8);

impl Status {
    pub const DONE: Self = Self(0);
    pub const FAILED: Self = Self(1);
    /// Stopped at a limit, such as that on turns.
    pub const LIMIT: Self = Self(3);

    /// What a turn that ended so means for a script.
    pub fn after(stop: Stop) -> Self {
        match stop {
            Stop::Done => Self::DONE,
            Stop::Refusal | Stop::Unfinished => Self::FAILED,
            _ => Self::LIMIT,
        }
    }
}
