//! Anthropic, and every server that speaks its Messages format. The servers are rows in `manifest.json`.

use brant_sdk::adapt::{self, Refusals, list, text, url_part};
use brant_sdk::claude::{self, Cache};
use brant_sdk::endpoint::Endpoint;
use brant_sdk::http::{BaseUrl, Request, Response};
use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::{Call, Error, ErrorKind, Host, Open, Provider, Result, completions};
use serde_json::{Map, Value};

brant_sdk::export!(include_str!("../manifest.json"), provider: Anthropic);

struct Anthropic {
    endpoint: Endpoint,
    root: BaseUrl,
    cache: Cache,
    /// The effort when the request names none.
    thinking: Option<String>,
    refusals: Refusals,
}

impl Provider for Anthropic {
    fn open(host: &Host, open: Open) -> Result<Self> {
        let endpoint = Endpoint::open(host, &open, "x-api-key")?;
        Ok(Self {
            root: endpoint.root("v1", &["messages"]),
            cache: Cache::from_settings(host)?,
            thinking: host.setting("CLAUDE_THINKING_TYPE")?,
            refusals: Refusals::default(),
            endpoint,
        })
    }

    fn chat(&self, call: &Call, mut request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        adapt::alternate(&mut request.messages);
        request.options.thinking_effort = request.options.thinking_effort.or_else(|| self.thinking.clone());
        let streams = self.endpoint.definition.supports_streaming != Some(false);
        let more = Map::from_iter([("stream".into(), streams.into())]);
        self.refusals.chat(call, request, |request| {
            let body = claude::body(request, self.cache, &more)?;
            let post = call.post(self.root.join("messages")).body("application/json", &body);
            claude::read_reply(self.send(call, post)?, stream)
        })
    }

    fn models(&self, call: &Call) -> Result<Vec<ModelInfo>> {
        self.endpoint.models(|| {
            adapt::all_pages(|cursor| {
                let after = if cursor.is_empty() { String::new() } else { format!("&after_id={}", url_part(cursor)) };
                let page = self.get(call, &format!("models?limit=1000{after}"))?;
                let next = if page["has_more"] == true { text(&page["last_id"]) } else { "" };
                Ok((list(&page["data"]).iter().filter_map(completions::model_info).collect(), next.into()))
            })
        })
    }

    /// Aliases are not in the list, and many compatible servers have only the list.
    fn model(&self, call: &Call, name: &str) -> Result<ModelInfo> {
        let found = match self.get(call, &format!("models/{}", url_part(name))) {
            Err(error) if error.kind == ErrorKind::NotFound => {
                self.models(call)?.into_iter().find(|model| model.name == name)
            }
            other => completions::model_info(&other?),
        };
        found.ok_or_else(|| Error::not_found(format_args!("there is no model `{name}`")))
    }
}

impl Anthropic {
    fn get(&self, call: &Call, path: &str) -> Result<Value> {
        self.send(call, call.get(self.root.join(path)))?.json()
    }

    fn send(&self, call: &Call, request: Request<'_>) -> Result<Response> {
        self.endpoint.send(call, request.header("anthropic-version", "2023-06-01"))
    }
}

#[cfg(test)]
mod tests {
    use brant_sdk::provider::ListModels;
    use brant_sdk::testing::{HttpReply, TestHost};
    use serde_json::json;

    #[test]
    fn models_are_listed_across_pages() {
        let host = TestHost::new(super::PLUGIN).secret("ANTHROPIC_API_KEY", "key");
        let pages = [
            json!({"data": [{"id": "a", "max_input_tokens": 9}], "has_more": true, "last_id": "a"}),
            json!({"data": [{"id": "b", "max_input_tokens": null}], "has_more": false, "last_id": "b"}),
        ];
        let plugin = pages.into_iter().fold(host, |host, page| host.reply(HttpReply::json(200, page))).open().unwrap();
        assert_eq!(
            json!(plugin.call(&ListModels {}).unwrap().models),
            json!([{"name": "a", "context_limit": 9}, {"name": "b"}])
        );
        assert_eq!(plugin.requests()[1].url, "https://api.anthropic.com/v1/models?limit=1000&after_id=a");
    }
}
