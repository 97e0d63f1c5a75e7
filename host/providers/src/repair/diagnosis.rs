//! From a server's refusal to the steps that may get past it. Vendors agree on no codes, so this goes by their words.
//!
//! A wording is matched as whole words, in lower case, with a space for any punctuation.

use brant_sdk::chat::Message;
use brant_sdk::provider::{ChatRequest, ToolSpec};
use brant_sdk::{Error, ErrorKind};

use super::repairs::fingerprint;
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
const TOO_MANY: &[&str] = &["many", "at most", "up to", "number of", "more than", "the maximum of", "too much media"];
const DOCUMENTS: &[&str] = &["pdf", "document", "documents", "file"];
const REASONING: &[&str] =
    &["signature", "thinking", "thought", "thoughtsignature", "reasoning", "encrypted", "item with id"];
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
const FOR_TEXT: [Step; 3] = [Step::NewResults, Step::LastReply, Step::UnansweredPrompts];
/// With more tools than this, a refused schema is looked for by extension, and not tool by tool.
const TOOLS_TRIED_ALONE: usize = 24;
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

    /// Whether they are a server's words, which a plugin passes on after `HTTP` and the status, and not its own.
    fn is_servers(&self) -> bool {
        self.any(&["http", "server"])
    }

    fn any(&self, wordings: &[&str]) -> bool {
        wordings.iter().any(|wording| self.words.contains(&format!(" {wording} ")))
    }
}

/// Whether [`steps`] may have any for it. This spares reading the request for other errors.
pub fn may_be_mended(error: &Error, model: &str) -> bool {
    error.refused_feature.is_some() || error.kind == ErrorKind::Invalid || is_text_only(error, &Said::of(error, model))
}

/// What stays the same when a refusal is repeated: its words, without its numbers and ids.
pub fn gist(error: &Error) -> u64 {
    let words = error.message.split(|c: char| !c.is_alphanumeric());
    fingerprint(&words.filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect::<String>())
}

/// `is_repeat` says that the request before was refused so too, so that this is no passing fault of the server's.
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
    if said.is_servers() {
        steps.extend(for_options(&said));
        steps.extend(for_tools(&said, &sent.tools));
    }
    steps.extend(for_history(&said));
    if missing_model::is_suspected(error) || !said.is_servers() {
        return steps;
    }
    // Many servers name no cause. These are what plain text would not have had.
    let mut guesses = vec![Step::Reasoning];
    guesses.extend(has_odd_id(&sent.messages).then_some(Step::ShortIds));
    guesses.extend([Step::NewPictures, Step::NewDocuments, Step::Pictures, Step::Documents]);
    steps.extend(guesses.iter().map(|guess| Step::Guess(vec![guess.clone()])));
    steps.push(Step::Guess(guesses));
    if is_repeat {
        let last_resorts = [Step::ShortIds, Step::CallsAsText].into_iter().chain(FOR_TEXT);
        steps.extend(last_resorts.map(|guess| Step::Guess(vec![guess])));
    }
    steps
}

/// OpenRouter says this with 404, and llama.cpp with 500.
fn is_text_only(error: &Error, said: &Said) -> bool {
    let kinds = [ErrorKind::Invalid, ErrorKind::NotFound, ErrorKind::Transient];
    kinds.contains(&error.kind) && said.any(TEXT_ONLY) && !said.any(&["format", "smaller", "larger", "size"])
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
        // It names the limit that it has among other numbers, so each is tried, from the highest down.
        let words = said.text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let mut limits: Vec<_> = words.filter_map(|word| word.parse::<u64>().ok()).collect();
        limits.retain(|limit| *limit >= LEAST_LIMIT);
        limits.sort_by_key(|limit| std::cmp::Reverse(*limit));
        let is_exclusive = said.any(&["exclusive"]);
        steps.extend(limits.into_iter().map(|limit| Step::MaxTokens(limit - u64::from(is_exclusive))));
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
        None if said.any(SCHEMAS) => [Step::PlainSchemas].into_iter().chain(for_extensions(tools)).collect(),
        None if said.any(&["tools array too long", "too many tools"]) => for_extensions(tools),
        None => Vec::new(),
    }
}

/// Each tool that is not builtin, then each extension, then all of them.
fn for_extensions(tools: &[ToolSpec]) -> Vec<Step> {
    let mut starts: Vec<_> = tools.iter().map(|tool| tool.name.clone()).filter(|name| name.contains("__")).collect();
    let extensions: Vec<_> =
        starts.iter().filter_map(|name| name.split_inclusive("__").next()).map(String::from).collect();
    if starts.len() > TOOLS_TRIED_ALONE {
        starts.clear();
    }
    starts.into_iter().chain(extensions).chain([String::new()]).map(Step::ExtensionTools).collect()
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
    if said.any(REASONING) {
        steps.push(Step::Reasoning);
    }
    // Some servers want reasoning beside every call, which another model's calls cannot have.
    if said.any(CALLS) || (said.any(REASONING) && said.any(&["must", "missing", "required", "expected"])) {
        steps.push(Step::CallsAsText);
    }
    if said.any(BAD_TEXT) {
        steps.extend(FOR_TEXT);
        steps.push(Step::Guess(FOR_TEXT.into()));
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
