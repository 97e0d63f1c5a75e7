//! A standing aim that keeps the model from stopping early.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Before it finishes, the model checks once whether this holds.
    Check(String),
    /// The model works at this until its turns run out.
    Grind(String),
}

impl Goal {
    /// What to tell a model that wants to stop, and has been told so many times since the user last spoke.
    pub(super) fn reminder(&self, given: u64) -> Option<String> {
        match self {
            Self::Check(goal) => (given == 0)
                .then(|| format!("Before you finish, check that this goal is met, and go on if it is not: {goal}")),
            Self::Grind(goal) => Some(format!("Do not stop yet. Find the next step toward this, and take it: {goal}")),
        }
    }
}
