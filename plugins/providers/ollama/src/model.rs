//! What `/api/show` says of a model.

use brant_sdk::adapt::{list, text};
use serde_json::Value;

/// The server allocates the whole context at once, and a model's full size often outgrows the machine's memory.
const DEFAULT_CONTEXT: u64 = 32_768;

#[derive(Clone)]
pub struct Model {
    /// The context size to ask for, in tokens.
    pub context: Option<u64>,
    /// It runs in Ollama's cloud, always at its full size.
    pub is_remote: bool,
    pub thinks_in_levels: bool,
    pub parameters: Option<u64>,
    capabilities: Vec<Value>,
}

impl Model {
    /// The context size is the one `wanted`, else the Modelfile's, else a moderate one; never more than the model has.
    pub fn new(shown: &Value, wanted: Option<u64>, in_cloud: bool) -> Self {
        let info = &shown["model_info"];
        let full = info[format!("{}.context_length", text(&info["general.architecture"]))].as_u64();
        let in_modelfile = text(&shown["parameters"]).lines().find_map(|line| {
            // Large numbers are printed as `1.048576e+06`.
            line.strip_prefix("num_ctx ")?.trim().parse::<f64>().ok().map(|tokens| tokens as u64)
        });
        let local = wanted.or(in_modelfile).unwrap_or(DEFAULT_CONTEXT).min(full.unwrap_or(u64::MAX));
        let is_remote = in_cloud || !text(&shown["remote_host"]).is_empty();
        Self {
            context: if is_remote { full } else { Some(local) },
            is_remote,
            thinks_in_levels: ["gptoss", "gpt-oss"].contains(&text(&shown["details"]["family"])),
            parameters: info["general.parameter_count"].as_u64().filter(|count| *count > 0),
            capabilities: list(&shown["capabilities"]).into(),
        }
    }

    /// A server that lists no capabilities is left to refuse for itself.
    pub fn can(&self, capability: &str) -> bool {
        self.capabilities.is_empty() || self.capabilities.contains(&capability.into())
    }
}
