//! What came of a row.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// Why it failed; none if it succeeded.
    pub error: Option<String>,
    /// The JSON that the recipe's `response` asks for, or else the last answer's text.
    pub output: Value,
    /// The commit that the patch applies to.
    pub commit: Option<String>,
    /// What changed since that commit, committed or not. New files are in it, those of a new repository too; ignored
    /// ones are not.
    pub patch: Option<String>,
    /// The tokens that its latest result sent to the model.
    pub input_tokens: u64,
    /// The tokens that the model wrote for it.
    pub output_tokens: u64,
    /// What those cost, if the price is known.
    pub cost_usd: Option<f64>,
    /// How long it took.
    pub seconds: f64,
    /// Who ran it.
    pub worker: Option<String>,
    /// If it failed, the last 1 MB of the conversation.
    pub transcript: Option<String>,
}

/// The part of an outcome that a job's totals need.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Verdict {
    /// Counted from 0.
    pub row: usize,
    pub succeeded: bool,
    pub tokens: u64,
    pub cost_usd: Option<f64>,
}

impl Outcome {
    pub fn failed(error: String) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub fn verdict(&self, row: usize) -> Verdict {
        Verdict { row, succeeded: self.error.is_none(), tokens: self.tokens(), cost_usd: self.cost_usd }
    }
}
