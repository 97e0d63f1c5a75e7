//! The Chat Completions format, which most gateways and local servers speak.
//!
//! A provider for one only says where it is and how to sign in:
//!
//! ```no_run
//! use brant_sdk::provider::{ChatReply, ChatRequest, Stream};
//! use brant_sdk::{Call, Host, Open, Provider, Result, completions};
//!
//! struct Gateway;
//!
//! impl Provider for Gateway {
//!     fn open(_: &Host, _: Open) -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
//!         let key = call.secret("GATEWAY_KEY")?.unwrap_or_default();
//!         let post = call.post("https://gateway.example.com/v1/chat/completions").header("x-key", key);
//!         completions::chat(post, &request, stream)
//!     }
//! }
//! ```

mod dialect;
mod parameters;
mod reasoning;
mod reply;
mod request;

use serde_json::Value;

pub use dialect::{CallIds, Dialect};
pub use parameters::parameters;
pub use reply::read_reply;
pub use request::{BodyWriter, DataUrl, body};

use crate::http::{Request, Response};
use crate::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use crate::{Error, Result};

/// Where servers report a model's context size. What is loaded comes before what the model could take.
const CONTEXT_SIZES: [&str; 8] = [
    "/meta/n_ctx",            // llama.cpp
    "/loaded_context_length", // LM Studio
    "/max_model_len",         // vLLM, SGLang
    "/context_length",        // OpenRouter, Together, Fireworks
    "/context_window",        // Groq, Vercel
    "/max_context_length",    // Mistral, LM Studio
    "/max_input_tokens",      // Anthropic, LiteLLM
    "/context_size",          // Novita
];

/// Sends `request` through `post` and reads the reply. For another [`Dialect`], use [`body`] and [`read_reply`].
pub fn chat(post: Request<'_>, request: &ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
    let body = body(request, &Dialect::default())?;
    read_reply(post.body("application/json", &body).send()?, stream)
}

/// Reads the answer to `GET /models`, with the context sizes that the server reports.
pub fn read_models(response: Response) -> Result<Vec<ModelInfo>> {
    let answer: Value = response.success()?.json()?;
    let list =
        [&answer["data"], &answer["models"], &answer["endpoints"], &answer].into_iter().find_map(Value::as_array);
    let list = list.ok_or_else(|| Error::other("the server's answer holds no list of models"))?;
    Ok(list.iter().filter_map(model_info).collect())
}

/// One entry of a list of models, with its context size under whichever name the server has for it.
pub fn model_info(model: &Value) -> Option<ModelInfo> {
    let name = [&model["id"], &model["name"], model].into_iter().find_map(Value::as_str)?.into();
    let mut sizes = CONTEXT_SIZES.iter().filter_map(|pointer| model.pointer(pointer)?.as_u64());
    Some(ModelInfo { name, context_limit: sizes.find(|&size| size > 0) })
}

/// A string with something in it. Servers send null and "" for "nothing new".
fn words(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
