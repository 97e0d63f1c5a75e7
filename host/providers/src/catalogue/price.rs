//! What a model's tokens cost.

use brant_sdk::chat::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    #[serde(flatten)]
    pub rates: Rates,
    /// The rates for the whole request once its prompt has more than so many tokens.
    #[serde(skip)]
    pub long_prompt: Option<(u64, Rates)>,
}

/// US dollars for one token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Price {
    /// The price that a provider's definition gives for `model`, if it is in dollars.
    pub fn defined(definition: &Value, model: &str) -> Option<Self> {
        let entry = definition["models"].as_array()?.iter().find(|entry| entry["name"] == model)?;
        let in_dollars = entry["currency"].as_str().is_none_or(|it| it == "$" || it.eq_ignore_ascii_case("USD"));
        let input = rate(&entry["input_token_cost"])?;
        let output = rate(&entry["output_token_cost"])?;
        in_dollars
            .then_some(Self { rates: Rates { input, output, cache_read: None, cache_write: None }, long_prompt: None })
    }

    pub fn of(&self, usage: &Usage) -> f64 {
        match self.long_prompt {
            Some((tokens, rates)) if usage.input_tokens > tokens => rates.of(usage),
            _ => self.rates.of(usage),
        }
    }
}

impl Rates {
    fn of(&self, usage: &Usage) -> f64 {
        let fresh = usage.input_tokens.saturating_sub(usage.cache_read_tokens).saturating_sub(usage.cache_write_tokens);
        fresh as f64 * self.input
            + usage.cache_read_tokens as f64 * self.cache_read.unwrap_or(self.input)
            + usage.cache_write_tokens as f64 * self.cache_write.unwrap_or(self.input)
            + usage.output_tokens as f64 * self.output
    }
}

/// A price as a number or as text.
pub fn rate(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|rate| rate.is_finite() && *rate >= 0.0)
}
