//! Sending spans as OTLP over HTTP, without holding up the session.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use brant_sdk::service::Level;
use brant_sdk::{Context, Error, Host, Result};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use percent_encoding::percent_decode_str;
use prost::Message;

use crate::spans::text;

/// Past this many unanswered requests, spans are dropped.
const MAX_PENDING: usize = 8;

#[derive(Clone)]
pub struct Exporter(Arc<Shared>);

struct Shared {
    host: Host,
    url: String,
    headers: BTreeMap<String, String>,
    is_json: bool,
    timeout: Duration,
    resource: Resource,
    pending: Mutex<usize>,
    answered: Condvar,
    has_warned: AtomicBool,
}

impl Exporter {
    /// None if the settings turn traces off.
    pub fn configured(host: &Host) -> Result<Option<Self>> {
        let setting = |name: &str| host.setting(name).map(|value| value.map(|value| value.trim().to_owned()));
        let option = |name: &str| -> Result<String> {
            let general = setting(&format!("OTEL_EXPORTER_OTLP_{name}"))?;
            Ok(setting(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))?.or(general).unwrap_or_default().to_lowercase())
        };
        let exporters = setting("OTEL_TRACES_EXPORTER")?.unwrap_or_default().to_lowercase();
        let general =
            setting("OTEL_EXPORTER_OTLP_ENDPOINT")?.map(|it| format!("{}/v1/traces", it.trim_end_matches('/')));
        let is_on = host.flag("OTEL_SDK_DISABLED")? != Some(true) && exporters.split(',').any(|it| it.trim() == "otlp");
        let Some(url) = setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")?.or(general).filter(|_| is_on) else {
            return Ok(None);
        };
        let is_json = match option("PROTOCOL")?.as_str() {
            "http/protobuf" => false,
            "http/json" => true,
            other => {
                return Err(Error::invalid(format_args!("the protocol is `{other}`; use http/protobuf or http/json")));
            }
        };
        let timeout =
            option("TIMEOUT")?.parse().map_err(|_| Error::invalid("give the timeout in whole milliseconds"))?;
        let headers = match host.secret("OTEL_EXPORTER_OTLP_TRACES_HEADERS")? {
            None => host.secret("OTEL_EXPORTER_OTLP_HEADERS")?,
            own => own,
        };

        let info = host.info()?;
        let mut attributes =
            BTreeMap::from([("service.name".into(), info.name), ("service.version".into(), info.version)]);
        attributes.extend(pairs(setting("OTEL_RESOURCE_ATTRIBUTES")?).context("OTEL_RESOURCE_ATTRIBUTES")?);
        attributes.extend(setting("OTEL_SERVICE_NAME")?.map(|name| ("service.name".into(), name)));
        let attributes = attributes.iter().map(|(key, value)| text(key, value)).collect();
        Ok(Some(Self(Arc::new(Shared {
            host: host.unbound(),
            url,
            headers: pairs(headers).context("the headers")?,
            is_json,
            timeout: Duration::from_millis(timeout),
            resource: Resource { attributes, ..Resource::default() },
            pending: Mutex::default(),
            answered: Condvar::new(),
            has_warned: AtomicBool::default(),
        }))))
    }

    pub fn send(&self, spans: Vec<Span>) -> Result<()> {
        if spans.is_empty() {
            return Ok(());
        }
        let mut pending = self.0.pending();
        if *pending == MAX_PENDING {
            self.0.warn("the collector does not answer");
            return Ok(());
        }
        let shared = self.0.clone();
        std::thread::Builder::new().spawn(move || {
            shared.post(spans).unwrap_or_else(|error| shared.warn(&error.message));
            *shared.pending() -= 1;
            shared.answered.notify_all();
        })?;
        *pending += 1;
        Ok(())
    }

    /// Waits for what is under way, up to the timeout.
    pub fn wait(&self) {
        let waited = self.0.answered.wait_timeout_while(self.0.pending(), self.0.timeout, |pending| *pending > 0);
        if waited.is_ok_and(|(_, wait)| wait.timed_out()) {
            self.0.warn("the collector does not answer");
        }
    }
}

impl Shared {
    fn post(&self, spans: Vec<Span>) -> Result<()> {
        let scope_spans = vec![ScopeSpans { spans, ..ScopeSpans::default() }];
        let traces = ResourceSpans { resource: Some(self.resource.clone()), scope_spans, ..ResourceSpans::default() };
        let export = ExportTraceServiceRequest { resource_spans: vec![traces] };
        let (content_type, body) = match self.is_json {
            true => ("application/json", serde_json::to_vec(&export)?),
            false => ("application/x-protobuf", export.encode_to_vec()),
        };
        let request = self.headers.iter().fold(self.host.post(&self.url), |it, (name, value)| it.header(name, value));
        // The body of a refusal is not shown, as it may quote a header.
        match request.body(content_type, &body).send()?.status() {
            200..300 => Ok(()),
            status => Err(Error::other(format_args!("the collector answered with status {status}"))),
        }
    }

    fn pending(&self) -> MutexGuard<'_, usize> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn warn(&self, cause: &str) {
        if !self.has_warned.swap(true, Ordering::Relaxed) {
            self.host.log(Level::Warning, format!("traces were lost: {cause}"));
        }
    }
}

/// Reads `a=1,b=two%20words`.
fn pairs(text: Option<String>) -> Result<BTreeMap<String, String>> {
    let decode = |part: &str| percent_decode_str(part.trim()).decode_utf8_lossy().into_owned();
    let items = text.as_deref().unwrap_or_default().split(',').filter(|item| !item.trim().is_empty());
    let pairs = items.map(|item| item.split_once('=').map(|(key, value)| (decode(key), decode(value))));
    pairs.collect::<Option<_>>().ok_or_else(|| Error::invalid("write name=value pairs, separated by commas"))
}
