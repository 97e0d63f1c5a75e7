//! A provider's exchanges with its server, as a file.

use std::collections::BTreeMap;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brant_base::files;
use brant_sdk::provider::{ChatReply, ChatRequest, ModelList};
use brant_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Limit: a recording of `plugin record`, in bytes. Past it: refused.
pub const MAX_BYTES: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// The name of the plugin that served the provider.
    pub plugin: String,
    pub provider: String,
    /// The user's provider file, if the provider came from one.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub config: Value,
    pub calls: Vec<RecordedCall>,
}

/// One call into an instance of its own, so that each can be played alone.
#[derive(Serialize, Deserialize)]
pub struct RecordedCall {
    pub name: String,
    #[serde(flatten)]
    pub asked: Asked,
    pub setup: Setup,
    pub exchanges: Vec<Exchange>,
}

/// The method, and what the provider gave.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "method")]
pub enum Asked {
    #[serde(rename = "provider/chat")]
    Chat { request: Box<ChatRequest>, outcome: Result<ChatReply> },
    #[serde(rename = "provider/models")]
    Models { outcome: Result<ModelList> },
}

/// What the provider read from the host.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub settings: BTreeMap<String, Option<String>>,
    /// These two hold stand-ins.
    pub secrets: BTreeMap<String, Option<String>>,
    pub credentials: BTreeMap<String, String>,
    /// Whether it asked for a token, and got none.
    pub signed_out: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Exchange {
    pub method: String,
    /// Without its query.
    pub address: String,
    /// The request's body, if that is JSON. It is kept for people to read.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub sent: Value,
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    /// As much as the provider read.
    pub body: Body,
    /// Whether the connection then broke.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

/// In a file, text is a list of its lines, and anything else is base64.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(into = "StoredBody", try_from = "StoredBody")]
pub struct Body(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredBody {
    Lines(Vec<String>),
    Base64(String),
}

impl Recording {
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path)?;
        let recording: Self = serde_json::from_str(&text).map_err(|error| {
            let fault = if error.is_eof() { "the recording is cut short" } else { "this is no recording" };
            let place = format!("{}:{}", path.display(), error.line().max(1));
            Error::invalid(format_args!("{place}: {fault} ({error}); restore it, or make one with `plugin record`"))
        })?;
        if recording.calls.is_empty() {
            return Err(Error::invalid(format_args!(
                "{}: it has no calls; make it with `plugin record`",
                path.display()
            )));
        }
        Ok(recording)
    }
}

impl Exchange {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

impl Body {
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok().filter(|text| !text.contains('\0'))
    }
}

impl From<Body> for StoredBody {
    fn from(body: Body) -> Self {
        match body.text() {
            Some(text) => Self::Lines(text.split_inclusive('\n').map(String::from).collect()),
            None => Self::Base64(STANDARD.encode(&body.0)),
        }
    }
}

impl TryFrom<StoredBody> for Body {
    type Error = base64::DecodeError;

    fn try_from(stored: StoredBody) -> Result<Self, Self::Error> {
        match stored {
            StoredBody::Lines(lines) => Ok(Self(lines.concat().into())),
            StoredBody::Base64(text) => STANDARD.decode(text).map(Self),
        }
    }
}

/// An address without its query and its password, where keys may be.
pub fn bare_address(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or_default())
}
