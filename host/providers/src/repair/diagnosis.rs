//! From a server's refusal to the steps that may get past it. Vendors agree on no codes, so this goes by their words.
//!
//! A wording is matched as whole words, in lower case, with a space for any punctuation.

use brant_sdk::chat::Message;
use brant_sdk::provider::{ChatRequest, ToolSpec};
use brant_sdk::{Error, ErrorKind};

use super::step::Step;
use crate::missing_model;

const PICTURES: &[&str] = &["image", "images", "imageurl", "picture", "vision", "multimodal", "inline data"];
const TEXT_ONLY: &[&str] = &[
    "support image",
    "support images",
    "support vision",
    "support multimodal",
    "image input is not supported",
    "image inputs are not supported",
    "image input not supported",
    "only supported by certain models",
    "unknown variant image url",
    "not a multimodal",
    "not a vlm",
    "content must be a string",
];
const TOO_MANY: &[&str] = &["many", "at most", "up to", "number of", "more than", "too much media"];
const DOCUMENTS: &[&str] = &["pdf", "document", "documents", "file"];
const REASONING: &[&str] = &["signature", "thinking", "thought", "thoughtsignature", "reasoning", "encrypted"];
const UNKNOWN_FIELD: &[&str] =
    &["extra inputs", "extra forbidden", "is unsupported", "unknown field", "unknown parameter", "unrecognized"];
const EFFORT: &[&str] =
    &["effort", "thinking level", "thinking budget", "budget tokens", "thinking type", "support thinking"];
const OUTPUT_LIMIT: &[&str] = &[
    "max tokens",
    "maxtokens",
    "maximum tokens",
    "max completion tokens",
    "max output tokens",
    "maxoutputtokens",
    "max new tokens",
];
const SCHEMAS: &[&str] = &["schema", "function parameters", "function declarations", "functiondeclarations"];
const IDS: &[&str] = &["id", "ids", "tooluseid"];
const CALLS: &[&str] = &[
    "tool call",
    "tool calls",
    "tool use",
    "tooluse",
    "tooluseid",
    "tool result",
    "toolresult",
    "call id",
    "function call",
    "functioncall",
    "function response",
    "function name",
    "role tool",
];
/// A filter on what the model is sent, as DeepSeek's and Alibaba's, or text that the server cannot hold.
const BAD_TEXT: &[&str] =
    &["content exists risk", "data inspection failed", "inappropriate content", "string too long", "special token"];
/// What comes before the number of a refused tool.
const TOOL_MARKS: [&str; 4] = ["function_declarations[", "functiondeclarations[", "tools.", "tools["];
/// No model has a lower limit on output, and HTTP statuses are below it.
const LEAST_LIMIT: u64 = 1000;

/// A server's message, without the model's name, which may hold any word or number.
struct Said {
    text: String,
    words: String,
}

impl Said {
    fn of(error: &Error, model: &str) -> Self {
        let model = model.to_lowercase();
        let mut text = error.message.to_lowercase();
        // A short name is also part of other words.
        if model.len() > 4 {
            text = text.replace(&model, " ");
        }
        let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        Self { words: format!(" {} ", words.join(" ")), text }
    }

    fn any(&self, wordings: &[&str]) -> bool {
        wordings.iter().any(|wording| self.words.contains(&format!(" {wording} ")))
    }
}

/// Whether [`steps`] may have any for it. This spares reading the request for other errors.
pub fn may_be_mended(error: &Error, model: &str) -> bool {
    error.refused_feature.is_some() || error.kind == ErrorKind::Invalid || is_text_only(error, &Said::of(error, model))
}

/// `is_repeat` says that the request before was refused too, so that this is no passing fault of the server's.
pub fn steps(error: &Error, sent: &ChatRequest, is_repeat: bool) -> Vec<Step> {
    let said = Said::of(error, &sent.model);
    let mut steps = Vec::from_iter(error.refused_feature.clone().map(Step::Feature));
    if is_text_only(error, &said) {
        steps.push(Step::NoPictures);
    }
    if error.kind != ErrorKind::Invalid {
        return steps;
    }
    // A setting that the plugin itself has refused is the user's to correct.
    if said.any(&["http", "server"]) {
        steps.extend(for_options(&said));
        steps.extend(for_tools(&said, &sent.tools));
    }
    steps.extend(for_history(&said));
    if missing_model::is_suspected(error) || !said.any(&["http", "server"]) {
        return steps;
    }
    // Many servers name no cause. These are what plain text would not have had.
    steps.push(Step::Reasoning);
    steps.extend(has_odd_id(&sent.messages).then_some(Step::ShortIds));
    steps.extend([Step::NewPictures, Step::NewDocuments, Step::Pictures, Step::Documents]);
    if is_repeat {
        steps.extend([Step::ShortIds, Step::CallsAsText, Step::NewResults, Step::UnansweredPrompts]);
    }
    steps
}

/// OpenRouter says this with 404, and llama.cpp with 500.
fn is_text_only(error: &Error, said: &Said) -> bool {
    let kinds = [ErrorKind::Invalid, ErrorKind::NotFound, ErrorKind::Transient];
    kinds.contains(&error.kind) && said.any(TEXT_ONLY) && !said.any(&["format"])
}

fn for_options(said: &Said) -> Vec<Step> {
    let mut steps = Vec::new();
    if said.any(&["temperature"]) {
        steps.push(Step::NoTemperature);
    }
    if said.any(EFFORT) {
        steps.push(Step::NoEffort);
    }
    if said.any(OUTPUT_LIMIT) {
        // It names the limit that was asked for and the one that it has, in either order.
        let numbers = said.words.split(' ').filter_map(|word| word.parse::<u64>().ok());
        let limit = numbers.filter(|number| *number >= LEAST_LIMIT).min();
        let is_exclusive = said.any(&["exclusive"]);
        steps.extend(limit.map(|limit| Step::MaxTokens(limit - u64::from(is_exclusive))));
    }
    steps
}

fn for_tools(said: &Said, tools: &[ToolSpec]) -> Vec<Step> {
    let is_named =
        |tool: &&ToolSpec| said.text.split(['\'', '"', '`']).skip(1).any(|quoted| quoted == tool.name.to_lowercase());
    let by_name = tools.iter().find(is_named).filter(|_| said.any(SCHEMAS));
    let blamed = by_name.or_else(|| tools.get(tool_number(&said.text)?));
    match blamed {
        Some(tool) => vec![Step::Tool(tool.clone())],
        None if said.any(SCHEMAS) => vec![Step::PlainSchemas, Step::ExtensionTools],
        None if said.any(&["tools array too long", "too many tools"]) => vec![Step::ExtensionTools],
        None => Vec::new(),
    }
}

fn for_history(said: &Said) -> Vec<Step> {
    let mut steps = Vec::new();
    if said.any(PICTURES) {
        if said.any(&["2000"]) {
            steps.push(Step::LargePictures);
        }
        steps.push(if said.any(TOO_MANY) { Step::OldPictures } else { Step::NewPictures });
        steps.push(Step::Pictures);
    }
    if said.any(DOCUMENTS) {
        steps.extend([Step::NewDocuments, Step::Documents]);
    }
    if said.any(REASONING) && said.any(UNKNOWN_FIELD) {
        steps.push(Step::NoReasoning);
    }
    if said.any(CALLS) && said.any(IDS) {
        steps.push(Step::ShortIds);
    }
    if said.any(REASONING) || said.any(CALLS) {
        // Reasoning must not outlast the calls that it led to.
        steps.push(Step::Reasoning);
    }
    // Some servers want reasoning beside every call, which another model's calls cannot have.
    if said.any(CALLS) || (said.any(REASONING) && said.any(&["must", "missing", "required", "expected"])) {
        steps.push(Step::CallsAsText);
    }
    if said.any(BAD_TEXT) {
        steps.extend([Step::NewResults, Step::UnansweredPrompts]);
    }
    steps
}

fn tool_number(text: &str) -> Option<usize> {
    let mut rests = TOOL_MARKS.iter().flat_map(|mark| text.split(mark).skip(1));
    // Bedrock's own validation counts from 1, and says `member`.
    rests.find_map(|rest| {
        let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        digits.parse::<usize>().ok()?.checked_sub(after.starts_with(".member").into())
    })
}

fn has_odd_id(messages: &[Message]) -> bool {
    let is_plain =
        |id: &str| id.len() <= 40 && id.chars().all(|c| c.is_ascii_alphanumeric() || ['_', '-'].contains(&c));
    messages.iter().flat_map(Message::tool_calls).any(|call| !is_plain(&call.id))
}
