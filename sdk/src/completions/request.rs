//! Writing a request. The history is serialised straight from borrowed text.

use std::borrow::Cow;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::reasoning::Replay;
use crate::chat::{self, Part, Role, ToolOutput};
use crate::provider::ChatRequest;
use crate::transcript::{SharedRequest, Transcript};
use crate::{Content, Result};

/// The ways in which a server departs from the usual format. The default suits most.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Dialect {
    /// It cannot stream.
    pub no_stream: bool,
    /// It refuses `stream_options`.
    pub no_stream_options: bool,
    /// It wants `max_completion_tokens` rather than `max_tokens`.
    pub max_completion_tokens: bool,
    /// It refuses a user's message straight after a tool's, so a short reply is put between them.
    pub reply_after_tools: bool,
    /// More fields for the body. They replace ours of the same name, and null leaves one out.
    pub parameters: Map<String, Value>,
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

/// Serialises as a `data:` URL, without a copy of the data.
#[derive(Clone, Copy, Debug)]
pub struct DataUrl<'a> {
    /// Such as `image/png`.
    pub mime_type: &'a str,
    /// The bytes, in standard base64.
    pub data: &'a str,
}

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("data:{};base64,{}", self.mime_type, self.data))
    }
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: UserContent<'a>,
    },
    Assistant {
        content: Option<Cow<'a, str>>,
        #[serde(flatten)]
        reasoning: Replay<'a>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: Cow<'a, str>,
    },
}

/// Plain text goes as a string, since not every server takes a list.
#[derive(Serialize)]
#[serde(untagged)]
enum UserContent<'a> {
    Text(Cow<'a, str>),
    Blocks(Vec<Block<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: Image<'a> },
    File { file: File<'a> },
}

#[derive(Serialize)]
struct Image<'a> {
    url: DataUrl<'a>,
}

#[derive(Serialize)]
struct File<'a> {
    filename: &'a str,
    file_data: DataUrl<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(flatten)]
    opaque: Option<&'a Map<String, Value>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

/// What writing a message must know of those before it.
#[derive(Clone, Default)]
struct Before {
    thinks: bool,
    ends_with_tool: bool,
}

/// Gives what [`body`] does, and converts each message only once. Keep one for each server.
#[derive(Default)]
pub struct BodyWriter(Transcript<Before>);

impl BodyWriter {
    /// The JSON body of a request.
    pub fn body(&self, request: &SharedRequest, dialect: &Dialect) -> Result<Vec<u8>> {
        let head = dialect.body(fields(request, dialect), "messages", &system(request))?;
        self.0.append(head, request, |stretch, before| messages(stretch, before, dialect))
    }
}

/// The JSON body of a request.
pub fn body(request: &ChatRequest, dialect: &Dialect) -> Result<Vec<u8>> {
    let mut all = system(request);
    all.extend(messages(&request.messages, &mut Before::default(), dialect));
    dialect.body(fields(request, dialect), "messages", &all)
}

fn fields(request: &ChatRequest, dialect: &Dialect) -> Value {
    let tools = request.tools.iter().map(|tool| {
        let parameters = parameters(&tool.input_schema);
        let function = json!({"name": tool.name, "description": tool.description, "parameters": parameters});
        Value::from_iter([("type", "function".into()), ("function", function)])
    });
    let max_tokens = if dialect.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
    let asks_for_usage = !dialect.no_stream && !dialect.no_stream_options;
    json!({
        "model": request.model,
        "stream": !dialect.no_stream,
        "stream_options": asks_for_usage.then(|| json!({"include_usage": true})),
        "temperature": request.options.temperature,
        max_tokens: request.options.max_tokens,
        "tools": (!request.tools.is_empty()).then(|| Value::from_iter(tools)),
    })
}

fn system(request: &ChatRequest) -> Vec<Message<'_>> {
    Vec::from_iter((!request.system.is_empty()).then_some(Message::System { content: &request.system }))
}

fn messages<'a>(stretch: &'a [chat::Message], before: &mut Before, dialect: &Dialect) -> Vec<Message<'a>> {
    let mut messages = Vec::with_capacity(stretch.len());
    let began_after_tool = before.ends_with_tool;
    let ends_with_tool = |messages: &[Message<'a>]| {
        messages.last().map_or(began_after_tool, |last| matches!(last, Message::Tool { .. }))
    };
    let push_user = |messages: &mut Vec<Message<'a>>, content| {
        if dialect.reply_after_tools && ends_with_tool(messages) {
            let content = Some("Noted.".into());
            let reasoning = Replay::default();
            messages.push(Message::Assistant { content, reasoning, tool_calls: Vec::new() });
        }
        messages.push(Message::User { content });
    };
    // A tool's message holds only text, and nothing may come between those of one reply, so images wait their turn.
    let mut images = Vec::new();
    for (index, message) in stretch.iter().enumerate() {
        if message.role == Role::Assistant {
            messages.extend(assistant(message, &mut before.thinks));
            continue;
        }
        messages.extend(message.tool_outputs().map(|output| tool(output, &mut images)));
        let more_outputs = stretch.get(index + 1).is_some_and(|next| next.tool_outputs().next().is_some());
        if !images.is_empty() && !more_outputs {
            images.insert(0, Block::Text { text: "The images from the tool results above:" });
            push_user(&mut messages, UserContent::Blocks(std::mem::take(&mut images)));
        }
        if let Some(content) = user(message) {
            push_user(&mut messages, content);
        }
    }
    before.ends_with_tool = ends_with_tool(&messages);
    messages
}

fn user(message: &chat::Message) -> Option<UserContent<'_>> {
    if !message.parts.iter().any(|part| matches!(part, Part::Image(_) | Part::Document(_))) {
        return text(message).map(UserContent::Text);
    }
    let blocks = message.parts.iter().filter_map(|part| match part {
        Part::Text(text) if !text.text.is_empty() => Some(Block::Text { text: &text.text }),
        Part::Image(media) => Some(image(&media.mime_type, &media.data)),
        Part::Document(chat::Media { data, mime_type, name }) => {
            let filename = name.as_deref().unwrap_or("document.pdf");
            Some(Block::File { file: File { filename, file_data: DataUrl { mime_type, data } } })
        }
        _ => None,
    });
    Some(UserContent::Blocks(blocks.collect()))
}

fn assistant<'a>(message: &'a chat::Message, thinks: &mut bool) -> Option<Message<'a>> {
    let calls = message.tool_calls().map(|call| Call {
        id: &call.id,
        function: Function { name: &call.name, arguments: &call.arguments },
        opaque: call.opaque.as_ref().and_then(Value::as_object),
    });
    let content = text(message);
    let tool_calls: Vec<_> = calls.collect();
    let reasoning = Replay::of(message, thinks);
    (content.is_some() || !tool_calls.is_empty()).then_some(Message::Assistant { content, reasoning, tool_calls })
}

fn tool<'a>(output: &'a ToolOutput, images: &mut Vec<Block<'a>>) -> Message<'a> {
    let blocks = output.content.iter().filter_map(|block| match block {
        Content::Text { text, .. } => Some(text.as_str()),
        Content::Image { data, mime_type } => {
            images.push(image(mime_type, data));
            Some("(an image, shown below)")
        }
        _ => None,
    });
    Message::Tool { tool_call_id: &output.id, content: lines(blocks).unwrap_or_default() }
}

fn image<'a>(mime_type: &'a str, data: &'a str) -> Block<'a> {
    Block::ImageUrl { image_url: Image { url: DataUrl { mime_type, data } } }
}

fn text(message: &chat::Message) -> Option<Cow<'_, str>> {
    lines(message.parts.iter().filter_map(|part| match part {
        Part::Text(text) if !text.text.is_empty() => Some(text.text.as_str()),
        _ => None,
    }))
}

/// Joins texts, with no copy if there is only one.
fn lines<'a>(texts: impl Iterator<Item = &'a str>) -> Option<Cow<'a, str>> {
    texts.map(Cow::Borrowed).reduce(|all, next| all + "\n" + next)
}

/// A tool's schema within OpenAI's rules, since one that breaks them fails the whole request: a plain object at the
/// top, and `items` on every array.
pub fn parameters(schema: &Value) -> Value {
    let mut top = schema.as_object().cloned().unwrap_or_default();
    let mut properties =
        top.get_mut("properties").and_then(Value::as_object_mut).map(std::mem::take).unwrap_or_default();
    let choices = ["allOf", "anyOf", "oneOf", "enum", "not"].map(|keyword| top.shift_remove(keyword));
    let branches = choices.iter().flatten().filter_map(Value::as_array).flatten();
    for (name, property) in branches.filter_map(|branch| branch["properties"].as_object()).flatten() {
        properties.entry(name).or_insert_with(|| property.clone());
    }
    top.insert("type".into(), "object".into());
    top.insert("properties".into(), properties.into());
    let mut schema = top.into();
    add_items(&mut schema);
    schema
}

fn add_items(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    let is_array =
        |kind: &Value| kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&"array".into()));
    if keywords.get("type").is_some_and(is_array) {
        keywords.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => named.values_mut().for_each(add_items),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => list.iter_mut().for_each(add_items),
            ("items" | "additionalProperties", inner) => add_items(inner),
            _ => {}
        }
    }
}

#[test]
fn a_writer_gives_the_same_body_whatever_it_wrote_before() {
    let output = |content| json!({"type": "tool_output", "id": "1", "name": "t", "content": [content]});
    let call = json!({"type": "tool_call", "id": "1", "name": "t", "arguments": "{}"});
    let thought = json!({"type": "reasoning", "text": "hm", "opaque": {"field": "reasoning_content"}});
    let kinds = [
        json!({"role": "user", "parts": [{"type": "text", "text": "hi"}]}),
        json!({"role": "user", "parts": [output(json!({"type": "text", "text": "ok"}))]}),
        json!({"role": "user", "parts": [output(json!({"type": "image", "data": "AA==", "mimeType": "image/png"}))]}),
        json!({"role": "assistant", "parts": [call]}),
        json!({"role": "assistant", "parts": [thought, call]}),
        json!({"role": "assistant", "parts": []}),
    ]
    .map(|message| serde_json::from_value::<chat::Message>(message).unwrap());
    let dialect = Dialect { reply_after_tools: true, ..Dialect::default() };
    let writer = BodyWriter::default();
    for series in 0..kinds.len().pow(4) {
        let picks = (0..4).map(|place| series / kinds.len().pow(place) % kinds.len());
        let all: Vec<_> = picks.map(|pick| kinds[pick].clone()).collect();
        // A call that overlapped a later one comes last.
        for length in [0, 1, 2, 3, 4, 2] {
            let system = ["", "Be brief"][series % 2].into();
            let request = ChatRequest { system, messages: all[..length].to_vec(), ..ChatRequest::default() };
            let shared = SharedRequest { series: Some(series as u64), ..request.into() };
            assert_eq!(writer.body(&shared, &dialect).unwrap(), body(&shared, &dialect).unwrap(), "{shared:?}");
        }
    }
}
