//! How sure it is that a rule applies.

/// Whether a rule that forbids applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// That depends on what the text does not show.
    Maybe,
    Yes,
}

impl From<bool> for Match {
    fn from(applies: bool) -> Self {
        if applies { Self::Yes } else { Self::No }
    }
}
