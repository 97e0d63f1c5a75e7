//! Anthropic, and every server that speaks its Messages format. The servers are rows in `manifest.json`.

use brant_claude::{self as claude, Cache};
use brant_sdk::adapt::{self, list, text, url_part};
use brant_sdk::endpoint::{Definition, Endpoint};
use brant_sdk::http::{BaseUrl, Request, Response};
use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::{Call, Error, ErrorKind, Host, Open, Provider, Result, completions};
use serde_json::{Map, Value};

brant_sdk::export!(include_str!("../manifest.json"), provider: Anthropic);

const ANTHROPIC: &str = "https://api.anthropic.com";

struct Anthropic {
    endpoint: Endpoint,
    root: BaseUrl,
    cache: Cache,
    /// The effort when the request names none.
    thinking: Option<String>,
    /// Whether to ask for calls' arguments as they are written, which other makers' servers do not know.
    streams_input: bool,
}

impl Provider for Anthropic {
    fn open(host: &Host, open: Open) -> Result<Self> {
        let mut definition = Definition::read(&open.config)?;
        // A user's file, which names its engine, may reuse our id.
        if open.id == "anthropic" && definition.engine.is_empty() && prefers_base_url(host)? {
            definition.base_url = "${ANTHROPIC_BASE_URL}".into();
        }
        if open.id == "snowflake" && definition.engine.is_empty() && names_snowflake_account(host)? {
            definition.base_url = "https://${SNOWFLAKE_HOST}.snowflakecomputing.com/api/v2/cortex/v1".into();
        }
        let endpoint = Endpoint::new(host, &open, definition, "x-api-key")?;
        Ok(Self {
            root: endpoint.root("v1", &["messages"]),
            cache: Cache::from_settings(host)?,
            thinking: host.setting("CLAUDE_THINKING_TYPE")?,
            streams_input: open.config["eager_input_streaming"] == true,
            endpoint,
        })
    }

    fn chat(&self, call: &Call, mut request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        claude::prepare(&mut request.messages);
        request.options.thinking_effort = request.options.thinking_effort.or_else(|| self.thinking.clone());
        let streams = self.endpoint.definition.supports_streaming != Some(false);
        let more = Map::from_iter([("stream".into(), streams.into())]);
        let body = claude::body(&request, self.cache, self.streams_input, &more)?;
        let post = call.post(self.root.join("messages")).body("application/json", &body);
        claude::read_reply(self.send(call, post).map_err(|error| claude::blame(error, &request.options))?, stream)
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

/// Anthropic's own clients take `ANTHROPIC_BASE_URL`, and the key that is exported with it belongs to that server.
fn prefers_base_url(host: &Host) -> Result<bool> {
    let has_host = host.setting("ANTHROPIC_HOST")?.is_some_and(|address| address.trim_end_matches('/') != ANTHROPIC);
    Ok(!has_host && host.setting("ANTHROPIC_BASE_URL")?.is_some())
}

/// Snowflake shows an account as `ORG-ACCOUNT`, which would be taken for a machine on the local network.
fn names_snowflake_account(host: &Host) -> Result<bool> {
    Ok(host.setting("SNOWFLAKE_HOST")?.is_some_and(|address| !address.contains(['.', ':', '/'])))
}

#[cfg(test)]
mod tests {
    use brant_sdk::provider::ListModels;
    use brant_sdk::testing::{HttpReply, TestHost};
    use serde_json::json;

    #[test]
    fn a_base_url_counts_unless_a_host_is_chosen() {
        for (address, expected) in [(super::ANTHROPIC, "https://gateway.test"), ("own.test", "https://own.test")] {
            let host = TestHost::new(super::PLUGIN).secret("ANTHROPIC_AUTH_TOKEN", "token");
            let host = host.setting("ANTHROPIC_BASE_URL", "https://gateway.test").setting("ANTHROPIC_HOST", address);
            let plugin = host.reply(HttpReply::json(200, json!({"data": []}))).open().unwrap();
            plugin.call(&ListModels {}).unwrap();
            assert_eq!(plugin.requests()[0].url, format!("{expected}/v1/models?limit=1000"));
        }
    }

    #[test]
    fn snowflake_takes_an_account_or_an_address_and_a_bearer_token() {
        for address in ["org-acct", "org-acct.snowflakecomputing.com", "https://org-acct.snowflakecomputing.com/"] {
            let host = TestHost::new(super::PLUGIN).id("snowflake").setting("SNOWFLAKE_HOST", address);
            let answer =
                json!({"type": "message", "content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"});
            let plugin = host.secret("SNOWFLAKE_TOKEN", "pat").reply(HttpReply::json(200, answer)).open().unwrap();
            plugin.chat("Hello").unwrap();
            let request = &plugin.requests()[0];
            assert_eq!(request.url, "https://org-acct.snowflakecomputing.com/api/v2/cortex/v1/messages");
            assert_eq!([request.header("authorization"), request.header("x-api-key")], [Some("Bearer pat"), None]);
        }
    }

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
