//! What is left out of a model's requests, or written another way.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use brant_sdk::chat::{Media, Message, Part, Role, ToolOutput};
use brant_sdk::provider::{ChatOptions, ChatRequest, ToolSpec};
use brant_sdk::{Content, adapt};
use serde::{Deserialize, Serialize};

const PICTURE_NOTE: &str = "[a picture, which this model's server does not take]";
const DOCUMENT_NOTE: &str = "[a file, which this model's server does not take]";
const TEXT_NOTE: &str = "[text that this model's server does not take]";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Repairs {
    /// The [`fingerprint`]s of pictures, files, reasoning, signatures, results and other text.
    pub left_out: BTreeSet<u64>,
    /// Those of tools.
    pub tools: BTreeSet<u64>,
    /// The ids of the calls that are told as text.
    pub calls_as_text: BTreeSet<String>,
    pub no_pictures: bool,
    pub no_reasoning: bool,
    pub short_ids: bool,
    pub plain_schemas: bool,
    /// The values that were refused. Another may still be taken.
    pub temperatures: Vec<f64>,
    pub efforts: BTreeSet<String>,
    /// The highest limit on output that the server takes.
    pub max_tokens: Option<u64>,
    /// A limit to ask for, as the server's own is low.
    pub default_max_tokens: Option<u64>,
    /// Features of the wire format, in the plugin's words.
    pub features: BTreeSet<String>,
    /// The gist of the error, if the last request was refused for good.
    pub last_refusal: Option<u64>,
}

impl Repairs {
    /// Whether a request with these `messages`, as JSON, needs more than its options changed.
    pub fn reach_into(&self, messages: &str) -> bool {
        !self.left_out.is_empty()
            || !self.tools.is_empty()
            || !self.calls_as_text.is_empty()
            || self.no_reasoning
            || self.short_ids
            || self.plain_schemas
            || (self.no_pictures && has_picture(messages))
    }

    /// What a model goes without from now on, for the user to be reminded of.
    pub fn lasting_losses(&self, options: &ChatOptions) -> Vec<&'static str> {
        let sent = self.options(options.clone());
        let all = [
            (self.no_pictures, "pictures"),
            (!self.tools.is_empty(), "some tools"),
            (sent.temperature != options.temperature, "the temperature"),
            (sent.thinking_effort != options.thinking_effort, "the thinking effort"),
        ];
        all.into_iter().filter(|(is_lost, _)| *is_lost).map(|(_, name)| name).collect()
    }

    pub fn options(&self, mut options: ChatOptions) -> ChatOptions {
        options.temperature.take_if(|value| self.temperatures.contains(value));
        options.thinking_effort.take_if(|level| self.efforts.contains(level));
        options.max_tokens = [options.max_tokens, self.max_tokens].into_iter().flatten().min();
        options.default_max_tokens = self.default_max_tokens;
        options.refused_features = self.features.iter().cloned().collect();
        options
    }

    pub fn applied_to(&self, mut request: ChatRequest) -> ChatRequest {
        request.options = self.options(request.options);
        if self.plain_schemas {
            for tool in &mut request.tools {
                tool.input_schema = adapt::plain_schema(&tool.input_schema);
            }
        }
        request.tools.retain(|tool| !self.tools.contains(&tool_fingerprint(tool)));
        for (at, mut message) in std::mem::take(&mut request.messages).into_iter().enumerate() {
            // The place is part of it, as the user may say the same again.
            if self.refuses(&(at, message.text())) {
                message.parts.retain(|part| !matches!(part, Part::Text(_)));
                message.parts.insert(0, Part::text(TEXT_NOTE));
            }
            message.parts = message.parts.into_iter().flat_map(|part| self.part(part)).collect();
            // Results that have become text must not break a chat template that wants the roles to alternate.
            match request.messages.last_mut() {
                _ if message.parts.is_empty() => {}
                Some(last) if !self.calls_as_text.is_empty() && is_prompt(last) && is_prompt(&message) => {
                    last.parts.extend(message.parts);
                }
                _ => request.messages.push(message),
            }
        }
        request
    }

    fn part(&self, mut part: Part) -> Vec<Part> {
        match &mut part {
            Part::Image(media) if self.refuses_picture(&media.data) => part = Part::text(PICTURE_NOTE),
            Part::Document(media) if self.refuses(&media.data) => part = Part::text(DOCUMENT_NOTE),
            Part::Reasoning(text) if self.no_reasoning || self.refuses(&(&text.text, &text.opaque)) => return vec![],
            Part::Text(text) => {
                text.opaque.take_if(|opaque| self.refuses(opaque));
                if text.text.is_empty() && text.opaque.is_none() {
                    return vec![];
                }
            }
            Part::ToolCall(call) => {
                if self.refuses(&(&call.id, &call.arguments)) {
                    call.arguments = "{}".into();
                }
                if self.calls_as_text.contains(&call.id) {
                    return vec![Part::text(format!("(I called the tool {} with {})", call.name, call.arguments))];
                }
                call.opaque.take_if(|opaque| self.refuses(opaque));
                self.shorten(&mut call.id);
            }
            Part::ToolOutput(output) => {
                self.mend_output(output);
                if self.calls_as_text.contains(&output.id) {
                    return as_text(output);
                }
                self.shorten(&mut output.id);
            }
            _ => {}
        }
        vec![part]
    }

    fn mend_output(&self, output: &mut ToolOutput) {
        for block in &mut output.content {
            match block {
                Content::Image { data, .. } if self.refuses_picture(data) => *block = Content::text(PICTURE_NOTE),
                Content::Text { text, .. } if self.refuses(&(&output.id, &*text)) => *block = Content::text(TEXT_NOTE),
                _ => {}
            }
        }
    }

    fn shorten(&self, id: &mut String) {
        if self.short_ids {
            *id = adapt::short_id(id);
        }
    }

    fn refuses_picture(&self, data: &str) -> bool {
        self.no_pictures || self.refuses(&data)
    }

    fn refuses(&self, value: &impl Hash) -> bool {
        !self.left_out.is_empty() && self.left_out.contains(&fingerprint(value))
    }
}

/// In the text of a message these quotes would be escaped.
pub fn has_picture(messages: &str) -> bool {
    messages.contains(r#""type":"image""#)
}

/// It may differ in a later release, which costs one more refused request.
pub fn fingerprint(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A tool is offered again once its schema has changed.
pub fn tool_fingerprint(tool: &ToolSpec) -> u64 {
    fingerprint(&(&tool.name, &tool.input_schema))
}

pub fn is_prompt(message: &Message) -> bool {
    message.role == Role::User && message.tool_outputs().count() == 0
}

fn as_text(output: &ToolOutput) -> Vec<Part> {
    let outcome = if output.is_error { "failed" } else { "answered" };
    let told = format!("The tool {} {outcome}. This is its output, not the user's words:", output.name);
    // The output must not be able to end its own frame, and go on in the user's name.
    let text = output.text().replace("</output", "<\\/output");
    let mut parts = vec![Part::text(format!("{told}\n<output>\n{text}\n</output>"))];
    for block in &output.content {
        if let Content::Image { data, mime_type } = block {
            parts.push(Part::Image(Media { data: data.clone(), mime_type: mime_type.clone(), name: None }));
        }
    }
    parts
}
