//! OpenAI, and every server that speaks one of its formats. The servers are rows in `manifest.json`.

mod effort;
mod responses;
mod routes;
#[cfg(test)]
mod tests;
mod vendors;

use std::sync::atomic::{AtomicBool, Ordering};

use brant_sdk::completions::{self, BodyWriter, Dialect};
use brant_sdk::http::Response;
use brant_sdk::provider::{ChatOptions, ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::transcript::{SharedRequest, Transcript};
use brant_sdk::{Call, Error, ErrorKind, Host, Open, Provider, Result};
use serde_json::json;

use effort::Family;
use vendors::{EffortField, Server};

brant_sdk::export!(include_str!("../manifest.json"), provider: OpenAi);

/// The model and options of a request, as they are sent.
struct Choice {
    model: String,
    options: ChatOptions,
    /// Which of OpenAI's reasoning models it is, if any.
    family: Option<Family>,
}

struct OpenAi {
    server: Server,
    /// Set once the server has shown that it serves a model of OpenAI's only through Chat Completions.
    lacks_responses: AtomicBool,
    chat_writer: BodyWriter,
    responses_so_far: Transcript<()>,
}

impl Provider for OpenAi {
    fn open(host: &Host, open: Open) -> Result<Self> {
        Ok(Self {
            server: Server::open(host, &open)?,
            lacks_responses: AtomicBool::new(false),
            chat_writer: BodyWriter::default(),
            responses_so_far: Transcript::default(),
        })
    }

    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        self.chat_shared(call, request.into(), stream)
    }

    fn chat_shared(&self, call: &Call, request: SharedRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        self.exchange(call, &request, &self.choose(&request), stream)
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
    /// Keeps of the request's options only what its model takes.
    fn choose(&self, request: &ChatRequest) -> Choice {
        let Server { endpoint, routes, deployment, effort_field, .. } = &self.server;
        let mut model = request.model.clone();
        let mut options = request.options.clone();
        let family = Family::of(&model);
        // Gateways have real models with such names.
        if family.is_some() && routes.responses.is_some() && !model.contains('/') {
            options.thinking_effort = effort::take_suffix(&mut model).or(options.thinking_effort.take());
        }
        let reasons = family.is_some()
            || model.contains("gpt-oss")
            || endpoint.definition.model(&model).is_some_and(|model| model.reasoning)
            || *effort_field == EffortField::Reasoning;
        let wish = options.thinking_effort.take().filter(|_| reasons);
        options.thinking_effort = wish.map(|wish| effort::level(family, &wish));
        options.temperature = options.temperature.filter(|_| family.is_none());
        if let Some(name) = deployment {
            model.clone_from(name);
        }
        Choice { model, options, family }
    }

    fn exchange(
        &self,
        call: &Call,
        request: &SharedRequest,
        choice: &Choice,
        stream: &mut Stream<'_>,
    ) -> Result<ChatReply> {
        let routes = &self.server.routes;
        let Some(chat_url) = routes.chat_url(&choice.model) else {
            return responses::read_reply(self.post_responses(call, request, choice)?, stream);
        };
        if routes.responses.is_none() || choice.family.is_none() || self.lacks_responses.load(Ordering::Relaxed) {
            return completions::read_reply(self.post_chat(call, chat_url, request, choice)?, stream);
        }
        match self.post_responses(call, request, choice) {
            Err(error) if error.kind == ErrorKind::NotFound => {
                let response = self.post_chat(call, chat_url, request, choice)?;
                self.lacks_responses.store(true, Ordering::Relaxed);
                completions::read_reply(response, stream)
            }
            other => responses::read_reply(other?, stream),
        }
    }

    fn post_chat(&self, call: &Call, url: String, request: &SharedRequest, choice: &Choice) -> Result<Response> {
        let mut dialect: Dialect = self.server.dialect.clone();
        dialect.max_completion_tokens |=
            choice.family.is_some() && self.server.effort_field == EffortField::ReasoningEffort;
        dialect.parameters.entry("model").or_insert(json!(choice.model));
        dialect.parameters.entry("temperature").or_insert(json!(choice.options.temperature));
        if let Some(effort) = &choice.options.thinking_effort {
            // Only Responses has this level.
            let effort = if effort == "max" { "xhigh" } else { effort.as_str() };
            let (field, value) = match self.server.effort_field {
                EffortField::ReasoningEffort => ("reasoning_effort", json!(effort)),
                EffortField::Reasoning => ("reasoning", json!({"effort": effort})),
            };
            dialect.parameters.entry(field).or_insert(value);
        }
        self.post(call, url, &self.chat_writer.body(request, &dialect)?)
    }

    fn post_responses(&self, call: &Call, request: &SharedRequest, choice: &Choice) -> Result<Response> {
        let body = responses::body(request, choice, &self.server.dialect, &self.responses_so_far)?;
        self.post(call, self.server.routes.responses.clone().unwrap_or_default(), &body)
    }

    fn post(&self, call: &Call, url: String, body: &[u8]) -> Result<Response> {
        self.server.endpoint.send(call, call.post(url).body("application/json", body))
    }
}
