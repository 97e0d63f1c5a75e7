//! OpenAI, and every server that speaks one of its formats.

use brant_sdk::http::{BaseUrl, Request};
use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::{Call, Host, Open, Provider, Result, completions};

brant_sdk::export!(include_str!("../manifest.json"), provider: OpenAi);

struct OpenAi {
    root: BaseUrl,
}

impl OpenAi {
    fn request<'a>(&self, call: &Call, method: &str, path: &str) -> Result<Request<'a>> {
        let request = call.http(method, self.root.join(path));
        Ok(call.secret("OPENAI_API_KEY")?.into_iter().fold(request, |request, key| request.bearer(&key)))
    }
}

impl Provider for OpenAi {
    fn open(host: &Host, _: Open) -> Result<Self> {
        let address = BaseUrl::parse(&host.setting("OPENAI_HOST")?.unwrap_or_default())?;
        Ok(Self { root: address.api_root("v1", &["chat/completions"]) })
    }

    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        completions::chat(self.request(call, "POST", "chat/completions")?, &request, stream)
    }

    fn models(&self, call: &Call) -> Result<Vec<ModelInfo>> {
        completions::read_models(self.request(call, "GET", "models")?.send()?)
    }
}
