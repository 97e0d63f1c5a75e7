//! One request to a collector, in OTLP over HTTP.

use std::io::Read;
use std::time::Duration;

use brant_sdk::audit::Collector;
use brant_sdk::{Host, Result};
use jiff::Timestamp;
use opentelemetry_proto::tonic::collector::logs::v1::{ExportLogsServiceRequest, ExportLogsServiceResponse};
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;
use serde_json::Value;

use crate::attribute;
use crate::entry::{self, Entry};

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: u64 = 64 << 10;

/// What the collector made of a request. Its own words are left out, as they may quote a header.
pub enum Answer {
    /// It has taken the request, less so many of its records.
    Taken {
        rejected: u64,
    },
    TooLarge,
    BadData,
    /// The protocol has it tried again later.
    Busy {
        status: u16,
        retry_after: Option<Duration>,
    },
    /// The protocol forbids trying it again.
    Refused {
        status: u16,
    },
}

/// It fails if there is no answer.
pub fn post(host: &Host, collector: &Collector, product: &str, entries: &[Entry]) -> Result<Answer> {
    let body = export_request(product, entries, collector.contents).encode_to_vec();
    let mut request = host.post(format!("{}/v1/logs", collector.endpoint)).timeout(TIMEOUT);
    for (name, value) in &collector.headers {
        request = request.header(name, value);
    }
    let response = request.body("application/x-protobuf", &body).send()?;
    Ok(match response.status() {
        // A network's sign-in page says 200 to anything.
        200..300 if response.header("content-type").is_some_and(|kind| kind.starts_with("text/html")) => {
            Answer::Busy { status: response.status(), retry_after: None }
        }
        200..300 => {
            let mut bytes = Vec::new();
            response.take(MAX_ANSWER_BYTES).read_to_end(&mut bytes)?;
            let partial = ExportLogsServiceResponse::decode(&*bytes).ok().and_then(|answer| answer.partial_success);
            Answer::Taken { rejected: partial.map_or(0, |partial| partial.rejected_log_records.max(0) as u64) }
        }
        400 => Answer::BadData,
        413 => Answer::TooLarge,
        status @ (429 | 502 | 503 | 504) => Answer::Busy { status, retry_after: response.retry_after() },
        status => Answer::Refused { status },
    })
}

fn export_request(product: &str, entries: &[Entry], with_contents: bool) -> ExportLogsServiceRequest {
    let scope = InstrumentationScope { name: "audit".into(), ..InstrumentationScope::default() };
    let log_records = entries.iter().map(|entry| log_record(entry, with_contents)).collect();
    let logs = ResourceLogs {
        resource: Some(Resource {
            attributes: vec![attribute("service.name", &product.into())],
            ..Resource::default()
        }),
        scope_logs: vec![ScopeLogs { scope: Some(scope), log_records, ..ScopeLogs::default() }],
        ..ResourceLogs::default()
    };
    ExportLogsServiceRequest { resource_logs: vec![logs] }
}

fn log_record(entry: &Entry, with_contents: bool) -> LogRecord {
    let time = entry::text(entry, attribute::TIME).parse::<Timestamp>().map_or(0, |time| time.as_nanosecond() as u64);
    let event = entry::text(entry, attribute::EVENT);
    let is_sent = |key: &str| key != attribute::TIME && (with_contents || key != attribute::CONTENT);
    let severity = if event == entry::UNDELIVERED { SeverityNumber::Warn } else { SeverityNumber::Info };
    LogRecord {
        time_unix_nano: time,
        observed_time_unix_nano: time,
        severity_number: severity.into(),
        // It is an attribute too, as older collectors drop this field.
        event_name: event.into(),
        body: Some(any_value(&format!("{event} {}", entry::summary(entry)).trim_end().into())),
        attributes: entry.iter().filter(|(key, _)| is_sent(key)).map(|(key, value)| attribute(key, value)).collect(),
        ..LogRecord::default()
    }
}

fn attribute(key: &str, value: &Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(any_value(value)), ..KeyValue::default() }
}

fn any_value(value: &Value) -> AnyValue {
    let value = match value {
        Value::String(text) => any_value::Value::StringValue(text.clone()),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => any_value::Value::IntValue(whole),
            None => any_value::Value::DoubleValue(number.as_f64().unwrap_or_default()),
        },
        Value::Array(items) => {
            any_value::Value::ArrayValue(ArrayValue { values: items.iter().map(any_value).collect() })
        }
        other => any_value::Value::StringValue(other.to_string()),
    };
    AnyValue { value: Some(value) }
}
