//! Writing a request. The history is serialised straight from borrowed text.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::reasoning::Replay;
use super::{CallIds, Dialect, parameters};
use crate::chat::{self, Part, Role, ToolOutput};
use crate::provider::ChatRequest;
use crate::transcript::{SharedRequest, Transcript};
use crate::{Content, Result};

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
        content: Blocks<'a>,
    },
    User {
        content: Blocks<'a>,
    },
    Assistant {
        content: Option<Blocks<'a>>,
        #[serde(flatten)]
        reasoning: Replay<'a>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: Cow<'a, str>,
        content: Blocks<'a>,
    },
}

/// Plain text goes as a string, since not every server takes a list.
#[derive(Serialize)]
#[serde(untagged)]
enum Blocks<'a> {
    Text(Cow<'a, str>),
    List(Vec<Block<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    #[serde(rename = "text")]
    MarkedText {
        text: String,
        cache_control: Value,
    },
    Reasoning {
        summary: &'a [Value],
    },
    ImageUrl {
        image_url: Image<'a>,
    },
    File {
        file: File<'a>,
    },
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
    id: Cow<'a, str>,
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
        let head = dialect.body(fields(request, dialect), "messages", &system(request, dialect))?;
        self.0.append(head, request, |stretch, before| {
            let mut written = messages(stretch, before, dialect);
            // The stretch that ends the request is written anew each time, so the mark moves along.
            if stretch.as_ptr_range().end == request.messages.as_ptr_range().end && ends_with_user(request) {
                mark_last(&mut written, dialect);
            }
            written
        })
    }
}

/// The JSON body of a request.
pub fn body(request: &ChatRequest, dialect: &Dialect) -> Result<Vec<u8>> {
    let mut all = system(request, dialect);
    all.extend(messages(&request.messages, &mut Before::default(), dialect));
    if ends_with_user(request) {
        mark_last(&mut all, dialect);
    }
    dialect.body(fields(request, dialect), "messages", &all)
}

/// Only then does the end take a mark. An empty reply is left out, and its mark must not go to an earlier message.
fn ends_with_user(request: &ChatRequest) -> bool {
    request.messages.last().is_some_and(|message| message.role == Role::User)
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
        max_tokens: request.options.max_tokens.or(request.options.default_max_tokens),
        "tools": (!request.tools.is_empty()).then(|| Value::from_iter(tools)),
    })
}

fn system<'a>(request: &'a ChatRequest, dialect: &Dialect) -> Vec<Message<'a>> {
    let content = Blocks::Text(request.system.as_str().into());
    let mut system = Vec::from_iter((!request.system.is_empty()).then_some(Message::System { content }));
    mark_last(&mut system, dialect);
    system
}

/// Asks for all up to the last text to be cached. A mark on blank text is refused.
fn mark_last(messages: &mut [Message<'_>], dialect: &Dialect) {
    let Some(cache_control) = &dialect.cache_control else { return };
    let marked = |text: &str| Block::MarkedText { text: text.into(), cache_control: cache_control.clone() };
    let Some(Message::System { content } | Message::User { content } | Message::Tool { content, .. }) =
        messages.last_mut()
    else {
        return;
    };
    match content {
        Blocks::Text(text) if text.trim().is_empty() => {}
        Blocks::Text(text) => *content = Blocks::List(vec![marked(text)]),
        Blocks::List(blocks) => {
            for block in blocks.iter_mut().rev() {
                if let Block::Text { text } = block
                    && !text.trim().is_empty()
                {
                    *block = marked(text);
                    break;
                }
            }
        }
    }
}

fn messages<'a>(stretch: &'a [chat::Message], before: &mut Before, dialect: &Dialect) -> Vec<Message<'a>> {
    let mut messages = Vec::with_capacity(stretch.len());
    before.thinks |= dialect.reasoning_with_calls;
    let began_after_tool = before.ends_with_tool;
    let ends_with_tool = |messages: &[Message<'a>]| {
        messages.last().map_or(began_after_tool, |last| matches!(last, Message::Tool { .. }))
    };
    let push_user = |messages: &mut Vec<Message<'a>>, content| {
        if dialect.reply_after_tools && ends_with_tool(messages) {
            let content = Some(Blocks::Text("Noted.".into()));
            let reasoning = Replay::default();
            messages.push(Message::Assistant { content, reasoning, tool_calls: Vec::new() });
        }
        messages.push(Message::User { content });
    };
    // A tool's message holds only text, and nothing may come between those of one reply, so images wait their turn.
    let mut images = Vec::new();
    for (index, message) in stretch.iter().enumerate() {
        if message.role == Role::Assistant {
            messages.extend(assistant(message, &mut before.thinks, dialect.call_ids));
            continue;
        }
        messages.extend(message.tool_outputs().map(|output| tool(output, &mut images, dialect.call_ids)));
        let more_outputs = stretch.get(index + 1).is_some_and(|next| next.tool_outputs().next().is_some());
        if !images.is_empty() && !more_outputs {
            images.insert(0, Block::Text { text: "The images from the tool results above:" });
            push_user(&mut messages, Blocks::List(std::mem::take(&mut images)));
        }
        if let Some(content) = user(message) {
            push_user(&mut messages, content);
        }
    }
    before.ends_with_tool = ends_with_tool(&messages);
    messages
}

fn user(message: &chat::Message) -> Option<Blocks<'_>> {
    if !message.parts.iter().any(|part| matches!(part, Part::Image(_) | Part::Document(_))) {
        return text(message).map(Blocks::Text);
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
    Some(Blocks::List(blocks.collect()))
}

fn assistant<'a>(message: &'a chat::Message, thinks: &mut bool, ids: CallIds) -> Option<Message<'a>> {
    let calls = message.tool_calls().map(|call| Call {
        id: ids.fit(&call.id),
        function: Function { name: &call.name, arguments: &call.arguments },
        opaque: call.opaque.as_ref().and_then(Value::as_object),
    });
    let tool_calls: Vec<_> = calls.collect();
    let reasoning = Replay::of(message, thinks);
    // Claude refuses blank text, which it may write itself before a call.
    let said = text(message).filter(|text| !text.trim().is_empty());
    if said.is_none() && tool_calls.is_empty() {
        return None;
    }
    let content = match reasoning.summary() {
        [] => said.map(Blocks::Text),
        summary => {
            let thoughts = summary.chunks(1).map(|summary| Block::Reasoning { summary });
            Some(Blocks::List(thoughts.chain(texts(message).map(|text| Block::Text { text })).collect()))
        }
    };
    Some(Message::Assistant { content, reasoning, tool_calls })
}

fn tool<'a>(output: &'a ToolOutput, images: &mut Vec<Block<'a>>, ids: CallIds) -> Message<'a> {
    let blocks = output.content.iter().filter_map(|block| match block {
        Content::Text { text, .. } => Some(text.as_str()),
        Content::Image { data, mime_type } => {
            images.push(image(mime_type, data));
            Some("(an image, shown below)")
        }
        _ => None,
    });
    Message::Tool { tool_call_id: ids.fit(&output.id), content: Blocks::Text(lines(blocks).unwrap_or_default()) }
}

fn image<'a>(mime_type: &'a str, data: &'a str) -> Block<'a> {
    Block::ImageUrl { image_url: Image { url: DataUrl { mime_type, data } } }
}

fn text(message: &chat::Message) -> Option<Cow<'_, str>> {
    lines(texts(message))
}

fn texts(message: &chat::Message) -> impl Iterator<Item = &str> {
    message.parts.iter().filter_map(|part| match part {
        Part::Text(text) if !text.text.is_empty() => Some(text.text.as_str()),
        _ => None,
    })
}

/// Joins texts, with no copy if there is only one.
fn lines<'a>(texts: impl Iterator<Item = &'a str>) -> Option<Cow<'a, str>> {
    texts.map(Cow::Borrowed).reduce(|all, next| all + "\n" + next)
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
    let dialect = Dialect { reply_after_tools: true, cache_control: Some(json!({})), ..Dialect::default() };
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
