//! The `json` and `stream-json` formats, in goose's shapes.

use brant_agent::Agent;
use brant_context::{Event, Frontend, Stop};
use brant_sdk::Result;
use brant_sdk::chat::{Message, Part, Role, Text};
use brant_store::entry::{Entry, Meta};
use brant_store::session::OneByOne;
use brant_store::session::goose::message_json;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::commands::document::{print, write_json};
use crate::out;

/// The front end of both formats. Nobody is there to ask.
pub struct Json {
    pub streams: bool,
}

impl Frontend for Json {
    fn configure(&self, settings: &brant_config::settings::Settings) {
        out::configure_debug(settings);
    }

    fn event(&self, event: Event<'_>) {
        let fragment = |id: &str, part| {
            let message = Message { role: Role::Assistant, parts: vec![part] };
            message_line(&Entry { id: id.into(), ..Entry::new(message, Meta::default()) })
        };
        let line = match event {
            Event::Warning(warning) => return out::note(format_args!("warning: {}", out::inert(warning))),
            Event::Debug(line) => return out::debug(line),
            _ if !self.streams => return,
            Event::Text { id, text } => fragment(id, Part::text(text)),
            Event::Reasoning { id, text } => fragment(id, Part::Reasoning(Text { text: text.into(), opaque: None })),
            Event::Retry { error, .. } => json!({"type": "retry", "error": error.message}),
            Event::Recorded(entry) if entry.user_sees() => {
                // The text has gone out in fragments, and the prompt is not echoed.
                let mut rest = entry.clone();
                rest.message.parts.retain(|part| matches!(part, Part::ToolCall(_) | Part::ToolOutput(_)));
                if rest.message.parts.is_empty() {
                    return;
                }
                message_line(&rest)
            }
            _ => return,
        };
        // If the output is broken, the last line finds that out too, and reports it.
        let _ = out::line(line);
    }
}

impl Json {
    /// Writes the one object of `json`, or the last line of `stream-json`. `said` is a slash command's answer.
    pub fn finish(
        &self,
        agent: Option<&Agent>,
        said: Option<&str>,
        result: Option<Value>,
        outcome: &Result<Stop>,
    ) -> Result<()> {
        let failure = match outcome {
            Ok(Stop::Done) => None,
            Ok(stop) => Some(stop.to_string()),
            Err(error) => Some(error.to_string()),
        };
        let result = result.or(said.map(Value::from)).filter(|_| failure.is_none());
        let said = said.map(|text| Entry::new(Message::assistant(text), Meta::default()));
        let mut summary = totals(agent);
        summary.extend(failure.clone().map(|error| ("error".into(), error.into())));
        if self.streams {
            if let Some(entry) = &said {
                out::line(message_line(entry))?;
            }
            summary.shift_insert(0, "type".into(), if failure.is_some() { "error" } else { "complete" }.into());
            summary.insert("result".into(), json!(result));
            return out::line(Value::Object(summary));
        }
        summary.insert("status".into(), if failure.is_some() { "error" } else { "completed" }.into());
        let log = agent.map(|agent| agent.log().entries_from(0)).transpose()?.into_iter().flatten();
        let shown = log.filter(|entry| entry.as_ref().map_or(true, Entry::user_sees)).chain(said.map(Ok));
        let mut messages = shown.map(|entry| entry.map(|entry| message_json(&entry)));
        let whole = Whole { messages: OneByOne::new(&mut messages), metadata: summary, result };
        print(&|writer| write_json(writer, &whole))
    }
}

#[derive(Serialize)]
struct Whole<'a> {
    messages: OneByOne<'a>,
    metadata: Map<String, Value>,
    result: Option<Value>,
}

fn message_line(entry: &Entry) -> Value {
    json!({"type": "message", "message": message_json(entry)})
}

fn totals(agent: Option<&Agent>) -> Map<String, Value> {
    let usage = agent.map(|agent| agent.scope().ledger.total()).unwrap_or_default();
    let fields = [
        ("total_tokens", Some(usage.total_tokens().into())),
        ("input_tokens", Some(usage.input_tokens.into())),
        ("output_tokens", Some(usage.output_tokens.into())),
        ("cache_read_input_tokens", Some(usage.cache_read_tokens.into())),
        ("cache_write_input_tokens", Some(usage.cache_write_tokens.into())),
        ("cost_usd", usage.cost_usd.map(Value::from)),
        ("session_id", agent.and_then(|agent| agent.scope().state.session_id.as_deref()).map(Value::from)),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}
