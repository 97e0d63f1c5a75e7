//! A provider for a gateway that speaks Chat Completions and has its own way to sign in.
//!
//! The host lends its HTTP client, and does the retrying, the time-outs and the compaction.
#![forbid(unsafe_code)]

use brant_sdk::http::{BaseUrl, Request};
use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::{Call, Error, ErrorKind, Host, Open, Provider, Result, completions};

brant_sdk::export!(include_str!("../manifest.json"), provider: Gateway);

/// One session's instance.
struct Gateway {
    api: BaseUrl,
}

impl Gateway {
    /// Starts a request that is signed in. This is the place for your own scheme: other headers, a token exchange.
    fn request<'a>(&self, call: &Call, method: &str, path: &str) -> Result<Request<'a>> {
        let key = call.secret("{{NAME}}_API_KEY")?;
        let key = key.ok_or_else(|| Error::new(ErrorKind::Auth, "set {{NAME}}_API_KEY"))?;
        Ok(call.http(method, self.api.join(path)).bearer(&key))
    }
}

impl Provider for Gateway {
    fn open(host: &Host, _open: Open) -> Result<Self> {
        let address = host.setting("{{NAME}}_HOST")?;
        let address = address.ok_or_else(|| Error::invalid("set {{NAME}}_HOST"))?;
        Ok(Self { api: BaseUrl::parse(&address)?.api_root("v1", &["chat/completions"]) })
    }

    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        completions::chat(self.request(call, "POST", "chat/completions")?, &request, stream)
    }

    fn models(&self, call: &Call) -> Result<Vec<ModelInfo>> {
        completions::read_models(self.request(call, "GET", "models")?.send()?)
    }
}

#[cfg(test)]
mod tests {
    use brant_sdk::chat::Part;
    use brant_sdk::testing::{HttpReply, TestHost, TestInstance};
    use serde_json::json;

    use super::*;

    fn gateway(reply: HttpReply) -> Result<TestInstance> {
        let host = TestHost::new(PLUGIN).setting("{{NAME}}_HOST", "https://gateway.example");
        host.secret("{{NAME}}_API_KEY", "test-key").reply(reply).open()
    }

    #[test]
    fn signs_in_and_reads_the_answer() -> Result<()> {
        let chunk = json!({"choices": [{"delta": {"content": "Hello"}, "finish_reason": "stop"}]});
        let gateway = gateway(HttpReply::events([&chunk.to_string(), "[DONE]"]))?;
        assert_eq!(gateway.chat("Hi")?.parts, [Part::text("Hello")]);

        let request = &gateway.requests()[0];
        assert_eq!(request.url, "https://gateway.example/v1/chat/completions");
        assert_eq!(request.header("authorization"), Some("Bearer test-key"));
        Ok(())
    }

    #[test]
    fn a_refused_key_is_an_auth_error() -> Result<()> {
        let gateway = gateway(HttpReply::json(401, json!({"error": {"message": "wrong key"}})))?;
        assert_eq!(gateway.chat("Hi").unwrap_err().kind, ErrorKind::Auth);
        Ok(())
    }
}
