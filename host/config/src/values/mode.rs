//! How much the agent may do without asking.

use std::fmt::{self, Display};
use std::str::FromStr;

use brant_sdk::{Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "String")]
pub enum Mode {
    /// Runs tools without asking.
    #[default]
    Auto,
    /// Asks before each tool call.
    Approve,
    /// Asks before each call that may change something.
    SmartApprove,
    /// As `SmartApprove`, and edits within the project pass too.
    AcceptEdits,
    /// Runs only what reads, and has the model end with a plan.
    Plan,
    /// Runs no tools.
    Chat,
}

impl Mode {
    pub const ALL: [Self; 6] =
        [Self::Auto, Self::Approve, Self::SmartApprove, Self::AcceptEdits, Self::Plan, Self::Chat];

    /// Whether it lets less run unasked than `other` does.
    pub fn is_stricter_than(self, other: Self) -> bool {
        let order = [Self::Auto, Self::AcceptEdits, Self::SmartApprove, Self::Approve, Self::Plan, Self::Chat];
        let rank = |mode| order.iter().position(|it| *it == mode);
        rank(self) > rank(other)
    }

    /// Whether what only reads needs no rule.
    pub fn passes_reads(self) -> bool {
        !matches!(self, Self::Approve | Self::Chat)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Approve => "approve",
            Self::SmartApprove => "smart_approve",
            Self::AcceptEdits => "accept_edits",
            Self::Plan => "plan",
            Self::Chat => "chat",
        }
    }
}

impl Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let letters = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
        Self::ALL.into_iter().find(|mode| letters(mode.as_str()) == letters(text)).ok_or_else(|| {
            Error::invalid(format_args!(
                "unknown mode `{text}`; use auto, approve, smart_approve, accept_edits, plan or chat"
            ))
        })
    }
}

impl TryFrom<String> for Mode {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
