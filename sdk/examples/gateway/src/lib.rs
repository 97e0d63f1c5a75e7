//! Acme's gateway speaks Chat Completions. It takes a personal token in a header of its own, and bills a team.
#![forbid(unsafe_code)]

use brant_sdk::endpoint::{Definition, Endpoint};
use brant_sdk::http::BaseUrl;
use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::{Call, Host, Open, Provider, Result, completions};

brant_sdk::export!(include_str!("../manifest.json"), provider: Gateway);

struct Gateway {
    endpoint: Endpoint,
    api: BaseUrl,
}

impl Provider for Gateway {
    fn open(host: &Host, open: Open) -> Result<Self> {
        let mut definition = Definition::default();
        definition.base_url = "${GATEWAY_HOST}".into();
        definition.api_key_env = "GATEWAY_TOKEN".into();
        definition.headers.insert("x-acme-team".into(), "${GATEWAY_TEAM}".into());
        let endpoint = Endpoint::new(host, &open, definition, "x-acme-token")?;
        Ok(Self { api: endpoint.root("v1", &["chat/completions"]), endpoint })
    }

    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let body = completions::body(&request, &completions::Dialect::default())?;
        let post = call.post(self.api.join("chat/completions")).body("application/json", &body);
        completions::read_reply(self.endpoint.send(call, post)?, stream)
    }

    fn models(&self, call: &Call) -> Result<Vec<ModelInfo>> {
        completions::read_models(self.endpoint.send(call, call.get(self.api.join("models")))?)
    }
}
