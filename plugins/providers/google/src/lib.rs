//! Google's Gemini API, and Gemini and Claude on Vertex AI.

mod reply;
mod request;
mod schema;
mod token;
mod vertex;

use brant_claude::{self as claude, Cache};
use brant_sdk::adapt::{self, list, text, url_part};
use brant_sdk::endpoint::{Definition, Endpoint};
use brant_sdk::http::{BaseUrl, Response};
use brant_sdk::provider::{ChatReply, ChatRequest, DescribeModel, ModelInfo, Stream};
use brant_sdk::wire::Method;
use brant_sdk::{Call, Error, Host, Open, Provider, Result};
use serde_json::{Map, Value};

use vertex::Vertex;

brant_sdk::export!(include_str!("../manifest.json"), provider: Google);

struct Google {
    server: Server,
}

enum Server {
    Gemini(Box<Endpoint>, BaseUrl),
    Vertex(Vertex),
}

impl Provider for Google {
    fn open(host: &Host, open: Open) -> Result<Self> {
        let server = if open.id == "gcp_vertex_ai" {
            Server::Vertex(Vertex::open(host)?)
        } else {
            let mut definition = Definition::read(&open.config)?;
            // Google's own clients take either name, in this order.
            if host.secret(&definition.api_key_env)?.is_none() && host.secret("GEMINI_API_KEY")?.is_some() {
                definition.api_key_env = "GEMINI_API_KEY".into();
            }
            let endpoint = Endpoint::new(host, &open, definition, "x-goog-api-key")?;
            let root = endpoint.root("v1beta", &["models"]);
            Server::Gemini(endpoint.into(), root)
        };
        Ok(Self { server })
    }

    fn chat(&self, call: &Call, mut request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        if let (Server::Vertex(vertex), Some(_)) = (&self.server, claude::version(&request.model)) {
            return self.ask_claude(call, vertex, request, stream);
        }
        if request.options.thinking_effort.is_none() && request.model.contains("gemini-3") {
            request.options.thinking_effort = call.setting("GEMINI3_THINKING_LEVEL")?;
        }
        request::prepare(&mut request);
        let method = format!("{}:streamGenerateContent?alt=sse", model_path(&request.model));
        reply::read(|continuation| self.post(call, &method, &request::body(&request, continuation)?), stream)
    }

    fn models(&self, call: &Call) -> Result<Vec<ModelInfo>> {
        adapt::all_pages(|cursor| {
            let query = format!("pageSize=100&pageToken={}", url_part(cursor));
            let (response, key) = match &self.server {
                Server::Gemini(endpoint, root) => {
                    (endpoint.send(call, call.get(root.join(&format!("models?{query}")))), "models")
                }
                Server::Vertex(vertex) => {
                    (vertex.get(call, &format!("v1beta1/publishers/google/models?{query}")), "publisherModels")
                }
            };
            let page: Value = response?.json()?;
            Ok((
                list(&page[key]).iter().filter(|model| chats(model)).map(info).collect(),
                text(&page["nextPageToken"]).into(),
            ))
        })
    }

    /// Vertex AI gives no context sizes.
    fn model(&self, call: &Call, name: &str) -> Result<ModelInfo> {
        let Server::Gemini(endpoint, root) = &self.server else { return Err(Error::unsupported(DescribeModel::NAME)) };
        Ok(info(&endpoint.send(call, call.get(root.join(&model_path(name))))?.json()?))
    }
}

impl Google {
    fn post(&self, call: &Call, method: &str, body: &[u8]) -> Result<Response> {
        match &self.server {
            Server::Gemini(endpoint, root) => {
                endpoint.send(call, call.post(root.join(method)).body("application/json", body))
            }
            Server::Vertex(vertex) => vertex.post(call, &format!("publishers/google/{method}"), body),
        }
    }

    fn ask_claude(
        &self,
        call: &Call,
        vertex: &Vertex,
        mut request: ChatRequest,
        stream: &mut Stream<'_>,
    ) -> Result<ChatReply> {
        claude::prepare(&mut request.messages);
        let method = format!("publishers/anthropic/{}:streamRawPredict", model_path(&request.model));
        let more =
            Map::from_iter([("model".into(), Value::Null), ("anthropic_version".into(), "vertex-2023-10-16".into())]);
        let body = claude::body(&request, Cache::from_settings(call)?, false, &more)?;
        let response = vertex.post(call, &method, &body).map_err(|error| claude::blame(error, &request.options))?;
        claude::read_reply(response, stream)
    }
}

fn model_path(name: &str) -> String {
    format!("models/{}", url_part(name.trim_start_matches("models/")).replace("%40", "@"))
}

/// Vertex AI does not say what a model can do, so there the name decides.
fn chats(model: &Value) -> bool {
    match model["supportedGenerationMethods"].as_array() {
        Some(methods) => methods.contains(&"generateContent".into()),
        None => text(&model["name"]).contains("gemini") && !text(&model["name"]).contains("embedding"),
    }
}

fn info(model: &Value) -> ModelInfo {
    let name = text(&model["name"]).rsplit('/').next().unwrap_or_default();
    ModelInfo { name: name.into(), context_limit: model["inputTokenLimit"].as_u64() }
}

#[cfg(test)]
mod tests {
    use brant_sdk::provider::ListModels;
    use brant_sdk::testing::{HttpReply, TestHost};
    use serde_json::json;

    #[test]
    fn models_that_chat_are_listed_across_pages() {
        let host = TestHost::new(super::PLUGIN).secret("GOOGLE_API_KEY", "key");
        let model = |name, method| json!({"name": name, "inputTokenLimit": 9, "supportedGenerationMethods": [method]});
        let pages = [
            json!({"models": [model("models/a", "embedContent")], "nextPageToken": "x="}),
            json!({"models": [model("models/b", "generateContent")]}),
        ];
        let plugin = pages.into_iter().fold(host, |host, page| host.reply(HttpReply::json(200, page))).open().unwrap();
        assert_eq!(json!(plugin.call(&ListModels {}).unwrap().models), json!([{"name": "b", "context_limit": 9}]));
        assert_eq!(
            plugin.requests()[1].url,
            "https://generativelanguage.googleapis.com/v1beta/models?pageSize=100&pageToken=x%3D"
        );
    }
}
