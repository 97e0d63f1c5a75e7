//! OpenAI, and every server that speaks one of its formats. The servers are rows in `manifest.json`.

mod effort;
mod responses;
mod routes;
#[cfg(test)]
mod tests;
mod vendors;

use std::sync::atomic::{AtomicBool, Ordering};

use brant_sdk::completions::{self, Dialect};
use brant_sdk::http::Response;
use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::{Call, Error, ErrorKind, Host, Open, Provider, Result};
use serde_json::json;

use effort::Family;
use vendors::{EffortField, Server};

brant_sdk::export!(include_str!("../manifest.json"), provider: OpenAi);

/// Freeing more messages than this takes longer than starting a thread, so the reply does not wait for it.
const LONG_HISTORY: usize = 200;

struct OpenAi {
    server: Server,
    /// Set once the server has shown that it serves a model of OpenAI's only through Chat Completions.
    lacks_responses: AtomicBool,
}

impl Provider for OpenAi {
    fn open(host: &Host, open: Open) -> Result<Self> {
        Ok(Self { server: Server::open(host, &open)?, lacks_responses: AtomicBool::new(false) })
    }

    fn chat(&self, call: &Call, mut request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let family = self.adjust(&mut request);
        let reply = self.exchange(call, &request, family, stream);
        if request.messages.len() > LONG_HISTORY {
            // If there is no thread to be had, it is freed here after all.
            let _ = std::thread::Builder::new().spawn(move || drop(request));
        }
        reply
    }

    fn models(&self, call: &Call) -> Result<Vec<ModelInfo>> {
        let Server { endpoint, routes, deployment, .. } = &self.server;
        if let Some(name) = deployment {
            return Ok(vec![ModelInfo { name: name.clone(), ..ModelInfo::default() }]);
        }
        endpoint.models(|| {
            let mut listed = Err(Error::not_found("this server has no list of models"));
            for url in &routes.models {
                listed = endpoint.send(call, call.get(url)).and_then(completions::read_models);
                if !listed.as_ref().is_err_and(|error| matches!(error.kind, ErrorKind::NotFound | ErrorKind::Other)) {
                    break;
                }
            }
            listed
        })
    }

    fn model(&self, call: &Call, name: &str) -> Result<ModelInfo> {
        let models = self.models(call)?;
        // A server with one model, as llama.cpp has, answers to any name.
        let found = models.iter().find(|model| model.name == name).or(models.first().filter(|_| models.len() == 1));
        let found = found.ok_or_else(|| Error::not_found(format_args!("there is no model `{name}`")))?;
        Ok(ModelInfo { name: name.into(), ..found.clone() })
    }
}

impl OpenAi {
    /// Leaves in the request only what its model takes, and says which of OpenAI's reasoning models that is.
    fn adjust(&self, request: &mut ChatRequest) -> Option<Family> {
        let Server { endpoint, routes, deployment, effort_field, .. } = &self.server;
        let (family, options) = (Family::of(&request.model), &mut request.options);
        // Gateways have real models with such names.
        if family.is_some() && routes.responses.is_some() && !request.model.contains('/') {
            options.thinking_effort = effort::take_suffix(&mut request.model).or(options.thinking_effort.take());
        }
        let reasons = family.is_some()
            || request.model.contains("gpt-oss")
            || endpoint.definition.model(&request.model).is_some_and(|model| model.reasoning)
            || *effort_field == EffortField::Reasoning;
        let wish = options.thinking_effort.take().filter(|_| reasons);
        options.thinking_effort = wish.map(|wish| effort::level(family, &wish));
        options.temperature = options.temperature.filter(|_| family.is_none());
        if let Some(name) = deployment {
            request.model.clone_from(name);
        }
        family
    }

    fn exchange(
        &self,
        call: &Call,
        request: &ChatRequest,
        family: Option<Family>,
        stream: &mut Stream<'_>,
    ) -> Result<ChatReply> {
        let routes = &self.server.routes;
        let Some(chat_url) = routes.chat_url(&request.model) else {
            return responses::read_reply(self.post_responses(call, request, family)?, stream);
        };
        if routes.responses.is_none() || family.is_none() || self.lacks_responses.load(Ordering::Relaxed) {
            return completions::read_reply(self.post_chat(call, chat_url, request, family)?, stream);
        }
        match self.post_responses(call, request, family) {
            Err(error) if error.kind == ErrorKind::NotFound => {
                let response = self.post_chat(call, chat_url, request, family)?;
                self.lacks_responses.store(true, Ordering::Relaxed);
                completions::read_reply(response, stream)
            }
            other => responses::read_reply(other?, stream),
        }
    }

    fn post_chat(&self, call: &Call, url: String, request: &ChatRequest, family: Option<Family>) -> Result<Response> {
        let mut dialect: Dialect = self.server.dialect.clone();
        dialect.max_completion_tokens |= family.is_some() && self.server.effort_field == EffortField::ReasoningEffort;
        if let Some(effort) = &request.options.thinking_effort {
            // Only Responses has this level.
            let effort = if effort == "max" { "xhigh" } else { effort.as_str() };
            let (field, value) = match self.server.effort_field {
                EffortField::ReasoningEffort => ("reasoning_effort", json!(effort)),
                EffortField::Reasoning => ("reasoning", json!({"effort": effort})),
            };
            dialect.parameters.entry(field).or_insert(value);
        }
        self.post(call, url, &completions::body(request, &dialect)?)
    }

    fn post_responses(&self, call: &Call, request: &ChatRequest, family: Option<Family>) -> Result<Response> {
        let body = responses::body(request, &self.server.dialect, family.is_some())?;
        self.post(call, self.server.routes.responses.clone().unwrap_or_default(), &body)
    }

    fn post(&self, call: &Call, url: String, body: &[u8]) -> Result<Response> {
        self.server.endpoint.send(call, call.post(url).body("application/json", body))
    }
}
