//! A session in the Agent Trajectory Interchange Format, which Harbor and Terminal-Bench's leaderboard read.

use brant_config::secrets::Secrets;
use brant_sdk::Result;
use brant_sdk::chat::{Message, Part, Role, ToolCall};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::export::learn_secrets;
use super::{Filter, Session, Store, Whole};
use crate::entry::Entry;

const VERSION: &str = "ATIF-v1.7";

/// The session with its subagents' sessions within it, and without secrets. `agent` is the product's name and version.
pub fn atif(store: &Store, secrets: &Secrets, id: &str, agent: (&str, &str)) -> Result<Value> {
    let mut jobs = store.list(&Filter::default())?;
    jobs.retain(|session| session.parent.is_some());
    jobs.sort_by_key(|session| session.created);
    let mut document = Exporter { store, secrets, agent, jobs }.trajectory(id)?;
    secrets.redact_value(&mut document, Secrets::redact);
    Ok(document)
}

struct Exporter<'a> {
    store: &'a Store,
    secrets: &'a Secrets,
    agent: (&'a str, &'a str),
    /// The sessions that have a parent and are not yet in the document, oldest first.
    jobs: Vec<Session>,
}

#[derive(Serialize)]
struct Step {
    step_id: usize,
    timestamp: Timestamp,
    source: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observation: Option<Observation>,
    #[serde(flatten)]
    more: Map<String, Value>,
}

#[derive(Default, Serialize)]
struct Observation {
    results: Vec<Value>,
}

impl Exporter<'_> {
    fn trajectory(&mut self, id: &str) -> Result<Value> {
        let Whole { session, entries, .. } = self.store.whole(id)?;
        learn_secrets(&session, self.secrets)?;
        let mut steps = steps_of(&entries);
        if steps.is_empty() {
            steps.push(Step::new(1, session.created, "system", "The session is empty.".into()));
        }
        let mut subagents = Vec::new();
        let own_jobs: Vec<_> = self.jobs.extract_if(.., |job| job.parent.as_deref() == Some(id)).collect();
        for job in own_jobs {
            // The log does not say which of a reply's calls began a job, so the reference belongs to the whole step.
            let begun_by = steps.iter_mut().rfind(|step| !step.tool_calls.is_empty() && step.timestamp <= job.created);
            if let Some(step) = begun_by {
                let reference = json!({"subagent_trajectory_ref": [{"trajectory_id": job.id}]});
                step.observation.get_or_insert_default().results.push(reference);
            }
            subagents.push(self.trajectory(&job.id)?);
        }
        let usage = session.total_usage;
        let model = session.model.map(|id| format!("{}/{}", id.provider, id.model));
        let mut document = json!({
            "schema_version": VERSION,
            "session_id": id,
            "trajectory_id": id,
            "agent": {"name": self.agent.0, "version": self.agent.1, "model_name": model},
            "final_metrics": {
                "total_prompt_tokens": usage.input_tokens,
                "total_completion_tokens": usage.output_tokens,
                "total_cached_tokens": usage.cache_read_tokens,
                "total_cost_usd": usage.cost_usd,
                "total_steps": steps.len(),
            },
            "steps": steps,
        });
        if !subagents.is_empty() {
            document["subagent_trajectories"] = subagents.into();
        }
        Ok(document)
    }
}

/// Each message that the model has seen is a step, and a tool's output joins the step of its call.
fn steps_of(entries: &[Entry]) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    // After a compaction's summary come copies of the latest messages, until something new is said.
    let mut is_copy = false;
    for entry in entries.iter().filter(|entry| entry.model_sees() && !entry.meta.replaces_output) {
        is_copy &= !entry.user_sees() && entry.meta.usage.is_none();
        for output in entry.message.tool_outputs() {
            let has_call = |step: &&mut Step| step.tool_calls.iter().any(|call| call["tool_call_id"] == output.id);
            if let Some(step) = steps.iter_mut().rfind(has_call) {
                let result = json!({"source_call_id": output.id, "content": output.text(), "extra": {"is_error": output.is_error}});
                step.observation.get_or_insert_default().results.push(result);
            }
        }
        if entry.message.tool_outputs().next().is_none() {
            let mut step = Step::of(steps.len() + 1, entry);
            if is_copy && !entry.meta.turn_context && !entry.meta.restarts_context {
                step.more.insert("is_copied_context".into(), true.into());
            }
            steps.push(step);
        }
        is_copy |= entry.meta.restarts_context;
    }
    steps
}

impl Step {
    fn new(step_id: usize, timestamp: Timestamp, source: &'static str, message: String) -> Self {
        Self { step_id, timestamp, source, message, tool_calls: Vec::new(), observation: None, more: Map::new() }
    }

    fn of(step_id: usize, entry: &Entry) -> Self {
        let Entry { message, meta, .. } = entry;
        let source = match message.role {
            Role::Assistant => "agent",
            Role::User if entry.user_sees() => "user",
            Role::User => "system",
        };
        let mut step = Self::new(step_id, entry.created, source, message.text());
        if meta.restarts_context {
            let kind = if step.message.is_empty() { "clear" } else { "compaction" };
            step.more.insert("extra".into(), json!({"context_management": {"type": kind, "boundary": "replace"}}));
        }
        if message.role != Role::Assistant {
            return step;
        }
        step.tool_calls = message.tool_calls().map(call_json).collect();
        step.more.extend(
            meta.origin.as_ref().map(|id| ("model_name".into(), format!("{}/{}", id.provider, id.model).into())),
        );
        step.more.extend(reasoning(message).map(|text| ("reasoning_content".into(), text.into())));
        if let Some(usage) = meta.usage {
            let metrics = json!({
                "prompt_tokens": usage.input_tokens,
                "completion_tokens": usage.output_tokens,
                "cached_tokens": usage.cache_read_tokens,
                "cost_usd": usage.cost_usd,
            });
            step.more.insert("metrics".into(), metrics);
        }
        step
    }
}

fn call_json(call: &ToolCall) -> Value {
    let mut json = json!({"tool_call_id": call.id, "function_name": call.name, "arguments": {}});
    match serde_json::from_str::<Map<String, Value>>(&call.arguments) {
        Ok(arguments) => json["arguments"] = arguments.into(),
        Err(_) => json["extra"] = json!({"unparsed_arguments": call.arguments}),
    }
    json
}

fn reasoning(message: &Message) -> Option<String> {
    let texts =
        message.parts.iter().filter_map(|part| if let Part::Reasoning(it) = part { Some(&*it.text) } else { None });
    Some(texts.collect::<String>()).filter(|text| !text.is_empty())
}
