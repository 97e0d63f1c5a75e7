//! The ways in which a turn ends without an error.

/// Why the agent stopped, when nothing failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The model has answered.
    Done,
    /// It has had this many turns. `Agent::proceed` gives it as many again.
    MaxTurns(u64),
    /// The budget is spent.
    Budget,
    /// It kept repeating a call after being told to stop.
    Repeating,
    /// Its answer was cut by the limit on output.
    OutputLimit,
    /// It refused to answer.
    Refusal,
    /// It answered while its work was still under way, in a session that has `Options::ends_with_turn`.
    Unfinished,
    /// Middleware has ended the turn. A warning gives its reason.
    Ended,
}

impl std::fmt::Display for Stop {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Done => write!(formatter, "done"),
            Self::MaxTurns(turns) => write!(formatter, "stopped at the limit of {turns} turns (--max-turns)"),
            Self::Budget => write!(formatter, "stopped, as the estimated cost has reached the budget (--max-cost)"),
            Self::Repeating => {
                write!(formatter, "stopped, as the model kept repeating a call (--max-tool-repetitions)")
            }
            Self::OutputLimit => {
                write!(formatter, "the answer was cut by the limit on output (the max_tokens setting)")
            }
            Self::Ended => write!(formatter, "stopped by middleware"),
            Self::Refusal => write!(formatter, "the model refused to answer"),
            Self::Unfinished => write!(formatter, "the model answered while its work was still under way"),
        }
    }
}
