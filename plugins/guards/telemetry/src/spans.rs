//! Spans from a session's events, named by OpenTelemetry's conventions for generative AI.
//!
//! They hold names, counts and times. No text of the user's, the model's or a tool's enters one.

use std::collections::HashMap;
use std::time::SystemTime;

use brant_sdk::guard::Observation;
use brant_sdk::{Error, Result};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{Span, Status};

/// A long turn's spans are sent before it ends.
const BATCH: usize = 64;

#[derive(Default)]
pub struct Recorder {
    agent: String,
    session_id: String,
    turn: Option<Span>,
    request: Option<Span>,
    /// By the id of the call.
    calls: HashMap<String, Span>,
    ended: Vec<Span>,
    /// When the last thing happened, in nanoseconds.
    latest: u64,
}

impl Recorder {
    pub fn new(agent: String, session_id: String) -> Self {
        Self { agent, session_id, ..Self::default() }
    }

    /// Takes in an event, and gives the spans that are due to be sent.
    pub fn record(&mut self, observation: &Observation) -> Result<Vec<Span>> {
        let Observation { event, action, is_error, provider, model, usage, .. } = observation;
        if event == "prompt" || event == "session_end" {
            // No event tells of a turn that was cancelled, failed or met a limit. It ended with its last step.
            self.end_turn(Some("unfinished"));
        }
        self.latest = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let failure = is_error.then_some("failed");
        match (event.as_str(), action) {
            ("prompt", _) => _ = self.turn()?,
            ("model_request", _) => {
                let mut span = Span { kind: SpanKind::Client.into(), ..self.step("chat", model)? };
                span.attributes.extend([text("gen_ai.provider.name", provider), text("gen_ai.request.model", model)]);
                self.request = Some(span);
            }
            ("model_reply", _) => {
                let mut span = self.request.take();
                if let Some((span, usage)) = span.as_mut().zip(*usage) {
                    span.attributes.extend([
                        pair("gen_ai.usage.input_tokens", Value::IntValue(usage.input_tokens as i64)),
                        pair("gen_ai.usage.output_tokens", Value::IntValue(usage.output_tokens as i64)),
                    ]);
                }
                self.end(span, failure);
            }
            ("tool_start" | "tool_refused", Some(action)) => {
                let mut span = self.step("execute_tool", &action.tool)?;
                span.attributes
                    .extend([text("gen_ai.tool.name", &action.tool), text("gen_ai.tool.call.id", &action.call_id)]);
                match event.as_str() {
                    "tool_start" => _ = self.calls.insert(action.call_id.clone(), span),
                    _ => self.end(Some(span), Some("refused")),
                }
            }
            ("tool_result", Some(action)) => {
                let span = self.calls.remove(&action.call_id);
                self.end(span, failure);
            }
            ("stop", _) => self.end_turn(None),
            _ => {}
        }
        let is_due = self.turn.is_none() || event == "prompt" || self.ended.len() >= BATCH;
        Ok(if is_due { std::mem::take(&mut self.ended) } else { Vec::new() })
    }

    /// The span of the turn under way, which is the root of a trace.
    fn turn(&mut self) -> Result<&Span> {
        let turn = match self.turn.take() {
            Some(turn) => turn,
            None => Span { trace_id: random(16)?, ..self.start("invoke_agent", &self.agent)? },
        };
        Ok(self.turn.insert(turn))
    }

    fn step(&mut self, operation: &str, subject: &str) -> Result<Span> {
        let span = self.start(operation, subject)?;
        let turn = self.turn()?;
        Ok(Span { trace_id: turn.trace_id.clone(), parent_span_id: turn.span_id.clone(), ..span })
    }

    fn start(&self, operation: &str, subject: &str) -> Result<Span> {
        let session = (!self.session_id.is_empty()).then(|| text("gen_ai.conversation.id", &self.session_id));
        Ok(Span {
            span_id: random(8)?,
            name: format!("{operation} {subject}"),
            kind: SpanKind::Internal.into(),
            start_time_unix_nano: self.latest,
            attributes: [text("gen_ai.operation.name", operation)].into_iter().chain(session).collect(),
            ..Span::default()
        })
    }

    fn end(&mut self, span: Option<Span>, error: Option<&str>) {
        let Some(mut span) = span else { return };
        span.end_time_unix_nano = self.latest;
        span.status = error.map(|_| Status { code: StatusCode::Error.into(), ..Status::default() });
        span.attributes.extend(error.map(|error| text("error.type", error)));
        self.ended.push(span);
    }

    fn end_turn(&mut self, error: Option<&str>) {
        for span in std::mem::take(&mut self.calls).into_values().chain(self.request.take()) {
            self.end(Some(span), Some("unfinished"));
        }
        let turn = self.turn.take();
        self.end(turn, error);
    }
}

pub fn text(key: &str, value: &str) -> KeyValue {
    pair(key, Value::StringValue(value.into()))
}

fn pair(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}

fn random(length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).map_err(Error::other).map(|()| bytes)
}
