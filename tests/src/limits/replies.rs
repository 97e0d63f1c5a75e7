//! Servers that send too much.

use serde_json::json;

use super::{assert_said, endless, limit, stating};
use crate::support::model::{call_delta, error, text};
use crate::support::plugins::Unruly;
use crate::support::server::{Response, Server};
use crate::support::{Home, Model, assert_contains};
use crate::vendors::pictures::{home_with, picture, png_of};
use crate::vendors::streams::{named, seal};
use crate::vendors::vendor::Vendor;
use crate::vendors::wires::{self, Wire};

/// Each run fails with those words.
#[track_caller]
fn check(cases: impl IntoIterator<Item = (&'static Wire, Response, String)>) {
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
    let calls = (0..=limit("completions::reply::MAX_CALLS"))
        .map(|index| json!({"choices": [{"delta": call_delta(index, "a", "{}")}]}));
    let block =
        |index| named(json!({"type": "content_block_start", "index": index, "content_block": {"type": "text"}}));
    let deep = format!("data: {}\n\n", "{\"a\":".repeat(100_000));
    check([
        (&wires::CHAT, endless(200, "data: ", blanks()), stating("sse::MAX_EVENT_BYTES", "an event over {MB} MB")),
        (&wires::CHAT, endless(200, "{", blanks()), stating("sdk::http::MAX_BODY_BYTES", "answer is over {MB} MB")),
        (&wires::CHAT, endless(400, "endless", vec![b' '; limit("failure::MAX_ERROR_BYTES")]), "endless".into()),
        (&wires::CHAT, Response::sse(deep), "recursion limit".into()),
        (&wires::CHAT, Response::events(calls), "tool calls at once".into()),
        (
            &wires::MESSAGES,
            Response::sse((0..=limit("draft::MAX_PARTS")).flat_map(block).collect::<Vec<_>>()),
            "over 2000 parts".into(),
        ),
        (
            &wires::CONVERSE,
            Response::new(200, seal(&[], &vec![b' '; limit("frames::MAX_FRAME")])),
            "the reply is damaged".into(),
        ),
    ]);
}

#[test]
fn a_price_catalogue_and_an_agents_line() {
    let (home, prices) = (Home::new().capped(), Server::start(|_| endless(200, "", vec![b' '; 16 << 20])));
    let model = Model::script([]);
    let budgeted = home.run(&model, &["--no-profile", "--max-cost", "1"]);
    budgeted
        .env("BRANT_PRICE_CATALOGUE", prices.url())
        .fails(1, &stating("catalogue::live::MAX_BYTES", "over {MB} MB"));
    let agent = home.brant(&["run", "-t", "go", "--no-profile", "--provider", "acp"]);
    agent
        .env("ACP_COMMAND", "cat /dev/zero")
        .fails(1, &stating("connection::MAX_LINE_BYTES", "over {MB} MB in a line"));
}

#[test]
#[ignore = "it moves 768 MB through unoptimised parsers"]
fn whole_replies() {
    let padded = |event: &str| format!("{event}{}\n\n", " ".repeat(16 << 20)).into_bytes();
    let frame = crate::vendors::streams::frame("event", "padding", json!(" ".repeat(16 << 20)));
    check([
        (&wires::CHAT, endless(200, "", padded("data: a")), stating("sse::MAX_STREAM_BYTES", "reply is over {MB} MB")),
        (
            &wires::OLLAMA,
            endless(200, "", padded("")),
            stating("ollama::reply::MAX_REPLY_BYTES", "reply is over {MB} MB"),
        ),
        (
            &wires::CONVERSE,
            endless(200, "", frame),
            stating("bedrock::reply::MAX_REPLY_BYTES", "reply is over {MB} MB"),
        ),
    ]);
}

#[test]
fn redirects() {
    let model = Model::new(|_, request| Response::new(307, "").header("location", &request.path));
    Home::new().capped().run(&model, &["--no-profile"]).env("BRANT_MAX_RETRIES", "0").fails(1, "too many redirects");
    assert_eq!(model.requests().len(), limit("http::MAX_REDIRECTS") + 1);
}

#[test]
fn a_list_of_models_without_end() {
    let page = |path: &str| json!({"data": [{"id": "a"}], "has_more": true, "last_id": "a".repeat(path.len())});
    let server = Server::start(move |request| Response::json(200, page(&request.path)));
    let home = Home::new().capped();
    let mut peer = home.brant(&["acp"]).env("ANTHROPIC_HOST", server.url()).with(wires::MESSAGES.env).peer(json!({}));
    let refusal = peer.refusal("_agent/providers/models", json!({"provider": "anthropic"}));
    assert_contains(&refusal, &stating("adapt::MAX_PAGES", "has over {N} pages"));
}

#[test]
fn pauses_without_end() {
    let candidate =
        json!({"content": {"parts": [{"text": "a"}]}, "finishReason": "CONTINUATION", "continuationToken": "YQ=="});
    let vendor =
        Vendor::answering(&wires::GEMINI, 200_000, move |_| Response::events([json!({"candidates": [candidate]})]));
    let output = vendor.run(&Home::new().capped(), &["--no-profile"]).output();
    assert_contains(&output.stderr, "limit on output");
    let is_continued = |request: &&crate::support::server::Request| request.json().get("continuationToken").is_some();
    assert_eq!(vendor.requests()[1..].iter().take_while(is_continued).count(), limit("reply::MAX_CONTINUATIONS"));
}

#[test]
fn refusals_without_end() {
    let most = limit("repair::MAX_STEPS");
    let model = Model::new(|index, _| error(400, &format!("max_tokens must be at most {}", 9000 - index)));
    Home::new().capped().run(&model, &["--no-profile"]).env("BRANT_MAX_TOKENS", "10000").fails(1, "must be at most");
    assert_eq!(model.requests().len(), most + 1);
}

#[test]
fn pictures() {
    let (bytes, side) = (limit("picture::MAX_BYTES"), limit("picture::MAX_SIDE"));
    let (home, model) = (home_with(picture(&png_of(side as u32 + 1, 1)), &[]).capped(), Model::script([text("ok")]));
    home.run(&model, &["--resume", "--no-profile"]).ok();
    assert_contains(&model.last().texts("user").concat(), &format!("{side} a side is the most"));

    let mut peer = home.brant(&["acp"]).model(&model).peer(json!({}));
    let id = peer.open(&home.path("work"));
    let large = json!({"type": "image", "mimeType": "image/png", "data": "AAAA".repeat(bytes / 3 + 1)});
    let refusal = peer.refusal("session/prompt", json!({"sessionId": id, "prompt": [large]}));
    assert_contains(&refusal, &format!("it is over {} MB", bytes >> 20));
}

#[test]
fn schemas() {
    let (depth, most) = (limit("schema::MAX_DEPTH"), limit("schema::MAX_SCHEMAS"));
    let sent = |schema| {
        let vendor = Vendor::script(&wires::GEMINI, [wires::GEMINI.says("ok")]);
        let home = Home::new().capped();
        let run = vendor.run(&home, &["--no-profile", "--with-builtin", "unruly"]);
        run.plugin(&Unruly::named("unruly").schema(schema).build()).ok();
        vendor.last().json()["tools"][0]["functionDeclarations"][0]["parameters"].to_string()
    };
    let deep = (0..2 * depth).fold(json!({}), |inner, _| json!({"type": "object", "properties": {"zebra": inner}}));
    assert!((depth - 1..=depth).contains(&sent(deep).matches("zebra").count()));

    // Each level has ten of the next, which would make ten million.
    let level = |level: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        json!({"type": "object", "properties": serde_json::Map::from_iter((0..10).map(|n| (format!("zebra{n}"), next.clone())))})
    };
    let mut wide = level(0);
    wide["$defs"] = (1..7).map(|number| (number.to_string(), level(number))).collect();
    assert!((most / 2..most + 100).contains(&sent(wide).matches("zebra").count()));
}
