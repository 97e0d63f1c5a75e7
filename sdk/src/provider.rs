//! `provider/1`: a way to talk to models.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chat::{Message, Part, Usage};
use crate::sign_in::Flow;
use crate::transcript::SharedRequest;
use crate::wire::{Empty, Method, is_default};
use crate::{Call, Error, Host, Open, Result};

/// The interface's name in a manifest.
pub const INTERFACE: &str = "provider/1";

/// Talks to models. Retrying, time-outs and compaction are the host's job: return the right kind of [`Error`].
pub trait Provider: Sized + Send + Sync + 'static {
    /// Makes the instance for one session. Keep it quick, and off the network.
    fn open(host: &Host, open: Open) -> Result<Self>;

    /// Asks the model for its next message, passing on the pieces as they come.
    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply>;

    /// What the host's request comes to first. By default it gives [`chat`](Self::chat) a copy, which takes time with
    /// the length of the conversation. With a [`Transcript`](crate::transcript::Transcript), a provider needs none.
    fn chat_shared(&self, call: &Call, request: SharedRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        self.chat(call, request.into_owned(), stream)
    }

    /// The models on offer.
    fn models(&self, _call: &Call) -> Result<Vec<ModelInfo>> {
        Err(Error::unsupported(ListModels::NAME))
    }

    /// What is known of one model. By default, its entry in [`models`](Self::models).
    fn model(&self, call: &Call, name: &str) -> Result<ModelInfo> {
        let found = self.models(call)?.into_iter().find(|model| model.name == name);
        found.ok_or_else(|| Error::not_found(format_args!("there is no model `{name}`")))
    }

    /// How many parameters a model has. The start of each session waits for this, so answer only if that is quick.
    fn size(&self, _call: &Call, _name: &str) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Signs the user in by a scheme of the provider's own, if the manifest says `signs_in`. OAuth needs no code here:
    /// see [`sign_in`](crate::sign_in).
    fn login(&self, _call: &Call, _request: Login) -> Result<()> {
        Err(Error::unsupported(Login::NAME))
    }

    /// Tells the server that the sign-in is over. The host then removes the provider's credentials, whatever came of it.
    fn logout(&self, _call: &Call) -> Result<()> {
        Ok(())
    }
}

/// Where a provider reports a reply in the making.
pub struct Stream<'a>(pub(crate) &'a mut dyn FnMut(ChatEvent) -> Result<()>);

impl Stream<'_> {
    /// Reports an event. It fails once the call is cancelled.
    pub fn send(&mut self, event: ChatEvent) -> Result<()> {
        (self.0)(event)
    }
}

/// A sign of life from the model. Each one restarts the host's silence timer, so send none for a mere keep-alive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChatEvent {
    /// More of the answer.
    Text {
        /// The new characters.
        text: String,
    },
    /// More thinking.
    Reasoning {
        /// The new characters.
        text: String,
    },
    /// Progress with nothing to show, such as more of a tool call's arguments. Kinds from later versions count as this.
    #[serde(other)]
    Working,
}

/// Why the model stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// It reached the limit on output, or filled the context window.
    Length,
    /// It refused, or a content filter stopped it.
    Refusal,
    /// It finished its answer or its tool calls.
    #[default]
    #[serde(other)]
    Stop,
}

messages! {
    /// Asks for the model's next message. Its [events](ChatEvent) are `text`, `reasoning` and `working`, and the result
    /// repeats the whole message. Every provider must answer it.
    pub struct ChatRequest {
        /// The model's name.
        pub model: String,
        /// The system prompt.
        pub system: String,
        /// The tools that it may call.
        pub tools: Vec<ToolSpec>,
        /// How it should answer.
        pub options: ChatOptions,
        /// The conversation. Several messages in a row may have the same role.
        pub messages: Vec<Message>,
    }

    /// A tool as the model sees it.
    pub struct ToolSpec {
        /// At most 64 of `a-z`, `A-Z`, `0-9`, `_` and `-`.
        pub name: String,
        /// What it does.
        pub description: String,
        /// A JSON Schema of its arguments.
        pub input_schema: Value,
    }

    /// The user's wishes for a reply. What is unset is the vendor's choice.
    pub struct ChatOptions {
        /// The sampling temperature.
        #[serde(skip_serializing_if = "is_default")]
        pub temperature: Option<f64>,
        /// The most tokens to write.
        #[serde(skip_serializing_if = "is_default")]
        pub max_tokens: Option<u64>,
        /// `off`, `low`, `medium`, `high` or `max`.
        #[serde(skip_serializing_if = "is_default")]
        pub thinking_effort: Option<String>,
        /// The context size that the user set, for servers that allocate it per request.
        #[serde(skip_serializing_if = "is_default")]
        pub context_limit: Option<u64>,
        /// A limit on output for a provider that would send none. It is set once the server's own has proved low.
        #[serde(skip_serializing_if = "is_default")]
        pub default_max_tokens: Option<u64>,
        /// What to do without: each [`Error::refused_feature`] that the provider has reported for this model.
        #[serde(skip_serializing_if = "is_default")]
        pub refused_features: Vec<String>,
        /// What the host knows of the model.
        #[serde(skip_serializing_if = "is_default")]
        pub facts: ModelFacts,
    }

    /// Facts from the host's catalogue. What is unset is not known.
    pub struct ModelFacts {
        /// The size of the context window in tokens.
        #[serde(skip_serializing_if = "is_default")]
        pub context_limit: Option<u64>,
        /// The most tokens that one reply can have.
        #[serde(skip_serializing_if = "is_default")]
        pub output_limit: Option<u64>,
        /// Whether it reasons.
        #[serde(skip_serializing_if = "is_default")]
        pub reasoning: Option<bool>,
        /// Whether it decides by itself how long to think, and so takes an effort in place of a budget.
        #[serde(skip_serializing_if = "is_default")]
        pub adaptive_thinking: Option<bool>,
        /// Whether it takes a temperature.
        #[serde(skip_serializing_if = "is_default")]
        pub temperature: Option<bool>,
        /// False if it is served only through Responses.
        #[serde(skip_serializing_if = "is_default")]
        pub chat_completions: Option<bool>,
        /// Whether it takes each level of effort, such as `xhigh`.
        #[serde(skip_serializing_if = "is_default")]
        pub efforts: BTreeMap<String, bool>,
    }

    /// The model's whole message. A stream that ended early is an error, never a reply.
    pub struct ChatReply {
        /// Its parts, in the order received.
        pub parts: Vec<Part>,
        /// Why it stopped.
        pub finish: Finish,
        /// What it used, if the server said.
        pub usage: Option<Usage>,
    }

    /// Asks for the models on offer.
    pub struct ListModels {}

    /// The models on offer.
    pub struct ModelList {
        /// In the server's order.
        pub models: Vec<ModelInfo>,
    }

    /// Asks what is known of one model, such as its context size.
    pub struct DescribeModel {
        /// The model's name.
        pub name: String,
    }

    /// Asks how many parameters a model has. Each session's start waits for the answer.
    pub struct GetModelSize {
        /// The model's name.
        pub name: String,
    }

    /// How large a model is.
    pub struct ModelSize {
        /// The number of its parameters, if known.
        pub parameters: Option<u64>,
    }

    /// Asks a provider with `signs_in` to sign the user in.
    pub struct Login {
        /// The way that the user has asked for, if any.
        #[serde(skip_serializing_if = "is_default")]
        pub flow: Option<Flow>,
    }

    /// Asks a provider with `signs_in` to end the user's sign-in.
    pub struct Logout {}

    /// One model.
    pub struct ModelInfo {
        /// What `--model` takes.
        pub name: String,
        /// The size of its context window in tokens, as the server reports it.
        #[serde(skip_serializing_if = "is_default")]
        pub context_limit: Option<u64>,
    }
}

impl ChatOptions {
    /// Whether the server has refused this feature.
    pub fn is_refused(&self, feature: &str) -> bool {
        self.refused_features.iter().any(|refused| refused == feature)
    }
}

impl ModelFacts {
    /// The limit on output to ask for, up to `most`. Servers take it out of the window, so it leaves half of that.
    pub fn output_limit_up_to(&self, most: u64) -> Option<u64> {
        let half_window = self.context_limit.map_or(u64::MAX, |tokens| tokens / 2);
        Some(self.output_limit?.min(half_window).min(most))
    }
}

methods! {
    "provider/chat": ChatRequest => ChatReply;
    "provider/models": ListModels => ModelList;
    "provider/model": DescribeModel => ModelInfo;
    "provider/size": GetModelSize => ModelSize;
    "provider/login": Login => Empty;
    "provider/logout": Logout => Empty;
}
