//! One offer of the plugin under test: how to open it, and which requests are harmless to send.

use std::collections::BTreeMap;

use brant_sdk::extension::{GetContext, GetInstructions, PreviewTool};
use brant_sdk::guard::{Action, Observation};
use brant_sdk::manifest::Manifest;
use brant_sdk::mcp::{CallTool, ListPrompts, ListResources, ListTools};
use brant_sdk::process::Spawn;
use brant_sdk::provider::{ChatRequest, DescribeModel, ListModels};
use brant_sdk::service::AskModel;
use brant_sdk::testing::{HttpReply, Plugin, TestHost, TestInstance};
use brant_sdk::{Context, Error, Result};
use serde_json::json;

use super::probe::Probe;

pub struct Subject<'a> {
    pub plugin: Plugin<'a>,
    pub manifest: &'a Manifest,
    pub values: &'a BTreeMap<String, String>,
    pub kind: &'a str,
    pub id: &'a str,
}

impl Subject<'_> {
    /// A host in which every secret and required setting has a value, and every request gets `reply`.
    pub fn host(&self, reply: HttpReply) -> TestHost {
        let mut host = TestHost::new(self.plugin).interface(&format!("{}/1", self.kind)).id(self.id);
        let providers = self.manifest.providers.iter().filter(|provider| provider.id == self.id);
        for key in providers.flat_map(|provider| &provider.keys).chain(&self.manifest.settings) {
            let is_address = self.manifest.needs.hosts.contains(&format!("${}", key.name))
                || ["HOST", "URL", "ENDPOINT"].iter().any(|end| key.name.ends_with(end));
            // With a key, a provider does not go looking for another way to sign in.
            if (key.required || key.name.ends_with("_API_KEY")) && key.default.is_none() {
                let value = if is_address { "https://example.invalid" } else { "placeholder" };
                host = host.setting(&key.name, value).secret(&key.name, value);
            }
        }
        for (name, value) in self.values {
            host = host.setting(name, value).secret(name, value);
        }
        // Left unanswered they would be "unsupported", and a plugin that passes that on would seem to lack a method.
        let host = host.service(|_: Spawn| Err(Error::other("the check starts no program")));
        let host = host.service(|_: AskModel| Err(Error::other("the check asks no model")));
        host.server(move |_| reply.clone())
    }

    /// Opens it before a server that speaks Chat Completions. To most plugins that is nonsense, which is a test too.
    pub fn open(&self) -> Result<TestInstance> {
        let chunk = json!({"choices": [{"index": 0, "delta": {"content": "Hello"}, "finish_reason": "stop"}]});
        self.open_in(self.host(HttpReply::events([&chunk.to_string(), "[DONE]"])))
    }

    pub fn open_in(&self, host: TestHost) -> Result<TestInstance> {
        host.open().context("`open` failed (if it needs a setting, pass --set NAME=VALUE)")
    }

    /// A command is never run, and of tools only those that say that they change nothing.
    pub fn probes(&self, instance: &TestInstance) -> Result<Vec<Probe>> {
        let action = json!({"extension": "developer", "tool": "shell", "arguments": {"command": "echo \u{1f600}"},
            "preview": {"command": "echo \u{1f600}"}});
        Ok(match self.kind {
            "provider" => vec![
                self.chat().required(),
                Probe::of::<ListModels>(json!({})),
                Probe::of::<DescribeModel>(json!({"name": self.model()})),
            ],
            "extension" => extension_probes(instance)?,
            "guard" => vec![
                Probe::of::<Action>(action).required(),
                Probe::of::<Observation>(json!({"event": "from_a_later_version"})),
            ],
            "middleware" => {
                let offers = self.manifest.middleware.iter().filter(|offer| offer.id == self.id);
                offers.flat_map(|offer| super::middleware::probes(offer, &action)).collect()
            }
            _ => Vec::new(),
        })
    }

    /// A conversation with every kind of part, one from a later version too.
    pub fn chat(&self) -> Probe {
        let pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";
        Probe::of::<ChatRequest>(json!({
            "model": self.model(),
            "system": "Be \"brief\".\n",
            "tools": [{"name": "look", "description": "Looks", "input_schema": {"type": "object", "properties": {}}}],
            "options": {},
            "messages": [
                {"role": "user", "parts": [{"type": "text", "text": "\u{0} \\ \u{1f600}"}, {"type": "hologram"}]},
                {"role": "user", "parts": [{"type": "image", "mime_type": "image/png", "data": pixel}]},
                {"role": "assistant", "parts": [
                    {"type": "text", "text": ""},
                    {"type": "tool_call", "id": "call_1", "name": "look", "arguments": "{}"},
                ]},
                {"role": "user", "parts": [{"type": "tool_output", "id": "call_1", "name": "look", "content": []}]},
            ],
        }))
    }

    fn model(&self) -> &str {
        let provider = self.manifest.providers.iter().find(|provider| provider.id == self.id);
        provider.map(|it| it.default_model.as_str()).filter(|model| !model.is_empty()).unwrap_or("test-model")
    }
}

fn extension_probes(instance: &TestInstance) -> Result<Vec<Probe>> {
    let list = Probe::of::<ListTools>(json!({})).required();
    let listed = list.send(instance)?.ok().and_then(|tools| serde_json::from_value(tools).ok());
    let brant_sdk::mcp::ToolList { tools } = listed.unwrap_or_default();
    let mut probes = vec![
        list,
        Probe::of::<GetInstructions>(json!({})),
        Probe::of::<GetContext>(json!({})),
        Probe::of::<ListResources>(json!({})),
        Probe::of::<ListPrompts>(json!({})),
    ];
    for tool in tools {
        let params = json!({"name": tool.name, "arguments": {}});
        probes.extend(tool.annotations.read_only_hint.then(|| Probe::of::<CallTool>(params.clone()).required()));
        probes.push(Probe::of::<PreviewTool>(params));
    }
    Ok(probes)
}
