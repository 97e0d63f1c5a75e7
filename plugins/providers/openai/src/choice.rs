//! What one request is sent as: its model's name, its options and its format.

use brant_sdk::provider::{ChatOptions, ChatRequest};

use crate::effort::{self, Family};
use crate::vendors::{EffortField, Server};

/// The feature that a server refuses by saying that the model needs Responses.
pub const CHAT_COMPLETIONS: &str = "chat_completions";

pub struct Choice {
    pub model: String,
    /// Only those that the model takes.
    pub options: ChatOptions,
    /// It is one of OpenAI's reasoning models, under whatever name.
    pub is_openai_reasoner: bool,
    /// The server is known to serve it through Responses alone.
    pub needs_responses: bool,
}

impl Choice {
    pub fn new(server: &Server, request: &ChatRequest) -> Self {
        let mut model = request.model.clone();
        let mut options = request.options.clone();
        let family = Family::of(&model).or_else(|| Family::of(server.deployment.as_ref()?));
        // Gateways have real models with such names.
        if family.is_some() && server.routes.responses.is_some() && !model.contains('/') {
            options.thinking_effort = effort::take_suffix(&mut model).or(options.thinking_effort.take());
        }
        let was_told = options.is_refused(CHAT_COMPLETIONS);
        let is_openai_reasoner = family.is_some() || was_told;
        let facts = &request.options.facts;
        let reasons = is_openai_reasoner
            || facts.reasoning.unwrap_or(model.contains("gpt-oss"))
            || server.endpoint.definition.model(&model).is_some_and(|model| model.reasoning)
            || server.effort_field == EffortField::Reasoning;
        if !server.thinks_as_claude(&model) {
            let wish = options.thinking_effort.take().filter(|wish| reasons && !wish.trim().is_empty());
            options.thinking_effort = wish.map(|wish| effort::level(family, facts, &wish));
        }
        options.temperature.take_if(|_| is_openai_reasoner || facts.temperature == Some(false));
        let usual_limit = server.max_tokens.and_then(|most| facts.output_limit_up_to(most));
        options.max_tokens = options.max_tokens.or(options.default_max_tokens).or(usual_limit);
        if let Some(name) = &server.deployment {
            model.clone_from(name);
        }
        Self { model, options, is_openai_reasoner, needs_responses: was_told || facts.chat_completions == Some(false) }
    }
}
