//! Ollama, through its own API: its compatible ones cannot set the context size, and cut what does not fit.

mod model;
mod reply;
mod request;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use brant_sdk::adapt::{self, list};
use brant_sdk::chat::Part;
use brant_sdk::endpoint::{Definition, Endpoint};
use brant_sdk::http::{BaseUrl, Response};
use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::service::Level;
use brant_sdk::{Call, Context, Error, ErrorKind, Host, Open, Provider, Result, completions};
use serde_json::{Value, json};

use model::Model;

brant_sdk::export!(include_str!("../manifest.json"), provider: Ollama);

struct Ollama {
    endpoint: Endpoint,
    root: BaseUrl,
    /// The context size that the settings ask for.
    context: Option<u64>,
    shown: Mutex<HashMap<String, Model>>,
}

impl Provider for Ollama {
    fn open(host: &Host, open: Open) -> Result<Self> {
        let definition = match &open.config {
            Value::Null => json!({"base_url": address(&host.setting("OLLAMA_HOST")?.unwrap_or_default())}),
            config => config.clone(),
        };
        let endpoint = Endpoint::new(host, &open, Definition::read(&definition)?, "authorization")?;
        let root = endpoint.root("", &["v1/chat/completions", "v1", "api/chat", "api"]);
        let context = tokens(host, "INPUT_LIMIT")?.or(tokens(host, "OLLAMA_CONTEXT_LENGTH")?);
        Ok(Self { endpoint, root, context, shown: Mutex::default() })
    }

    fn chat(&self, call: &Call, mut request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        adapt::alternate(&mut request.messages);
        warn_of_documents(call, &request);
        adapt::lift_images(&mut request.messages);
        let body = request::body(&request, &self.show(call, &request.model)?)?;
        reply::read(self.post(call, "api/chat", &body)?, stream)
    }

    fn models(&self, call: &Call) -> Result<Vec<ModelInfo>> {
        self.endpoint.models(|| {
            let tags: Value = self.endpoint.send(call, call.get(self.root.join("api/tags")))?.json()?;
            Ok(list(&tags["models"]).iter().filter_map(completions::model_info).collect())
        })
    }

    fn model(&self, call: &Call, name: &str) -> Result<ModelInfo> {
        Ok(ModelInfo { name: name.into(), context_limit: self.show(call, name)?.context })
    }

    /// A chat needs the same answer of the server, so this costs no request.
    fn size(&self, call: &Call, name: &str) -> Result<Option<u64>> {
        Ok(self.show(call, name)?.parameters)
    }
}

impl Ollama {
    fn show(&self, call: &Call, name: &str) -> Result<Model> {
        let shown = || self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(model) = shown().get(name) {
            return Ok(model.clone());
        }
        let response = self.post(call, "api/show", &serde_json::to_vec(&json!({"model": name}))?);
        let response = response.map_err(|mut error| {
            if error.kind == ErrorKind::NotFound {
                error.message += &format!("; `ollama pull {name}` downloads a model");
            }
            error
        })?;
        let wanted = self.endpoint.definition.model(name).and_then(|model| model.context_limit).or(self.context);
        let model = Model::new(&response.json()?, wanted, self.root.origin == "https://ollama.com");
        shown().insert(name.into(), model.clone());
        Ok(model)
    }

    fn post(&self, call: &Call, path: &str, body: &[u8]) -> Result<Response> {
        self.endpoint.send(call, call.post(self.root.join(path)).body("application/json", body))
    }
}

fn tokens(host: &Host, setting: &str) -> Result<Option<u64>> {
    let parsed = host.setting(setting)?.map(|value| value.trim().parse::<u64>()).transpose();
    Ok(parsed.map_err(|_| Error::invalid("expected a number of tokens")).context(setting)?.filter(|size| *size > 0))
}

/// `OLLAMA_HOST` as Ollama's own programs read it: without a scheme, it is plain HTTP on Ollama's port.
fn address(typed: &str) -> String {
    let typed = typed.trim();
    if typed.contains("://") {
        return typed.into();
    }
    let (authority, path) = typed.split_at(typed.find('/').unwrap_or(typed.len()));
    let (host, port) = authority.rsplit_once(':').filter(|_| !authority.ends_with(']')).unwrap_or((authority, "11434"));
    // The same variable tells the server where to listen.
    let host = if ["", "0.0.0.0"].contains(&host) { "127.0.0.1" } else { host };
    format!("{}://{host}:{port}{path}", if port == "443" { "https" } else { "http" })
}

/// Only of those in the latest message, so that the user is told once.
fn warn_of_documents(call: &Call, request: &ChatRequest) {
    for part in request.messages.last().into_iter().flat_map(|message| &message.parts) {
        if let Part::Document(media) = part {
            let name = media.name.as_deref().unwrap_or("a file");
            call.log(Level::Warning, format!("{name} is left out, as Ollama takes no PDFs; attach its text instead"));
        }
    }
}

#[cfg(test)]
mod tests {
    use brant_sdk::provider::{DescribeModel, ListModels};
    use brant_sdk::testing::{HttpReply, TestHost};
    use serde_json::json;

    #[test]
    fn a_modelfile_sets_the_size_except_in_the_cloud() {
        let info = json!({"general.architecture": "llama", "llama.context_length": 99_000});
        let shown = json!({"parameters": "stop     \"x\"\nnum_ctx     4096", "model_info": info});
        for (id, url, size) in
            [("ollama", "http://localhost:11434", 4096), ("ollama_cloud", "https://ollama.com", 99_000)]
        {
            let host = TestHost::new(super::PLUGIN).id(id).secret("OLLAMA_CLOUD_API_KEY", "key");
            let host = host.reply(HttpReply::json(200, json!({"models": [{"name": "m"}]})));
            let plugin = host.reply(HttpReply::json(200, shown.clone())).open().unwrap();
            assert_eq!(json!(plugin.call(&ListModels {}).unwrap().models), json!([{"name": "m"}]));
            assert_eq!(plugin.call(&DescribeModel { name: "m".into() }).unwrap().context_limit, Some(size));
            assert_eq!(plugin.requests()[1].url, format!("{url}/api/show"));
        }
    }

    #[test]
    fn a_bare_host_is_on_the_usual_port() {
        for (typed, expected) in [
            ("gpu.example.com", "http://gpu.example.com:11434"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            (":8/ollama", "http://127.0.0.1:8/ollama"),
            ("[::1]", "http://[::1]:11434"),
            ("https://gpu.example.com", "https://gpu.example.com"),
        ] {
            assert_eq!(super::address(typed), expected);
        }
    }
}
