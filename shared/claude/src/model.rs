//! What each generation of Claude accepts. The host's facts decide, and the name where there are none.

use brant_sdk::Result;
use brant_sdk::adapt::Effort;
use brant_sdk::chat::{Message, Part, Role};
use brant_sdk::provider::ChatOptions;
use serde_json::{Map, Value, json};

use crate::DISPLAY;

/// A higher limit on output would only keep more of the window from the conversation.
const USUAL_LIMIT: u64 = 64_000;
/// The least that a thinking budget may be.
const MIN_BUDGET: u64 = 1024;

/// The generation of a Claude model, under any cloud's name for it; none for another maker's model.
///
/// ```
/// use brant_claude::version;
///
/// assert_eq!(version("us.anthropic.claude-haiku-4-5-20251001-v1:0"), Some((4, 5)));
/// assert_eq!(version("claude-sonnet-4@20250514"), Some((4, 0)));
/// ```
pub fn version(model: &str) -> Option<(u8, u8)> {
    let model = model.to_lowercase();
    let words = model.split_once("claude")?.1.split(|c: char| !c.is_ascii_alphanumeric());
    let mut numbers = words.map(|word| word.parse().ok()).skip_while(Option::is_none);
    // A name with no number is a preview or an alias, and so recent.
    Some((numbers.next().flatten().unwrap_or(5), numbers.next().flatten().unwrap_or(0)))
}

/// The user's options in the terms that a model accepts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tuning {
    /// The limit on output, thinking included, which the format requires.
    pub max_tokens: u64,
    /// None where the model would refuse one.
    pub temperature: Option<f64>,
    /// `thinking` and `output_config`, as needed.
    pub thinking: Map<String, Value>,
}

impl Tuning {
    /// For one request.
    pub fn of(model: &str, options: &ChatOptions, messages: &[Message]) -> Result<Self> {
        let version = version(model);
        let facts = &options.facts;
        let max_tokens = options.max_tokens.or(facts.output_limit_up_to(USUAL_LIMIT)).unwrap_or(match version {
            None => 16_384,
            Some(version) if version < (3, 5) => 4096,
            Some(version) if version < (3, 7) => 8192,
            Some(version) if version < (4, 5) => 32_000,
            Some(_) => USUAL_LIMIT,
        });
        let effort = Effort::parse(options.thinking_effort.as_deref())?;
        let thinking = match version {
            Some(version) if facts.adaptive_thinking.unwrap_or(version >= (4, 6)) => adaptive(effort, version, options),
            Some(version) if !facts.reasoning.unwrap_or(version >= (3, 7)) => Map::new(),
            Some(_) if began_without_thinking(messages) => Map::new(),
            _ => budgeted(effort.map_or(0, Effort::budget).min(max_tokens / 2)),
        };
        let takes_temperature = facts.temperature.unwrap_or(version.is_none_or(|version| version < (4, 7)));
        let temperature = options.temperature.filter(|_| takes_temperature && thinking.is_empty());
        Ok(Self { max_tokens, temperature: temperature.map(|value| value.min(1.0)), thinking })
    }
}

/// Most models that think unasked refuse to be told not to, so for them `Off` is the lowest effort.
fn adaptive(effort: Option<Effort>, version: (u8, u8), options: &ChatOptions) -> Map<String, Value> {
    let thinks_unasked = version >= (5, 0);
    if !thinks_unasked && effort <= Some(Effort::Off) {
        return Map::new();
    }
    let mut fields = Map::from_iter([("thinking".into(), json!({"type": "adaptive"}))]);
    if !options.is_refused(DISPLAY) {
        fields["thinking"][DISPLAY] = "summarized".into();
    }
    let wants_xhigh = options.thinking_effort.as_ref().is_some_and(|word| word.trim().eq_ignore_ascii_case("xhigh"));
    let takes_xhigh = options.facts.efforts.get("xhigh").copied().unwrap_or(version >= (4, 7));
    let level = effort.map(|effort| if wants_xhigh && takes_xhigh { "xhigh" } else { effort.level() });
    fields.extend(level.map(|level| ("output_config".into(), json!({"effort": level}))));
    fields
}

fn budgeted(tokens: u64) -> Map<String, Value> {
    let field = ("thinking".into(), json!({"type": "enabled", "budget_tokens": tokens}));
    (tokens >= MIN_BUDGET).then_some(field).into_iter().collect()
}

/// A budget cannot be turned on in the middle of a run of tool calls, such as one that another model began.
fn began_without_thinking(messages: &[Message]) -> bool {
    let in_run = |message: &&Message| message.role == Role::Assistant || message.tool_outputs().next().is_some();
    let first = messages.iter().rev().take_while(in_run).last();
    first.is_some_and(|first| !matches!(first.parts.first(), Some(Part::Reasoning(_))))
}
