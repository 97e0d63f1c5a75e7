//! A session in the Agent Trajectory Interchange Format, which Harbor and Terminal-Bench's leaderboard read.

use std::collections::{HashMap, VecDeque};

use brant_config::secrets::Secrets;
use brant_sdk::Result;
use brant_sdk::chat::{Message, Part, Role, ToolCall};
use jiff::Timestamp;
use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::document::{OneByOne, masked};
use super::export::learn_secrets;
use super::{Filter, Session, Store};
use crate::entry::Entry;

const VERSION: &str = "ATIF-v1.7";

/// A session with its subagents' sessions within it, and without secrets. Its log is read as it is serialised.
pub struct Trajectory<'a> {
    store: &'a Store,
    secrets: &'a Secrets,
    /// The product's name and version.
    agent: (&'a str, &'a str),
    session: Session,
    subagents: Vec<Self>,
}

/// What a first reading of a log shows.
#[derive(Default)]
struct Survey {
    entries: usize,
    /// How many results each step has.
    results: Vec<usize>,
    /// The indexes and times of the steps that have calls.
    with_calls: Vec<(usize, Timestamp)>,
}

/// Each message that the model has seen is a step, and a tool's output joins the step of its call.
#[derive(Default)]
struct Steps {
    count: usize,
    /// The index of the latest step with each call's id.
    step_of_call: HashMap<String, usize>,
    /// After a compaction's summary come copies of the latest messages, until something new is said.
    is_copy: bool,
}

enum Piece {
    Step(Box<Step>),
    /// For the step with this index.
    Result(usize, Value),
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

impl<'a> Trajectory<'a> {
    pub fn new(store: &'a Store, secrets: &'a Secrets, id: &str, agent: (&'a str, &'a str)) -> Result<Self> {
        let mut jobs = store.list(&Filter::default())?;
        jobs.retain(|session| session.parent.is_some());
        jobs.sort_by_key(|session| session.created);
        Self::with_jobs(store, secrets, id, agent, &mut jobs)
    }

    /// `jobs` are the sessions that have a parent and are not yet in the document, oldest first.
    fn with_jobs(
        store: &'a Store,
        secrets: &'a Secrets,
        id: &str,
        agent: (&'a str, &'a str),
        jobs: &mut Vec<Session>,
    ) -> Result<Self> {
        let outline = store.outline(id)?;
        learn_secrets(&outline, secrets)?;
        let session = outline.session;
        let own_jobs: Vec<_> = jobs.extract_if(.., |job| job.parent.as_deref() == Some(id)).collect();
        let subagents = own_jobs.iter().map(|job| Self::with_jobs(store, secrets, &job.id, agent, jobs));
        Ok(Self { store, secrets, agent, session, subagents: subagents.collect::<Result<_>>()? })
    }

    fn survey(&self) -> Result<Survey> {
        let mut survey = Survey::default();
        let mut steps = Steps::default();
        for entry in self.store.entries_from(&self.session.id, 0)? {
            survey.entries += 1;
            for piece in steps.read(&entry?) {
                match piece {
                    Piece::Result(index, _) => survey.results[index] += 1,
                    Piece::Step(step) => {
                        if !step.tool_calls.is_empty() {
                            survey.with_calls.push((survey.results.len(), step.timestamp));
                        }
                        survey.results.push(0);
                    }
                }
            }
        }
        Ok(survey)
    }

    /// Each step, as soon as it has all its results.
    fn steps(&self, survey: &Survey) -> Result<impl Iterator<Item = Result<Step>>> {
        let mut entries = self.store.entries_from(&self.session.id, 0)?.take(survey.entries);
        let mut steps = Steps::default();
        let mut open = VecDeque::<Step>::new();
        let mut given = 0;
        let is_whole = |step: &Step| {
            step.observation.as_ref().map_or(0, |it| it.results.len()) == survey.results[step.step_id - 1]
        };
        Ok(std::iter::from_fn(move || {
            while !open.front().is_some_and(is_whole) {
                let entry = match entries.next()? {
                    Ok(entry) => entry,
                    Err(error) => return Some(Err(error)),
                };
                for piece in steps.read(&entry) {
                    match piece {
                        Piece::Step(step) => open.push_back(*step),
                        Piece::Result(index, result) => open[index - given].add_result(result),
                    }
                }
            }
            given += 1;
            open.pop_front().map(Ok)
        }))
    }

    /// The references to the subagents, by the index of the step that began each.
    fn references(&self, survey: &Survey) -> HashMap<usize, Vec<Value>> {
        let mut references = HashMap::<_, Vec<_>>::new();
        for Self { session: job, .. } in &self.subagents {
            // The log does not say which of a reply's calls began a job, so the reference belongs to the whole step.
            if let Some((index, _)) = survey.with_calls.iter().rfind(|(_, time)| *time <= job.created) {
                let reference = json!({"subagent_trajectory_ref": [{"trajectory_id": job.id}]});
                references.entry(*index).or_default().push(reference);
            }
        }
        references
    }

    /// The fields before the steps.
    fn head(&self, steps: usize) -> Value {
        let Session { id, model, total_usage: usage, .. } = &self.session;
        let model = model.as_ref().map(|id| format!("{}/{}", id.provider, id.model));
        json!({
            "schema_version": VERSION,
            "session_id": id,
            "trajectory_id": id,
            "agent": {"name": self.agent.0, "version": self.agent.1, "model_name": model},
            "final_metrics": {
                "total_prompt_tokens": usage.input_tokens,
                "total_completion_tokens": usage.output_tokens,
                "total_cached_tokens": usage.cache_read_tokens,
                "total_cost_usd": usage.cost_usd,
                "total_steps": steps,
            },
        })
    }
}

impl Serialize for Trajectory<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let survey = self.survey().map_err(S::Error::custom)?;
        let mut map = serializer.serialize_map(None)?;
        let head = masked(self.secrets, self.head(survey.results.len().max(1)));
        for (key, value) in head.as_object().into_iter().flatten() {
            map.serialize_entry(key, value)?;
        }
        let stand_in = || Ok(Step::new(1, self.session.created, "system", "The session is empty.".into()));
        let steps = self.steps(&survey).map_err(S::Error::custom)?.chain(survey.results.is_empty().then(stand_in));
        let mut references = self.references(&survey);
        let mut steps = steps.map(|step| -> Result<Value> {
            let mut step = step?;
            for reference in references.remove(&(step.step_id - 1)).unwrap_or_default() {
                step.add_result(reference);
            }
            Ok(masked(self.secrets, serde_json::to_value(step)?))
        });
        map.serialize_entry("steps", &OneByOne::new(&mut steps))?;
        if !self.subagents.is_empty() {
            map.serialize_entry("subagent_trajectories", &self.subagents)?;
        }
        map.end()
    }
}

impl Steps {
    fn read(&mut self, entry: &Entry) -> Vec<Piece> {
        let mut pieces = Vec::new();
        if !entry.model_sees() || entry.meta.replaces_output {
            return pieces;
        }
        self.is_copy &= !entry.user_sees() && entry.meta.usage.is_none();
        for output in entry.message.tool_outputs() {
            if let Some(index) = self.step_of_call.get(&output.id) {
                let result = json!({"source_call_id": output.id, "content": output.text(), "extra": {"is_error": output.is_error}});
                pieces.push(Piece::Result(*index, result));
            }
        }
        if entry.message.tool_outputs().next().is_none() {
            let mut step = Step::of(self.count + 1, entry);
            if self.is_copy && !entry.meta.turn_context && !entry.meta.restarts_context {
                step.more.insert("is_copied_context".into(), true.into());
            }
            if entry.message.role == Role::Assistant {
                self.step_of_call.extend(entry.message.tool_calls().map(|call| (call.id.clone(), self.count)));
            }
            self.count += 1;
            pieces.push(Piece::Step(Box::new(step)));
        }
        self.is_copy |= entry.meta.restarts_context;
        pieces
    }
}

impl Step {
    fn new(step_id: usize, timestamp: Timestamp, source: &'static str, message: String) -> Self {
        Self { step_id, timestamp, source, message, tool_calls: Vec::new(), observation: None, more: Map::new() }
    }

    fn add_result(&mut self, result: Value) {
        self.observation.get_or_insert_default().results.push(result);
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
