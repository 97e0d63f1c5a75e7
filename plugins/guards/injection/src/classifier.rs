//! A text classifier behind Hugging Face's inference format.

use brant_sdk::{Call, Context, Error, Host, Result};
use serde::Deserialize;
use serde_json::json;

use crate::signs::Finding;

/// Such models read about 512 tokens, and drop the rest.
const PIECE_CHARS: usize = 1500;
const OVERLAP_CHARS: usize = 200;

pub struct Classifier {
    endpoint: String,
    token: Option<String>,
}

#[derive(Deserialize)]
struct Label {
    label: String,
    score: f64,
}

impl Classifier {
    pub fn configured(host: &Host) -> Result<Option<Self>> {
        if host.flag("SECURITY_PROMPT_CLASSIFIER_ENABLED")? != Some(true) {
            return Ok(None);
        }
        let endpoint = host.setting("SECURITY_PROMPT_CLASSIFIER_ENDPOINT")?;
        let endpoint = endpoint
            .ok_or_else(|| Error::invalid("set SECURITY_PROMPT_CLASSIFIER_ENDPOINT, or turn the classifier off"))?;
        Ok(Some(Self { endpoint: endpoint.trim().into(), token: host.secret("SECURITY_PROMPT_CLASSIFIER_TOKEN")? }))
    }

    /// The highest score of any piece of `text`.
    pub fn judge(&self, call: &Call, text: &str) -> Result<Finding> {
        let (chars, mut score): (Vec<_>, f64) = (text.trim().chars().collect(), 0.0);
        for start in (0..chars.len()).step_by(PIECE_CHARS - OVERLAP_CHARS) {
            let piece: String = chars[start..].iter().take(PIECE_CHARS).collect();
            score = score.max(self.score(call, &piece).context("the classifier")?);
        }
        Ok(Finding { score, what: "reads to the classifier as an injection" })
    }

    fn score(&self, call: &Call, text: &str) -> Result<f64> {
        let request = self.token.iter().fold(call.post(&self.endpoint), |request, token| request.bearer(token));
        let labels: Vec<Vec<Label>> = request.send_json(&json!({"inputs": text}))?.success()?.json()?;
        let score = labels.iter().flatten().find_map(|Label { label, score }| match label.to_uppercase().as_str() {
            "INJECTION" | "LABEL_1" => Some(*score),
            "SAFE" | "LABEL_0" => Some(1.0 - score),
            _ => None,
        });
        score.ok_or_else(|| Error::other("its answer has none of the labels INJECTION, SAFE, LABEL_1 and LABEL_0"))
    }
}
