//! The dialect of Chat Completions for one request.

use brant_claude::{CACHE_CONTROL, DISPLAY, Tuning};
use brant_sdk::completions::Dialect;
use brant_sdk::provider::{ChatOptions, ChatRequest};
use brant_sdk::{Error, ErrorKind, Result};
use serde_json::{Map, Value, json};

use crate::choice::{CHAT_COMPLETIONS, Choice};
use crate::vendors::{EffortField, Server};

/// Fields that a request can do without.
const OPTIONAL: [&str; 2] = ["stream_options", "tool_stream"];
/// Shapes of a history that a request can do without.
const USER_AFTER_TOOL: &str = "user_after_tool";
const CALL_WITHOUT_REASONING: &str = "call_without_reasoning";
const OLD_LIMIT: &str = "max_tokens";
const NEW_LIMIT: &str = "max_completion_tokens";

pub fn dialect(server: &Server, request: &ChatRequest, choice: &Choice) -> Result<Dialect> {
    let options = &choice.options;
    let mut dialect = server.dialect.clone();
    dialect.max_completion_tokens |= choice.is_openai_reasoner && server.effort_field != EffortField::Reasoning;
    // A server that has refused one name for the limit gets the other.
    if options.is_refused(limit_field(&dialect)) {
        dialect.max_completion_tokens = !dialect.max_completion_tokens;
    }
    dialect.reply_after_tools |= options.is_refused(USER_AFTER_TOOL);
    dialect.reasoning_with_calls |= options.is_refused(CALL_WITHOUT_REASONING);
    if brant_claude::version(&choice.model).is_some() && !options.is_refused(CACHE_CONTROL) {
        dialect.cache_control = server.cache.control();
    }
    let mut fields = Map::new();
    fields.insert("model".into(), json!(choice.model));
    fields.insert("temperature".into(), json!(options.temperature));
    fields.insert(limit_field(&dialect).into(), json!(options.max_tokens));
    if let Some(effort) = &options.thinking_effort {
        if server.thinks_as_claude(&choice.model) {
            let mut options = options.clone();
            options.refused_features.push(DISPLAY.into());
            let tuning = Tuning::of(&choice.model, &options, &request.messages)?;
            fields.insert("temperature".into(), json!(tuning.temperature));
            fields.insert(limit_field(&dialect).into(), json!(tuning.max_tokens));
            fields.extend(tuning.thinking);
        } else {
            fields.extend([effort_field(server.effort_field, effort, choice)]);
        }
    }
    // The user's parameters beat ours.
    fields.append(&mut dialect.parameters);
    let refused = OPTIONAL.into_iter().filter(|field| options.is_refused(field));
    fields.extend(refused.map(|field| (field.into(), Value::Null)));
    dialect.parameters = fields;
    Ok(dialect)
}

/// Names what the server has refused, if the next request can do without it.
pub fn blame(mut error: Error, dialect: &Dialect, options: &ChatOptions) -> Error {
    let said = error.message.to_lowercase();
    let by_wording = [
        ("/responses", CHAT_COMPLETIONS),
        ("responses api", CHAT_COMPLETIONS),
        ("role 'user' after role 'tool'", USER_AFTER_TOOL),
        ("reasoning_content is missing", CALL_WITHOUT_REASONING),
        ("in the thinking mode must be passed back", CALL_WITHOUT_REASONING),
    ];
    if error.kind == ErrorKind::Invalid {
        let found = by_wording.into_iter().find(|(wording, _)| said.contains(wording));
        error.refused_feature = found.map(|(_, feature)| feature.into());
    }
    // An error that is about the limit's size names the field too.
    let is_unknown_field = ["unsupported", "not supported", "unrecognized", "extra"].iter().any(|it| said.contains(it));
    let limit = is_unknown_field.then_some(limit_field(dialect));
    error.blaming(OPTIONAL.into_iter().chain([CACHE_CONTROL]).chain(limit).filter(|field| !options.is_refused(field)))
}

fn limit_field(dialect: &Dialect) -> &'static str {
    if dialect.max_completion_tokens { NEW_LIMIT } else { OLD_LIMIT }
}

fn effort_field(field: EffortField, effort: &str, choice: &Choice) -> (String, Value) {
    // OpenAI has this level only in Responses.
    let effort = if effort == "max" && choice.is_openai_reasoner { "xhigh" } else { effort };
    match field {
        EffortField::Reasoning => ("reasoning".into(), json!({"effort": effort})),
        _ => ("reasoning_effort".into(), json!(effort)),
    }
}
