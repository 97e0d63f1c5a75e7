//! What is kept of a call besides its arguments and its output.

use std::path::PathBuf;

use brant_sdk::Preview;
use serde::{Deserialize, Serialize};

use super::{Audit, is_default};
use crate::diff::FileDiff;

/// A call as the user was shown it. This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallRecord {
    /// Its command, paths and addresses.
    ///
    /// Without its diffs, which hold whole files.
    #[serde(skip_serializing_if = "is_default")]
    pub preview: Preview,
    /// The stretches that it changes, masked and with their line numbers.
    #[serde(skip_serializing_if = "is_default")]
    pub diffs: Vec<FileDiff>,
    /// The arguments with which it ran, if middleware has changed them.
    #[serde(skip_serializing_if = "is_default")]
    pub arguments: Option<String>,
    /// How it ended, where neither its output nor its verdict says that: such as `skipped`, `stopped` or `interrupted`.
    #[serde(skip_serializing_if = "is_default")]
    pub ending: Option<Ending>,
}

/// The most paths of each kind that are kept.
const MAX_PATHS: usize = 50;

impl CallRecord {
    /// With the parts of `preview` that a front end draws, but for the diffs.
    pub fn of(preview: &Preview) -> Self {
        let first = |paths: &[PathBuf]| paths.iter().take(MAX_PATHS).cloned().collect();
        let preview = Preview {
            summary: preview.summary.clone(),
            command: preview.command.clone(),
            reads: first(&preview.reads),
            writes: first(&preview.writes),
            urls: preview.urls.clone(),
            ..Preview::default()
        };
        Self { preview, ..Self::default() }
    }
}

/// How a call has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    /// The user said no.
    Denied,
    /// A policy, a rule, the mode or a guard said no.
    Refused,
    /// It needed the user's word, and got none.
    Unanswered,
    /// It never began, as the user steered or the turn was stopped.
    Skipped,
    /// The user stopped it while it ran.
    Stopped,
    /// The process ended first.
    Interrupted,
    #[serde(other)]
    Failed,
}

impl Ending {
    /// That of a call which the gate has not let through.
    pub fn of_refusal(audit: &Audit) -> Self {
        let answer = audit.rule.split(';').next().unwrap_or_default();
        if answer == Audit::CANCELLED || answer == Audit::NOBODY_TO_ASK {
            Self::Unanswered
        } else if audit.by == "user" {
            Self::Denied
        } else {
            Self::Refused
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Done => "Done",
            Self::Denied => "Denied",
            Self::Refused => "Blocked",
            Self::Unanswered => "Not answered",
            Self::Skipped => "Skipped",
            Self::Stopped => "Stopped",
            Self::Interrupted => "Interrupted",
            Self::Failed => "Failed",
        }
    }
}
