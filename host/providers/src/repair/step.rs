//! The things that can be done to a request that was refused.

use brant_sdk::Content;
use brant_sdk::chat::{Message, Part, Role};
use brant_sdk::provider::{ChatRequest, ToolSpec};

use super::repairs::{Repairs, fingerprint, is_prompt, tool_fingerprint};
use crate::picture;

/// Stands in the history for the reply to a request that failed.
pub const NO_REPLY: &str = "(Interrupted before a reply.)";
/// Claude takes no longer side in a request with many pictures.
const SIDE_AMONG_MANY: usize = 2000;

/// "New" is what has come since the model's last reply, and so has never been accepted.
#[derive(Clone, Debug)]
pub enum Step {
    Feature(String),
    Tool(ToolSpec),
    PlainSchemas,
    /// Those whose names start so, or with no start all that are not builtin.
    ExtensionTools(String),
    NoTemperature,
    NoEffort,
    MaxTokens(u64),
    /// The reasoning and signatures so far. Recent Claude models bind reasoning to all that came before it, so a
    /// compaction or a new tool voids its signature.
    Reasoning,
    /// From now on too.
    NoReasoning,
    NewPictures,
    LargePictures,
    OldPictures,
    Pictures,
    /// From now on too.
    NoPictures,
    NewDocuments,
    Documents,
    ShortIds,
    CallsAsText,
    NewResults,
    /// The user's messages that got no reply, but for the latest.
    UnansweredPrompts,
    /// Its text, and its calls' arguments.
    LastReply,
    /// These together, for a refusal that names no cause.
    Guess(Vec<Step>),
}

impl Step {
    pub fn add_to(&self, repairs: &mut Repairs, request: &ChatRequest) {
        let all = &request.messages[..];
        let is_reply = |message: &Message| message.role == Role::Assistant && message.text() != NO_REPLY;
        let last_reply = all.iter().rposition(is_reply);
        let (old, new) = all.split_at(last_reply.map_or(0, |at| at + 1));
        let left_out = &mut repairs.left_out;
        match self {
            Self::Feature(name) => repairs.features.extend([name.clone()]),
            Self::Tool(tool) => repairs.tools.extend([tool_fingerprint(tool)]),
            Self::PlainSchemas => repairs.plain_schemas = true,
            Self::ExtensionTools(start) => {
                let mut offered = repairs.applied_to(request.clone()).tools;
                offered.retain(|tool| tool.name.contains("__") && tool.name.starts_with(start));
                repairs.tools.extend(offered.iter().map(tool_fingerprint));
            }
            Self::NoTemperature => repairs.temperatures.extend(request.options.temperature),
            Self::NoEffort => repairs.efforts.extend(request.options.thinking_effort.clone()),
            Self::MaxTokens(limit) => repairs.max_tokens = Some(repairs.max_tokens.unwrap_or(*limit).min(*limit)),
            Self::Reasoning => left_out.extend(parts(all).filter_map(reasoning)),
            Self::NoReasoning => repairs.no_reasoning = true,
            Self::NewPictures => left_out.extend(pictures(new).map(fingerprint)),
            Self::LargePictures => {
                let large = pictures(all).filter(|data| picture::longer_side(data) > Some(SIDE_AMONG_MANY));
                left_out.extend(large.map(fingerprint));
            }
            Self::OldPictures => left_out.extend(pictures(old).map(fingerprint)),
            Self::Pictures => left_out.extend(pictures(all).map(fingerprint)),
            Self::NoPictures => repairs.no_pictures = true,
            Self::NewDocuments => left_out.extend(parts(new).filter_map(document)),
            Self::Documents => left_out.extend(parts(all).filter_map(document)),
            Self::ShortIds => repairs.short_ids = true,
            Self::CallsAsText => {
                // Reasoning must not outlast the calls that it led to.
                left_out.extend(parts(all).filter_map(reasoning));
                repairs.calls_as_text.extend(all.iter().flat_map(Message::tool_calls).map(|call| call.id.clone()));
            }
            Self::NewResults => {
                for output in new.iter().flat_map(Message::tool_outputs) {
                    let texts = output.content.iter().filter_map(result_text);
                    left_out.extend(texts.map(|text| fingerprint(&(&output.id, text))));
                }
            }
            Self::UnansweredPrompts => {
                let prompts = all.iter().enumerate().skip(old.len()).filter(|(_, message)| is_prompt(message));
                let mut prompts: Vec<_> = prompts.map(|(at, message)| fingerprint(&(at, message.text()))).collect();
                // What the user has just said must reach the model, or fail in plain sight.
                prompts.pop();
                left_out.extend(prompts);
            }
            Self::LastReply => {
                let Some(at) = last_reply else { return };
                left_out.insert(fingerprint(&(at, all[at].text())));
                left_out.extend(all[at].tool_calls().map(|call| fingerprint(&(&call.id, &call.arguments))));
                left_out.extend(all[at].parts.iter().filter_map(reasoning));
            }
            Self::Guess(steps) => {
                for step in steps {
                    step.add_to(repairs, request);
                }
            }
        }
    }

    pub fn is_guess(&self) -> bool {
        matches!(self, Self::Guess(_))
    }

    /// What the user loses by it. None if they would not notice.
    pub fn loss(&self) -> Option<String> {
        Some(match self {
            Self::Feature(_) | Self::Reasoning | Self::NoReasoning | Self::ShortIds => return None,
            Self::Tool(tool) => format!("the tool `{}` is left out", tool.name),
            Self::PlainSchemas => "the tools' schemas are simplified".into(),
            Self::ExtensionTools(start) if start.is_empty() => {
                "the tools of MCP servers and plugins are left out".into()
            }
            Self::ExtensionTools(start) => format!("the tools whose names start with `{start}` are left out"),
            Self::LastReply => "the model's last reply is left out".into(),
            Self::Guess(steps) => steps.iter().filter_map(Self::loss).reduce(|all, next| format!("{all}, {next}"))?,
            Self::NoTemperature => "the temperature is left out".into(),
            Self::NoEffort => "the thinking effort is left out".into(),
            Self::MaxTokens(limit) => format!("replies are limited to {limit} tokens"),
            Self::NewPictures => "the latest pictures are left out".into(),
            Self::LargePictures => format!("pictures over {SIDE_AMONG_MANY} pixels a side are left out"),
            Self::OldPictures => "earlier pictures are left out".into(),
            Self::Pictures => "the pictures so far are left out".into(),
            Self::NoPictures => "pictures are left out".into(),
            Self::NewDocuments => "the latest attached files are left out".into(),
            Self::Documents => "the attached files so far are left out".into(),
            Self::CallsAsText => "the tool calls so far are sent as text".into(),
            Self::NewResults => "the latest tool results are left out".into(),
            Self::UnansweredPrompts => "your messages that got no reply are left out".into(),
        })
    }
}

fn parts(messages: &[Message]) -> impl Iterator<Item = &Part> {
    messages.iter().flat_map(|message| &message.parts)
}

/// The data of each picture.
fn pictures(messages: &[Message]) -> impl Iterator<Item = &String> {
    let attached = parts(messages).filter_map(|part| match part {
        Part::Image(media) => Some(&media.data),
        _ => None,
    });
    let blocks = messages.iter().flat_map(Message::tool_outputs).flat_map(|output| &output.content);
    attached.chain(blocks.filter_map(|block| match block {
        Content::Image { data, .. } => Some(data),
        _ => None,
    }))
}

fn reasoning(part: &Part) -> Option<u64> {
    match part {
        Part::Reasoning(text) => Some(fingerprint(&(&text.text, &text.opaque))),
        Part::Text(text) => text.opaque.as_ref().map(fingerprint),
        Part::ToolCall(call) => call.opaque.as_ref().map(fingerprint),
        _ => None,
    }
}

fn document(part: &Part) -> Option<u64> {
    match part {
        Part::Document(media) => Some(fingerprint(&media.data)),
        _ => None,
    }
}

fn result_text(block: &Content) -> Option<&String> {
    match block {
        Content::Text { text, .. } => Some(text),
        _ => None,
    }
}
