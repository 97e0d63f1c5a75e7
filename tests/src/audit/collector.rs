//! A collector on loopback, which decodes requests with OpenTelemetry's own package.

use std::sync::{Arc, Mutex, MutexGuard};

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, any_value};
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use prost::Message;
use serde_json::Value;

use crate::support::server::{Request, Response, Server};

type Fault = Box<dyn Fn(&Request) -> Option<Response> + Send>;

pub struct Collector {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    fault: Option<Fault>,
    requests: Vec<Request>,
    taken: Vec<Value>,
}

impl Collector {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = Server::start(move |request| {
            let mut state = shared.lock().unwrap();
            state.requests.push(request.clone());
            if let Some(response) = state.fault.as_ref().and_then(|fault| fault(&request)) {
                return response;
            }
            assert_eq!((&*request.path, &*request.headers["content-type"]), ("/v1/logs", "application/x-protobuf"));
            let export = ExportLogsServiceRequest::decode(&*request.body).unwrap();
            let scopes = export.resource_logs.into_iter().flat_map(|logs| logs.scope_logs);
            state.taken.extend(scopes.flat_map(|scope| scope.log_records).map(attributes));
            Response::new(200, "")
        });
        Self { server, state }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// From now on it takes only the requests for which `fault` has no answer.
    pub fn fail(&self, fault: impl Fn(&Request) -> Option<Response> + Send + 'static) {
        self.state().fault = Some(Box::new(fault));
    }

    pub fn recover(&self) {
        self.state().fault = None;
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    /// The attributes of each record that it has taken, repeats too.
    pub fn records(&self) -> Vec<Value> {
        self.state().taken.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn attributes(record: LogRecord) -> Value {
    let all: Value = record.attributes.into_iter().map(|pair| (pair.key, plain(pair.value.unwrap()))).collect();
    assert!(record.time_unix_nano > 0 && all["event.name"] == record.event_name, "{all}");
    all
}

fn plain(value: AnyValue) -> Value {
    match value.value.unwrap() {
        any_value::Value::StringValue(text) => text.into(),
        any_value::Value::IntValue(number) => number.into(),
        any_value::Value::DoubleValue(number) => number.into(),
        any_value::Value::ArrayValue(items) => items.values.into_iter().map(plain).collect(),
        other => panic!("{other:?}"),
    }
}
