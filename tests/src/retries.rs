//! Streams that are cut, stall or are refused.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::model::{call_delta, delta, error, text};
use crate::support::server::{Piece, Response};
use crate::support::{Home, Model};

fn half() -> Response {
    Response::events([delta(json!({"content": "Half of an"}))])
}

#[test]
fn a_passing_fault_is_retried_and_its_partial_answer_discarded() {
    let half_call = Response::events([delta(call_delta(0, "shell", r#"{"command": "touch ran"}"#))]);
    let faults = [
        half().then(Piece::Cut),
        half(),
        half_call,
        half().then(Piece::Repeat(b": ping\n\n".into())),
        error(500, "oops"),
        error(503, "busy"),
        error(429, "slow down"),
    ];
    for fault in faults {
        let (home, model) = (Home::new(), Model::script([fault.clone(), text("Whole.")]));
        let silence = if matches!(fault.pieces.last(), Some(Piece::Repeat(_))) { "3" } else { "600" };
        assert_eq!(home.run(&model, &[]).env("BRANT_STREAM_TIMEOUT", silence).ok().stdout, "Whole.\n", "{fault:?}");
        let requests = model.requests();
        assert_eq!(requests[0].body, requests[1].body);
        assert!(!home.path("work/ran").exists());
    }
}

#[test]
fn a_lasting_fault_is_not_retried() {
    for status in [400, 401, 403, 404] {
        let (home, model) = (Home::new(), Model::script([error(status, "no"), text("never")]));
        home.run(&model, &[]).fails(1, "no");
        assert_eq!(model.requests().len(), 1);
    }
}

#[test]
fn the_servers_word_on_retrying_beats_its_status() {
    let model = Model::script([error(400, "for now").header("x-should-retry", "true"), text("Whole.")]);
    assert_eq!(Home::new().run(&model, &[]).ok().stdout, "Whole.\n");
    let model = Model::script([error(500, "for good").header("x-should-retry", "false"), text("never")]);
    Home::new().run(&model, &[]).fails(1, "for good (the server asks for no retry)");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn retry_after_is_obeyed_unless_it_is_endless() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let log = times.clone();
    let model = Model::new(move |index, _| {
        log.lock().unwrap().push(Instant::now());
        [half().then(Piece::Cut), error(429, "slow down").header("retry-after", "1"), text("Whole.")][index].clone()
    });
    assert_eq!(Home::new().run(&model, &[]).ok().stdout, "Whole.\n");
    let times = times.lock().unwrap();
    assert!(times[2] - times[1] >= Duration::from_secs(1));

    let model = Model::script([error(429, "quota").header("retry-after", "86400")]);
    Home::new().run(&model, &[]).fails(1, "a wait of 86400 s");
}

#[test]
fn the_time_out_limits_silence_and_not_length() {
    let dot = format!("data: {}\n\n", delta(json!({"content": "."})));
    let model = Model::script([Response::sse("").then(Piece::Repeat(dot.into()))]);
    let home = Home::new();
    let mut child = home.run(&model, &["--output-format", "stream-json"]).env("OPENAI_TIMEOUT", "3").spawn();
    let lines = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
    // Ten fragments come each second.
    let kinds = lines.take(45).map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()["type"].clone());
    assert_eq!(kinds.collect::<Vec<_>>(), vec!["message"; 45]);
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_key_that_the_server_echoes_is_not_shown() {
    let model = Model::script([error(401, "Incorrect key: sk-test-key")]);
    Home::new().run(&model, &[]).fails(1, "Incorrect key: [redacted]");
}
