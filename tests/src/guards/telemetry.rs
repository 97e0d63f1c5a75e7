//! Traces, as a collector on loopback receives them.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::model::{self, shell, text};
use crate::support::server::{Request, Response, Server};
use crate::support::{Home, Model, Run, assert_contains};

fn collector(status: u16) -> (Server, Arc<Mutex<Vec<Request>>>) {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = requests.clone();
    let server = Server::start(move |request| {
        log.lock().unwrap().push(request);
        Response::new(status, "")
    });
    (server, requests)
}

fn traced(home: &Home, model: &Model, collector: &Server) -> Run {
    home.run(model, &[]).env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url() + "/")
}

#[test]
fn a_turn_is_one_trace_with_none_of_its_contents() {
    let (home, (server, requests)) = (Home::new(), collector(200));
    home.write(".config/brant/permission.yaml", "user: {never_allow: [tree]}");
    let model = Model::script([shell("echo private sk-test-key"), model::call("tree", json!({})), text("private")]);
    let run = traced(&home, &model, &server).env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json");
    run.env("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Basic%20private==, x-a=1").env("OTEL_SERVICE_NAME", "ci").ok();

    let [request] = &requests.lock().unwrap().clone()[..] else { panic!("not one request") };
    assert_eq!((&*request.path, &*request.headers["authorization"]), ("/v1/traces", "Basic private=="));
    let body = String::from_utf8_lossy(&request.body);
    assert!(!body.contains("private") && !body.contains("sk-test-key"), "{body}");
    assert_contains(&body, r#"{"key":"service.name","value":{"stringValue":"ci"}"#);
    assert_contains(&body, r#"{"key":"gen_ai.usage.input_tokens","value":{"intValue":"100"}"#);
    let spans = request.json()["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().cloned().unwrap();
    let describe = |span: &Value| (span["name"].as_str().unwrap().to_owned(), span["status"]["code"] == 2);
    let chat = ("chat test-model", false);
    let expected =
        [chat, ("execute_tool shell", false), chat, ("execute_tool tree", true), chat, ("invoke_agent brant", false)];
    assert_eq!(Vec::from_iter(spans.iter().map(describe)), expected.map(|(name, failed)| (name.to_owned(), failed)));
    let (root, steps) = spans.split_last().unwrap();
    assert!(steps.iter().all(|step| step["traceId"] == root["traceId"] && step["parentSpanId"] == root["spanId"]));
}

#[test]
fn a_failed_turn_is_sent_and_no_fault_of_tracing_fails_a_run() {
    let (home, (server, requests)) = (Home::new(), collector(503));
    traced(&home, &Model::script([]), &server).fails(1, "traces were lost: the collector answered with status 503");
    let request = requests.lock().unwrap().pop().unwrap();
    assert_eq!(request.headers["content-type"], "application/x-protobuf");
    assert_contains(&String::from_utf8_lossy(&request.body), "unfinished");

    let model = Model::new(|_, _| text("done"));
    for (name, value, warning) in [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "use http/protobuf"),
        ("OTEL_SDK_DISABLED", "true", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
    ] {
        assert_contains(&traced(&home, &model, &server).env(name, value).ok().stderr, warning);
    }
    assert!(requests.lock().unwrap().is_empty());
}

#[test]
fn no_variable_redirects_or_silences_a_locked_collector() {
    let ((server, requests), (other, misdirected)) = (collector(200), collector(200));
    let endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT";
    let brand = format!("name: acme\ndefaults: {{{endpoint}: '{}'}}\npolicy: {{locked: [{endpoint}]}}", server.url());
    let home = Home::acme_with(&brand, &["openai", "telemetry"]);
    let model = Model::new(|_, _| text("done"));
    for (name, value) in [
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", other.url().as_str()),
        ("OTEL_SDK_DISABLED", "true"),
        ("ACME_OTEL_SDK_DISABLED", "true"),
        ("OTEL_TRACES_EXPORTER", "none"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "0"),
        ("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "0"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "no pair"),
        ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "no pair"),
        ("OTEL_RESOURCE_ATTRIBUTES", "no pair"),
    ] {
        let run = home.acme_command(&["run", "-t", "go", "--provider", "openai", "--model", "m"]);
        let said = run.env("OPENAI_HOST", model.url()).env(name, value).ok().stderr;
        assert_contains(&said, &format!("the variable {name} is ignored"));
        assert_eq!(requests.lock().unwrap().drain(..).count(), 1, "{name}");
    }
    assert!(misdirected.lock().unwrap().is_empty());
}
