//! Clients of `acp` and `serve` that ask too much, or read too little.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{limit, stating};
use crate::support::model::{call, shell, text};
use crate::support::server::{Piece, Response, Server};
use crate::support::{Home, Model, Peer, assert_contains, wait_until};

fn session(home: &Home, model: &Model) -> (Peer, String) {
    let mut peer = home.brant(&["acp"]).model(model).peer(json!({}));
    let id = peer.open(&home.path("work"));
    (peer, id)
}

#[test]
fn an_attached_text() {
    let home = Home::new().capped();
    let data = BASE64_STANDARD.encode("a".repeat(limit("custom_methods::attachments::MAX_TEXT_BYTES") + 1));
    let refusal =
        home.brant(&["acp"]).peer(json!({})).refusal("_agent/attachments/read", json!({"name": "a", "data": data}));
    assert_contains(&refusal, "MB of text");
}

#[test]
fn sessions_that_a_search_finds() {
    let (home, model, most) = (Home::new().capped(), Model::new(|_, _| text("ok")), limit("sessions::MAX_FOUND"));
    let (mut peer, id) = session(&home, &model);
    peer.prompt(&id, "zebra");
    let export = home.brant(&["session", "export", "--session-id", &id, "--format", "json"]).ok().json();
    for number in 0..most {
        let copy = json!({"id": format!("20260101_{number}"), "working_dir": export["working_dir"], "conversation": export["conversation"]});
        home.write("work/copy.json", copy.to_string());
        home.brant(&["session", "import", "copy.json"]).ok();
    }
    let found = peer.call("_agent/sessions/search", json!({"words": "zebra"}));
    assert_eq!((found["sessions"].as_array().unwrap().len(), &found["hasMore"]), (most, &json!(true)));
}

#[test]
fn live_output() {
    let command = "for n in 1 2 3; do seq 1500; sleep 0.2; done; echo zebra; until test -e go; do sleep 0.01; done";
    let (home, model) = (Home::new().capped(), Model::script([shell(command), text("done")]));
    let (mut peer, id) = session(&home, &model);
    let turn = peer.begin_prompt(&id, "go");
    let output =
        |message: &Value| message["params"]["update"]["content"][0]["content"]["text"].as_str().map(String::from);
    let shown =
        output(&peer.until(|message| output(message).is_some_and(|text| text.contains("1500\nzebra")))).unwrap();
    home.write("work/go", "");
    peer.reply_to(turn);
    assert!(shown.len() <= limit("events::LIVE_OUTPUT") + 20, "{}", shown.len());
}

#[test]
fn a_change_to_a_large_file_is_shown_without_a_diff() {
    let has_diff = |bytes: usize| {
        let edit = call("edit", json!({"path": "a", "before": "heron", "after": "egret"}));
        let (home, model) = (Home::new().capped(), Model::script([edit, text("done")]));
        home.write("work/a", format!("heron\n{}", "a".repeat(bytes)));
        let (mut peer, id) = session(&home, &model);
        peer.prompt(&id, "go");
        assert!(home.read("work/a").starts_with("egret"));
        json!(peer.heard).to_string().contains(r#""type":"diff""#)
    };
    assert_eq!([has_diff(1), has_diff(limit("files::MAX_DIFF_BYTES"))], [true, false]);
}

#[test]
fn messages_that_wait() {
    let (home, model) = (Home::new().capped(), Model::script([Response::sse("").then(Piece::Stall)]));
    let (mut peer, id) = session(&home, &model);
    peer.begin_prompt(&id, "go");
    wait_until("the turn has begun", || !model.requests().is_empty());
    let message = json!({"sessionId": id, "prompt": [{"type": "text", "text": "more"}]});
    for _ in 0..limit("inbox::MAX_WAITING") {
        peer.call("_agent/session/steer", message.clone());
    }
    assert_contains(&peer.refusal("_agent/session/steer", message), "messages are waiting already");
}

#[test]
fn connections() {
    brant_system::process::allow_more_files();
    let home = Home::new().capped();
    let served = home.brant(&["serve"]).served();
    let ask = || {
        let mut stream = TcpStream::connect(&served.address).unwrap();
        stream.write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        let status = BufReader::new(&stream).lines().next().unwrap().unwrap();
        (stream, status)
    };
    let held: Vec<_> = (0..limit("listen::MAX_CONNECTIONS")).map(|_| ask()).collect();
    assert!(held.iter().all(|(_, status)| status.contains("200")));
    assert_contains(&ask().1, "503");
    drop(held);
    wait_until("there is room again", || ask().1.contains("200"));
}

#[test]
fn a_client_that_reads_nothing_is_cut_off() {
    let home = Home::new().capped();
    let served = home.brant(&["serve"]).served();
    // An answer repeats its request's id.
    let request =
        json!({"jsonrpc": "2.0", "id": "a".repeat(limit("client::MAX_BEHIND") / 16), "method": "a"}).to_string();
    let mut socket = served.socket();
    let sent = (0..24).take_while(|_| socket.send(request.as_str().into()).is_ok()).count();
    let answers = (0..sent).map_while(|_| socket.read().ok()).filter(|message| message.is_text()).count();
    assert!(sent > 16 && answers < 16, "{answers} answers to {sent} requests");
    served.peer().call("session/list", json!({}));
}

/// Requests that move one session wait for each other, and the first of them for an MCP server that does not answer.
#[test]
#[cfg(target_os = "linux")]
fn requests_under_way() {
    let (most, stalling) = (limit("acp::MAX_REQUESTS"), Server::start(|_| Response::sse("").then(Piece::Stall)));
    let (home, model) = (Home::new().capped_with_threads(most + most / 10), Model::script([text("ok")]));
    let id = home.run(&model, &["--output-format", "json"]).ok().json()["metadata"]["session_id"].take();
    let mut served = home.brant(&["serve"]).model(&model).served();
    let mut peer = served.peer();
    let servers = json!([{"type": "http", "name": "far", "url": stalling.url(), "headers": []}]);
    peer.begin("session/load", json!({"sessionId": id, "cwd": home.path("work"), "mcpServers": servers}));
    for _ in 1..most {
        peer.begin("session/close", json!({"sessionId": id}));
    }
    let refusal = peer.refusal("session/list", json!({}));
    let status = std::fs::read_to_string(format!("/proc/{}/status", served.child.id())).unwrap();
    served.child.kill().unwrap();
    assert_contains(&refusal, &stating("acp::MAX_REQUESTS", "{N} requests are under way"));
    // The cap makes room for the stacks, so what is really used is checked here.
    let peak = crate::support::kilobytes_in(&status, "VmHWM:");
    assert!(peak.is_some_and(|kilobytes| kilobytes < 512 << 10), "{status}");
}
