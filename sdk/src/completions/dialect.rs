//! How one server differs from the next.

use std::borrow::Cow;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::{Result, adapt};

/// The ways in which a server departs from the usual format. The default suits most.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Dialect {
    /// It cannot stream.
    pub no_stream: bool,
    /// It refuses `stream_options`, so usage is not asked for in the stream.
    pub no_stream_options: bool,
    /// It wants the limit on output as `max_completion_tokens` rather than `max_tokens`.
    pub max_completion_tokens: bool,
    /// It refuses a user's message straight after a tool's, as Mistral does, so a short reply is put between them.
    pub reply_after_tools: bool,
    /// It wants `reasoning_content` beside every call, another model's too.
    pub reasoning_with_calls: bool,
    /// The ids that it takes for calls: `"nine_characters"`, `{"up_to": 40}`, or by default `"any"`. Others are
    /// rewritten.
    pub call_ids: CallIds,
    /// Put as `cache_control` on the system prompt and on the last message. Claude caches nothing without it.
    #[serde(skip)]
    pub cache_control: Option<Value>,
    /// More fields for the body, such as `{"top_p": 0.9}`. They replace the usual ones of the same name, and `null`
    /// leaves one out.
    pub parameters: Map<String, Value>,
}

/// A server's rule for the ids of calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallIds {
    /// Any text. Some gateways keep a signature in a very long one.
    #[default]
    Any,
    /// At most so many bytes.
    UpTo(usize),
    /// Nine letters or digits.
    NineCharacters,
}

impl CallIds {
    /// `id` if it keeps the rule, and else a stand-in that is the same each time.
    pub fn fit(self, id: &str) -> Cow<'_, str> {
        match self {
            Self::Any => id.into(),
            Self::UpTo(most) if id.len() <= most => id.into(),
            _ => adapt::short_id(id).into(),
        }
    }
}

impl Dialect {
    /// A JSON body: the `fields` of an object, changed by `parameters` and less the nulls, then `history` as `name`.
    pub fn body(&self, fields: Value, name: &str, history: &impl Serialize) -> Result<Vec<u8>> {
        let mut fields = if let Value::Object(fields) = fields { fields } else { Map::new() };
        fields.extend(self.parameters.clone());
        let mut body = Vec::new();
        let fields = fields.iter().filter(|(key, value)| !value.is_null() && *key != name);
        let mut serializer = serde_json::Serializer::new(&mut body);
        let mut object = serializer.serialize_map(None)?;
        for (key, value) in fields {
            object.serialize_entry(key, value)?;
        }
        object.serialize_entry(name, history)?;
        object.end()?;
        Ok(body)
    }
}
