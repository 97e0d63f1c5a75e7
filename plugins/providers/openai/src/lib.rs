//! OpenAI, and every server that speaks one of its formats. The servers are rows in `manifest.json`.

mod chat;
mod choice;
mod databricks;
mod effort;
mod responses;
mod routes;
mod settings;
#[cfg(test)]
mod tests;
mod vendors;

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use brant_sdk::completions::{self, BodyWriter};
use brant_sdk::http::Response;
use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::service::Level;
use brant_sdk::transcript::{SharedRequest, Transcript};
use brant_sdk::{Call, Error, ErrorKind, Host, Open, Provider, Result};

use choice::Choice;
use vendors::Server;

brant_sdk::export!(include_str!("../manifest.json"), provider: OpenAi);

struct OpenAi {
    server: Server,
    /// Set once the server has shown that it serves a model of OpenAI's only through Chat Completions.
    lacks_responses: AtomicBool,
    warned_of_effort: Once,
    chat_writer: BodyWriter,
    responses_so_far: Transcript<()>,
}

impl Provider for OpenAi {
    fn open(host: &Host, open: Open) -> Result<Self> {
        Ok(Self {
            server: Server::open(host, &open)?,
            lacks_responses: AtomicBool::new(false),
            warned_of_effort: Once::new(),
            chat_writer: BodyWriter::default(),
            responses_so_far: Transcript::default(),
        })
    }

    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        self.chat_shared(call, request.into(), stream)
    }

    fn chat_shared(&self, call: &Call, request: SharedRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let choice = Choice::new(&self.server, &request);
        let wish = request.options.thinking_effort.as_deref().unwrap_or_default().trim();
        if choice.options.thinking_effort.is_none() && !["", "off", "none"].contains(&wish) {
            let warning = format!("the thinking effort is not sent, as {} is not known to take one", request.model);
            self.warned_of_effort.call_once(|| call.log(Level::Warning, warning));
        }
        self.exchange(call, &request, &choice, stream)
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
    fn exchange(
        &self,
        call: &Call,
        request: &SharedRequest,
        choice: &Choice,
        stream: &mut Stream<'_>,
    ) -> Result<ChatReply> {
        let routes = &self.server.routes;
        let spare = routes.responses_if_told.as_ref().filter(|_| choice.needs_responses);
        let responses_url = routes.responses.as_ref().or(spare);
        let prefers_responses =
            (choice.is_openai_reasoner || choice.needs_responses) && !self.lacks_responses.load(Ordering::Relaxed);
        match (routes.chat_url(&choice.model), responses_url) {
            (Some(chat_url), Some(url)) if prefers_responses => match self.post_responses(call, url, request, choice) {
                Err(error) if error.kind == ErrorKind::NotFound => {
                    let response = self.post_chat(call, &chat_url, request, choice)?;
                    self.lacks_responses.store(true, Ordering::Relaxed);
                    completions::read_reply(response, stream)
                }
                other => responses::read_reply(other?, stream),
            },
            (Some(url), _) => completions::read_reply(self.post_chat(call, &url, request, choice)?, stream),
            (None, Some(url)) => responses::read_reply(self.post_responses(call, url, request, choice)?, stream),
            (None, None) => Err(Error::invalid("the provider has no address for a chat")),
        }
    }

    fn post_chat(&self, call: &Call, url: &str, request: &SharedRequest, choice: &Choice) -> Result<Response> {
        let dialect = chat::dialect(&self.server, request, choice)?;
        let response = self.post(call, url, &self.chat_writer.body(request, &dialect)?);
        response.map_err(|error| chat::blame(error, &dialect, &choice.options))
    }

    fn post_responses(&self, call: &Call, url: &str, request: &SharedRequest, choice: &Choice) -> Result<Response> {
        let body = responses::body(request, choice, &self.server.dialect, &self.responses_so_far)?;
        self.post(call, url, &body).map_err(|error| responses::blame(error, &choice.options))
    }

    fn post(&self, call: &Call, url: &str, body: &[u8]) -> Result<Response> {
        self.server.endpoint.send(call, call.post(url).body("application/json", body))
    }
}
