//! An answer that is not quite JSON gives its result, or fails at once with the cause.

use serde_json::json;

use super::fixture::{command, flawed};
use super::remote::{configure, mcp, method};
use crate::support::server::{Piece, Response, Server};
use crate::support::{Home, Model, assert_contains, model};

/// Each flaw, and what the model is told.
const CASES: [(&str, &str); 6] = [
    ("half an emoji", r"cut �, whole 😀, quoted \ud83d NaN"),
    ("NaN", r#"["NaN","-Infinity"]"#),
    ("deep", "it is nested over 128 levels deep"),
    ("print", "after a print"),
    ("cut", "it is not valid JSON (EOF while parsing"),
    ("shapeless", "it has neither a valid `result` nor a valid `error`"),
];

#[track_caller]
fn check(home: &Home, args: &[&str], cases: &[(&str, &str)]) {
    let calls = cases.iter().map(|(flaw, _)| model::call("far__probe", json!({"do": "flawed", "flaw": flaw})));
    let model = Model::script(calls.chain([model::text("done")]));
    home.run(&model, args).env("BRANT_DEFAULT_EXTENSION_TIMEOUT", "20").ok();
    for (result, (_, expected)) in model.last().tool_results().iter().zip(cases) {
        assert_contains(result, expected);
    }
}

#[track_caller]
fn check_over_http(respond: fn(Vec<u8>) -> Response, cases: &[(&str, &str)]) {
    let server = Server::start(move |request| {
        if method(&request) != "tools/call" {
            return mcp(&request);
        }
        let call = request.json();
        respond(flawed(call["params"]["arguments"]["flaw"].as_str().unwrap(), &call["id"]))
    });
    let home = Home::new();
    configure(&home, &server, json!({}));
    check(&home, &[], cases);
}

#[test]
fn from_a_child() {
    let cases = [&CASES[..], &[("Latin-1", "caf�")]].concat();
    check(&Home::new(), &["--with-extension", &command("far", "ok")], &cases);
}

#[test]
fn in_an_event() {
    let event = |answer: Vec<u8>| Response::sse([b"data: ", &answer[..], b"\n\n"].concat()).then(Piece::Stall);
    check_over_http(event, &[&CASES[..], &[("Latin-1", "it is not UTF-8")]].concat());
}

#[test]
fn in_a_body() {
    let body = |answer| Response::new(200, answer).header("content-type", "application/json");
    let causes = [("half an emoji", "hex escape"), ("NaN", "expected value"), ("deep", "recursion limit")];
    check_over_http(body, &[&causes[..], &[("Latin-1", "invalid unicode")]].concat());
}
