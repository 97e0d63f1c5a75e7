//! What a model's requests cost, and charging the budget for them.

use brant_context::estimate_tokens;
use brant_context::event::LimitSource;
use brant_sdk::Result;
use brant_sdk::chat::Usage;
use brant_sdk::provider::ChatReply;

use super::{Model, Prompt};
use crate::catalogue::Price;

impl Prompt<'_> {
    fn bytes(&self) -> usize {
        self.system.len() + self.tools.iter().map(|tool| tool.get().len()).sum::<usize>() + self.messages.len()
    }
}

impl Model {
    /// Adds an estimate of the cost where the provider gave none, and charges the budget.
    pub(super) fn priced(&self, mut reply: ChatReply) -> Result<ChatReply> {
        if let Some(usage) = reply.usage.as_mut().filter(|usage| usage.cost_usd.is_none()) {
            usage.cost_usd = self.price().map(|price| price.of(usage));
        }
        self.user.trail.model_reply(&self.id, Ok(&reply));
        self.ledger.budget.charge(reply.usage.and_then(|usage| usage.cost_usd))?;
        Ok(reply)
    }

    /// Vendors bill for a reply that breaks off, but report usage only at its end. So it is estimated.
    pub(super) fn charge_for_cut_reply(&self, prompt: &Prompt<'_>, bytes: usize) -> Result<()> {
        let Some(price) = self.price() else { return Ok(()) };
        let input_tokens = estimate_tokens(prompt.bytes()).min(self.limit.so_far().tokens);
        let cost = price.of(&Usage { input_tokens, output_tokens: estimate_tokens(bytes), ..Usage::default() });
        self.ledger.budget.charge(Some(cost))?;
        self.ledger.count_aside(Usage { cost_usd: Some(cost), ..Usage::default() })
    }

    fn price(&self) -> Option<Price> {
        Price::defined(&self.provider.info.config, &self.id.model).or_else(|| self.catalogue.price())
    }

    /// The most that one request can cost: a window full of prompt, and as much of answer.
    pub(super) fn highest_cost(&self) -> f64 {
        // An agent asks the gate in mid-reply, which may ask a model; that must not wait for the reply's end.
        if self.provider.has_own_tools() {
            return 0.0;
        }
        let window = self.limit.so_far();
        let output_tokens = self.options.max_tokens.unwrap_or(window.tokens);
        match self.price() {
            Some(price) if window.source != LimitSource::Guess => {
                price.of(&Usage { input_tokens: window.tokens, output_tokens, ..Usage::default() })
            }
            _ => f64::INFINITY,
        }
    }
}
