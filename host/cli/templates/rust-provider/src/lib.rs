//! A provider for a gateway that speaks Chat Completions and takes a key or a sign-in.
//!
//! The host lends its HTTP client, and does the retrying, the time-outs and the compaction. It also signs the user in,
//! as `oauth` in the manifest describes, and keeps and renews the tokens.
#![forbid(unsafe_code)]

use brant_sdk::http::BaseUrl;
use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::{Call, Error, Host, Open, Provider, Result, completions};

brant_sdk::export!(include_str!("../manifest.json"), provider: Gateway);

/// One session's instance.
struct Gateway {
    api: BaseUrl,
}

impl Gateway {
    /// Calls `send` with the user's key or, if there is none, with the token of their sign-in.
    fn authorized<T>(call: &Call, mut send: impl FnMut(&str) -> Result<T>) -> Result<T> {
        match call.secret("{{NAME}}_API_KEY")? {
            Some(key) => send(&key),
            None => call.with_token(send),
        }
    }
}

impl Provider for Gateway {
    fn open(host: &Host, _open: Open) -> Result<Self> {
        let address = host.setting("{{NAME}}_HOST")?;
        let address = address.ok_or_else(|| Error::invalid("set {{NAME}}_HOST"))?;
        Ok(Self { api: BaseUrl::parse(&address)?.api_root("v1", &["chat/completions"]) })
    }

    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let url = self.api.join("chat/completions");
        Self::authorized(call, |token| completions::chat(call.post(&url).bearer(token), &request, stream))
    }

    fn models(&self, call: &Call) -> Result<Vec<ModelInfo>> {
        let url = self.api.join("models");
        Self::authorized(call, |token| completions::read_models(call.get(&url).bearer(token).send()?))
    }
}

#[cfg(test)]
mod tests {
    use brant_sdk::ErrorKind;
    use brant_sdk::chat::Part;
    use brant_sdk::testing::{HttpReply, TestHost};
    use serde_json::json;

    use super::*;

    fn host(reply: HttpReply) -> TestHost {
        TestHost::new(PLUGIN).setting("{{NAME}}_HOST", "https://gateway.example").reply(reply)
    }

    #[test]
    fn signs_in_and_reads_the_answer() -> Result<()> {
        let chunk = json!({"choices": [{"delta": {"content": "Hello"}, "finish_reason": "stop"}]});
        let gateway = host(HttpReply::events([&chunk.to_string(), "[DONE]"])).open()?;
        assert_eq!(gateway.chat("Hi")?.parts, [Part::text("Hello")]);

        let request = &gateway.requests()[0];
        assert_eq!(request.url, "https://gateway.example/v1/chat/completions");
        assert_eq!(request.header("authorization"), Some("Bearer test-token"));
        Ok(())
    }

    #[test]
    fn a_refused_key_is_an_auth_error() -> Result<()> {
        let refusal = HttpReply::json(401, json!({"error": {"message": "wrong key"}}));
        let gateway = host(refusal).secret("{{NAME}}_API_KEY", "test-key").open()?;
        assert_eq!(gateway.chat("Hi").unwrap_err().kind, ErrorKind::Auth);
        Ok(())
    }
}
