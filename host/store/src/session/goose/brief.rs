//! A session as goose lists it.

use std::borrow::Cow;
use std::thread;

use brant_base::sync::side_by_side;
use brant_sdk::Result;
use brant_sdk::chat::Usage;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::database::Fault;
use crate::session::{Filter, Kind, Session, Store};

/// A Session with no conversation. It is no `Value`, as a list may have thousands.
#[derive(Serialize)]
pub struct Brief<'a> {
    id: &'a str,
    working_dir: Cow<'a, str>,
    name: &'a str,
    user_set_name: bool,
    session_type: Kind,
    created_at: Timestamp,
    updated_at: Timestamp,
    extension_data: Empty,
    usage: Tokens,
    accumulated_usage: Tokens,
    accumulated_cost: Option<f64>,
    schedule_id: Option<&'a str>,
    recipe: Option<&'a Value>,
    user_recipe_values: Option<&'a Value>,
    conversation: (),
    message_count: u64,
    last_message_at: Option<Timestamp>,
    provider_name: Option<&'a str>,
    model_config: Option<ModelConfig<'a>>,
    archived_at: Option<&'a Value>,
    project_id: Option<&'a Value>,
    parent_session_id: Option<&'a str>,
    last_message_snippet: (),
    /// goose refuses a null here.
    #[serde(skip_serializing_if = "Option::is_none")]
    goose_mode: Option<&'a str>,
}

#[derive(Serialize)]
struct Empty {}

#[derive(Serialize)]
struct ModelConfig<'a> {
    model_name: &'a str,
    toolshim: bool,
}

#[derive(Serialize)]
struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    total_tokens: u64,
    cache_read_input_tokens: u64,
    cache_write_input_tokens: u64,
}

impl<'a> From<&'a Session> for Brief<'a> {
    fn from(session: &'a Session) -> Self {
        let kept = |key: &str| session.other.get(key);
        Self {
            id: &session.id,
            working_dir: session.working_dir.to_string_lossy(),
            name: &session.name,
            user_set_name: session.user_set_name,
            session_type: session.kind,
            created_at: session.created,
            updated_at: session.updated,
            extension_data: Empty {},
            usage: session.usage.into(),
            accumulated_usage: session.total_usage.into(),
            accumulated_cost: session.total_usage.cost_usd,
            schedule_id: session.schedule.as_deref(),
            recipe: kept("recipe"),
            user_recipe_values: kept("user_recipe_values"),
            conversation: (),
            message_count: session.message_count,
            last_message_at: (session.message_count > 0).then_some(session.updated),
            provider_name: session.model.as_ref().map(|id| &*id.provider),
            model_config: session.model.as_ref().map(|id| ModelConfig { model_name: &id.model, toolshim: false }),
            archived_at: kept("archived_at"),
            project_id: kept("project_id"),
            parent_session_id: session.parent.as_deref(),
            last_message_snippet: (),
            goose_mode: session.mode.as_deref(),
        }
    }
}

impl From<Usage> for Tokens {
    fn from(usage: Usage) -> Self {
        Self {
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            total_tokens: usage.total_tokens(),
            cache_read_input_tokens: usage.cache_read_tokens,
            cache_write_input_tokens: usage.cache_write_tokens,
        }
    }
}

impl Store {
    /// Each in JSON, as goose lists it. That takes longer than reading them, so a long list is shared among the cores.
    pub fn list_for_goose(&self, filter: &Filter) -> Result<Vec<String>> {
        let mut texts: Vec<String> = self.list_as_stored(filter)?;
        let convert = |texts: &mut [String]| {
            texts.iter_mut().try_for_each(|text| {
                *text = serde_json::to_string(&Brief::from(&serde_json::from_str::<Session>(text)?))?;
                serde_json::Result::Ok(())
            })
        };
        let share = texts.len().div_ceil(thread::available_parallelism().map_or(1, usize::from)).max(1000);
        for converted in side_by_side(texts.chunks_mut(share).collect(), convert) {
            converted.map_err(|error| Fault::from(error).explain(self.path()))?;
        }
        Ok(texts)
    }
}
