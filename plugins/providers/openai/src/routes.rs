//! The addresses of one server's endpoints.

use brant_sdk::adapt::url_part;
use brant_sdk::http::BaseUrl;

pub const CHAT: &str = "chat/completions";
const RESPONSES: &str = "responses";

/// At least one of the two formats has an address. With both, OpenAI's reasoning models use Responses.
#[derive(Default)]
pub struct Routes {
    /// `{model}` stands for the model's name.
    pub chat: Option<String>,
    pub responses: Option<String>,
    /// Where to turn if the server says that a model needs Responses, when that format is not otherwise used.
    pub responses_if_told: Option<String>,
    /// Lists of models, to try in turn.
    pub models: Vec<String>,
}

impl Routes {
    /// The usual layout. An address that ends in an endpoint chooses that format for every model.
    pub fn usual(address: &BaseUrl, version: &str, has_responses: bool) -> Self {
        let root = address.clone().api_root(version, &[CHAT, RESPONSES]);
        let (chat_only, responses_only) = (address.ends_in(CHAT), address.ends_in(RESPONSES));
        Self {
            chat: (!responses_only).then(|| root.join(CHAT)),
            responses: (responses_only || has_responses && !chat_only).then(|| root.join(RESPONSES)),
            responses_if_told: (!chat_only).then(|| root.join(RESPONSES)),
            models: vec![root.join("models")],
        }
    }

    /// For an address whose path the user gave in full, whatever it ends in.
    pub fn exact(address: &BaseUrl) -> Self {
        match address.path.rsplit('/').next().unwrap_or_default().as_bytes() {
            [b'v', b'0'..=b'9', ..] => Self::usual(address, "", true),
            _ if address.ends_in(CHAT) || address.ends_in(RESPONSES) => Self::usual(address, "", true),
            _ => Self { chat: Some(address.join("")), ..Self::default() },
        }
    }

    pub fn chat_url(&self, model: &str) -> Option<String> {
        Some(self.chat.as_ref()?.replace("{model}", &url_part(model)))
    }
}
