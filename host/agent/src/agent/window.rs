//! What fills the context window.

use std::path::PathBuf;

use brant_base::Cancel;
use brant_context::estimate_tokens;
use brant_sdk::Result;
use brant_sdk::chat::Role;

use super::Agent;

impl Agent {
    /// The parts of the next request, each with its tokens, largest first. They add up to the meter.
    pub fn window_parts(&mut self, cancel: &Cancel) -> Result<Vec<(String, u64)>> {
        self.refresh_prefix(cancel)?;
        let mut parts: Vec<(String, u64)> = Vec::new();
        let mut add = |name: String, tokens: u64| match parts.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += tokens,
            None => parts.push((name, tokens)),
        };
        let hints = estimate_tokens(self.hints.text.len());
        let system = estimate_tokens(self.system.len());
        add("system prompt".into(), system.saturating_sub(hints));
        add("hint files".into(), hints);
        add("tool definitions".into(), self.prefix_tokens.saturating_sub(system));
        for item in self.context.items() {
            let name = match (item.message.role, item.message.tool_outputs().next()) {
                (_, Some(output)) => format!("results of {}", output.name),
                (Role::User, None) => "your messages".into(),
                (Role::Assistant, None) => "the model's replies".into(),
            };
            add(name, item.tokens);
        }
        // Each part is an estimate, and the provider has counted only the whole.
        let scale = self.tokens() as f64 / parts.iter().map(|(_, tokens)| tokens).sum::<u64>().max(1) as f64;
        parts.retain(|(_, tokens)| *tokens > 0);
        for (_, tokens) in &mut parts {
            *tokens = (*tokens as f64 * scale).round() as u64;
        }
        parts.sort_by_key(|(_, tokens)| std::cmp::Reverse(*tokens));
        Ok(parts)
    }

    /// The hint files that the model has been given.
    pub fn hint_files(&self) -> &[PathBuf] {
        &self.hints.files
    }
}
