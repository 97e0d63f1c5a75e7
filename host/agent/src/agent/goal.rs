//! A standing aim that keeps the model from stopping early.

use brant_base::Cancel;
use brant_sdk::Result;

use super::{AtStop, TurnRule};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Before it finishes, the model checks once whether this holds.
    Check(String),
    /// The model works at this until its turns run out.
    Grind(String),
}

impl TurnRule for Goal {
    fn on_stop(&self, _: &str, times_sent_back: u64, _: &Cancel) -> Result<AtStop> {
        Ok(match self {
            Self::Check(_) if times_sent_back > 0 => AtStop::Pass,
            Self::Check(goal) => {
                AtStop::GoOn(format!("Before you finish, check that this goal is met, and go on if it is not: {goal}"))
            }
            Self::Grind(goal) => {
                AtStop::GoOn(format!("Do not stop yet. Find the next step toward this, and take it: {goal}"))
            }
        })
    }
}
