//! Servers that send too much.

use serde_json::json;

use super::assert_said;
use crate::support::model::call_delta;
use crate::support::server::{Piece, Response, Server};
use crate::support::{Home, Model};
use crate::vendors::streams::{named, seal};
use crate::vendors::wires::{self, Wire};

/// `start`, and then `piece` without end.
fn endless(status: u16, start: &str, piece: Vec<u8>) -> Response {
    Response::new(status, start).then(Piece::Repeat(piece))
}

/// Each run fails with those words.
#[track_caller]
fn check(cases: impl IntoIterator<Item = (&'static Wire, Response, &'static str)>) {
    let home = Home::new().capped();
    assert_said(cases.into_iter().map(|(wire, response, expected)| {
        let server = Server::start(move |request| match request.path == wire.path {
            true => response.clone(),
            false => Response::json(200, wire.describe.map(|describe| describe(200_000)).unwrap_or_default()),
        });
        let args = [
            "run",
            "-q",
            "-t",
            "go",
            "--no-session",
            "--no-profile",
            "--provider",
            wire.provider,
            "--model",
            wire.model,
        ];
        let run = home.brant(&args).env(wire.host, server.url()).env("BRANT_MAX_RETRIES", "0");
        (run.with(wire.env).output().expect(1).stderr, expected)
    }));
}

#[test]
fn events_answers_and_parts() {
    let blanks = || vec![b' '; 16 << 20];
    let calls = (0..1001).map(|index| json!({"choices": [{"delta": call_delta(index, "a", "{}")}]}));
    let block =
        |index| named(json!({"type": "content_block_start", "index": index, "content_block": {"type": "text"}}));
    let deep = format!("data: {}\n\n", "{\"a\":".repeat(100_000));
    check([
        (&wires::CHAT, endless(200, "data: ", blanks()), "an event over 64 MB"),
        (&wires::CHAT, endless(200, "{", blanks()), "answer is over 64 MB"),
        (&wires::CHAT, endless(400, "endless", blanks()), "endless"),
        (&wires::CHAT, Response::sse(deep), "recursion limit"),
        (&wires::CHAT, Response::events(calls), "over 1000 tool calls"),
        (&wires::CHAT, Response::new(307, "").header("location", wires::CHAT.path), "too many redirects"),
        (&wires::MESSAGES, Response::sse((0..2001).flat_map(block).collect::<Vec<_>>()), "over 2000 parts"),
        (&wires::CONVERSE, Response::new(200, seal(&[], &vec![b' '; 25 << 20])), "the reply is damaged"),
    ]);
}

#[test]
fn a_price_catalogue_and_an_agents_line() {
    let (home, prices) = (Home::new().capped(), Server::start(|_| endless(200, "", vec![b' '; 16 << 20])));
    let model = Model::script([]);
    let budgeted = home.run(&model, &["--no-profile", "--max-cost", "1"]);
    budgeted.env("BRANT_PRICE_CATALOGUE", prices.url()).fails(1, "over 16 MB");
    let agent = home.brant(&["run", "-t", "go", "--no-profile", "--provider", "acp"]);
    agent.env("ACP_COMMAND", "cat /dev/zero").fails(1, "over 64 MB in a line");
}

#[test]
#[ignore = "it moves 768 MB through unoptimised parsers"]
fn whole_replies() {
    let padded = |event: &str| format!("{event}{}\n\n", " ".repeat(16 << 20)).into_bytes();
    let frame = crate::vendors::streams::frame("event", "padding", json!(" ".repeat(16 << 20)));
    check([
        (&wires::CHAT, endless(200, "", padded("data: a")), "reply is over 256 MB"),
        (&wires::OLLAMA, endless(200, "", padded("")), "reply is over 256 MB"),
        (&wires::CONVERSE, endless(200, "", frame), "reply is over 256 MB"),
    ]);
}
