//! What each generation of Claude accepts. It is told by the name, as asking would delay the first request.

use brant_sdk::Result;
use brant_sdk::adapt::Effort;
use brant_sdk::chat::{Message, Part, Role};
use brant_sdk::provider::ChatRequest;
use serde_json::{Map, Value, json};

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
    /// For a request whose messages [alternate](brant_sdk::adapt::alternate).
    pub fn of(request: &ChatRequest) -> Result<Self> {
        let version = version(&request.model);
        let options = &request.options;
        let max_tokens = options.max_tokens.unwrap_or(match version {
            None => 16_384,
            Some(version) if version < (3, 5) => 4096,
            Some(version) if version < (3, 7) => 8192,
            Some(version) if version < (4, 5) => 32_000,
            Some(_) => 64_000,
        });
        let effort = Effort::parse(options.thinking_effort.as_deref())?;
        let thinking = match version {
            Some(version) if version >= (4, 6) => adaptive(effort, version >= (5, 0)),
            Some(version) if version < (3, 7) => Map::new(),
            Some(_) if began_without_thinking(&request.messages) => Map::new(),
            _ => budgeted(effort.map_or(0, Effort::budget).min(max_tokens / 2)),
        };
        let takes_temperature = thinking.is_empty() && version.is_none_or(|version| version < (4, 7));
        let temperature = if takes_temperature { options.temperature.map(|value| value.min(1.0)) } else { None };
        Ok(Self { max_tokens, temperature, thinking })
    }
}

/// Most models that think unasked refuse to be told not to, so for them `Off` is the lowest effort.
fn adaptive(effort: Option<Effort>, thinks_unasked: bool) -> Map<String, Value> {
    let mut fields = Map::new();
    if thinks_unasked || effort > Some(Effort::Off) {
        fields.insert("thinking".into(), json!({"type": "adaptive", "display": "summarized"}));
        fields.extend(effort.map(|effort| ("output_config".into(), json!({"effort": effort.level()}))));
    }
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
