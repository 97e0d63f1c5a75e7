//! A conversation, in terms that belong to no vendor.

mod edit;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::mcp::Content;
use crate::wire::is_default;

/// Who speaks. Tool results come from the user's side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The user, or the host on their behalf.
    #[default]
    User,
    /// The model.
    Assistant,
}

/// One piece of a message.
///
/// `opaque` belongs to the provider: a signature, encrypted reasoning, an item id. The host stores it and hands it
/// back untouched to the provider and model that made it. Any other model gets neither it nor the reasoning.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Plain text.
    Text(Text),
    /// The model's thinking.
    Reasoning(Text),
    /// A picture.
    Image(Media),
    /// A file such as a PDF.
    Document(Media),
    /// The model asks for a tool.
    ToolCall(ToolCall),
    /// What a tool gave back.
    ToolOutput(ToolOutput),
    /// A kind from a later version. Skip it.
    #[serde(other)]
    Unknown,
}

/// By hand, as every part of the history is read on every turn, and the derive first copies each into a tree.
/// That is needed only when `type` does not come first.
impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;

        impl<'de> Visitor<'de> for Fields {
            type Value = Part;

            fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str("a part of a message")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Part, A::Error> {
                let first: String = map.next_key()?.ok_or_else(|| de::Error::missing_field("type"))?;
                if first == "type" {
                    return Part::of_kind(&map.next_value::<String>()?, MapAccessDeserializer::new(map));
                }
                let value = map.next_value()?;
                let mut fields = Map::deserialize(MapAccessDeserializer::new(map))?;
                fields.insert(first, value);
                let kind =
                    fields.get("type").and_then(Value::as_str).ok_or_else(|| de::Error::missing_field("type"))?;
                Part::of_kind(kind, &fields).map_err(de::Error::custom)
            }
        }

        deserializer.deserialize_map(Fields)
    }
}

impl Part {
    fn of_kind<'de, D: Deserializer<'de>>(kind: &str, fields: D) -> Result<Self, D::Error> {
        match kind {
            "text" => Text::deserialize(fields).map(Self::Text),
            "reasoning" => Text::deserialize(fields).map(Self::Reasoning),
            "image" => Media::deserialize(fields).map(Self::Image),
            "document" => Media::deserialize(fields).map(Self::Document),
            "tool_call" => ToolCall::deserialize(fields).map(Self::ToolCall),
            "tool_output" => ToolOutput::deserialize(fields).map(Self::ToolOutput),
            _ => de::IgnoredAny::deserialize(fields).map(|_| Self::Unknown),
        }
    }

    /// Plain text with no opaque value.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(Text { text: text.into(), opaque: None })
    }
}

messages! {
    /// One turn of the conversation.
    pub struct Message {
        /// Who speaks.
        pub role: Role,
        /// What they say, in order.
        pub parts: Vec<Part>,
    }

    /// Text or reasoning.
    pub struct Text {
        /// The words; empty for reasoning that the vendor hides.
        pub text: String,
        /// The provider's own value.
        #[serde(skip_serializing_if = "is_default")]
        pub opaque: Option<Value>,
    }

    /// A picture or a file.
    pub struct Media {
        /// The bytes, in standard base64.
        pub data: String,
        /// Such as `image/png`.
        pub mime_type: String,
        /// The file's name.
        #[serde(skip_serializing_if = "is_default")]
        pub name: Option<String>,
    }

    /// A request for a tool.
    pub struct ToolCall {
        /// Pairs the call with its output. The host makes one up if it is empty or already taken.
        pub id: String,
        /// The tool's name as the model saw it.
        pub name: String,
        /// JSON text, as the model wrote it. In a request it is always a valid object.
        pub arguments: String,
        /// The provider's own value.
        #[serde(skip_serializing_if = "is_default")]
        pub opaque: Option<Value>,
    }

    /// The answer to a [`ToolCall`]. In a request, the outputs for one reply follow it at once, one message each.
    pub struct ToolOutput {
        /// The call's id.
        pub id: String,
        /// The call's tool name.
        pub name: String,
        /// What the tool gave. In a request there is only text and images.
        pub content: Vec<Content>,
        /// Whether the call failed.
        #[serde(skip_serializing_if = "is_default")]
        pub is_error: bool,
        /// The tool's structured result, for front ends. Never set in a request.
        #[serde(skip_serializing_if = "is_default")]
        pub structured: Option<Value>,
    }

    /// Tokens used by one request.
    #[derive(Copy)]
    pub struct Usage {
        /// The whole prompt, cached tokens included.
        pub input_tokens: u64,
        /// The whole reply, reasoning included.
        pub output_tokens: u64,
        /// The part of the prompt that was read from a cache.
        pub cache_read_tokens: u64,
        /// The part of the prompt that was written to a cache.
        pub cache_write_tokens: u64,
        /// The price in US dollars, if known.
        #[serde(skip_serializing_if = "is_default")]
        pub cost_usd: Option<f64>,
    }
}

impl Message {
    /// A user's message of plain text.
    pub fn user(text: impl Into<String>) -> Self {
        Self { role: Role::User, parts: vec![Part::text(text)] }
    }

    /// The model's message of plain text.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self { role: Role::Assistant, parts: vec![Part::text(text)] }
    }

    /// The text parts, one after another on their own lines.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The tool calls.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| match part {
            Part::ToolCall(call) => Some(call),
            _ => None,
        })
    }

    /// The tool outputs.
    pub fn tool_outputs(&self) -> impl Iterator<Item = &ToolOutput> {
        self.parts.iter().filter_map(|part| match part {
            Part::ToolOutput(output) => Some(output),
            _ => None,
        })
    }
}

impl ToolCall {
    /// Whether the arguments are a JSON object. Servers refuse a history that holds others, even their own model's.
    pub fn has_object_arguments(&self) -> bool {
        serde_json::from_str::<&serde_json::value::RawValue>(&self.arguments)
            .is_ok_and(|json| json.get().starts_with('{'))
    }
}

impl ToolOutput {
    /// The text blocks, one after another on their own lines.
    pub fn text(&self) -> String {
        Content::join_text(&self.content)
    }
}

impl Usage {
    /// Input and output together: how full the context window is after the reply.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.cost_usd = self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b);
    }
}

#[test]
fn a_part_is_read_whatever_the_order_of_its_fields() {
    let read = |json| serde_json::from_str::<Part>(json).ok();
    assert_eq!(read(r#"{"type":"text","text":"a","later":1}"#), Some(Part::text("a")));
    assert_eq!(read(r#"{"text":"a","later":1,"type":"text"}"#), Some(Part::text("a")));
    assert_eq!(read(r#"{"type":"later","text":{}}"#), Some(Part::Unknown));
    assert_eq!(read(r#"{"text":{},"type":"later"}"#), Some(Part::Unknown));
    assert_eq!(read(r#"{"text":"a"}"#), None);
}
