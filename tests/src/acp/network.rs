//! `serve`: who gets in, and sessions that outlast their clients.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Barrier};

use tungstenite::protocol::frame::coding::CloseCode;

use super::*;
use crate::limits::limit;
use crate::support::{SECRET, number_in};

/// The status of the answer to a request with these lines of header.
fn status(mut stream: impl Read + Write, start: &str, headers: &[&str]) -> u16 {
    let host = if headers.iter().any(|it| it.starts_with("Host")) { "" } else { "Host: localhost:1\r\n" };
    let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    write!(stream, "{start} HTTP/1.1\r\n{host}{headers}\r\n").unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap()[9..12].parse().unwrap()
}

#[test]
fn only_the_secret_from_a_known_place_gets_in() {
    let home = Home::new().capped();
    home.brant(&["serve", "--port", "0"]).fails(1, "BRANT_SERVER__SECRET_KEY");
    home.write(".config/brant/secrets.yaml", "BRANT_SERVER__SECRET_KEY: ''");
    home.brant(&["serve", "--port", "0", "--until-stdin-closes"]).fails(1, "BRANT_SERVER__SECRET_KEY");
    home.brant(&["serve", "--port", "0", "--dangerously-unauthenticated", "--allowed-origin", "*"])
        .fails(1, "one origin");
    let (key, bearer) = (&*format!("X-Secret-Key: {SECRET}"), &*format!("Authorization: Bearer {SECRET}"));
    let (json, upgrade) = ("Content-Type: application/json", "Upgrade: websocket");
    let too_much = limit("acp::MAX_MESSAGE") + 1;
    let too_long = format!("Content-Length: {too_much}");
    let usual = home.brant(&["serve"]).served();
    let listed = home.brant(&["serve", "--allowed-origin", "https://App.example/"]).served();
    for (served, start, headers, expected) in [
        (&usual, "GET /health", &[][..], 200),
        (&usual, "GET /acp", &[upgrade], 401),
        (&usual, "POST /acp?token=wrong", &["X-Secret-Key: wrong", json], 401),
        (&usual, "GET /acp", &[key], 406),
        (&usual, "GET /acp", &[bearer, "Origin: http://127.0.0.1:9"], 406),
        (&usual, "GET /acp", &[key, upgrade, "Origin: https://evil.example"], 403),
        (&usual, "GET /acp", &[key, "Origin: http://localhost.evil.example"], 403),
        (&usual, "GET /acp", &[key, "Origin: null"], 403),
        (&usual, "GET /acp", &[key, "Host: evil.example"], 403),
        (&usual, "POST /acp", &[key, json, &too_long], 413),
        (&usual, "DELETE /acp", &[key, "Acp-Connection-Id: none"], 404),
        (&listed, "GET /acp", &[key, "Origin: https://app.example", "Host: app.example"], 406),
        (&listed, "OPTIONS /acp", &["Origin: https://app.example"], 204),
        (&listed, "GET /acp", &[key, "Origin: http://localhost"], 403),
    ] {
        assert_eq!(
            status(TcpStream::connect(&served.address).unwrap(), start, headers),
            expected,
            "{start} {headers:?}"
        );
    }
    let mut socket = usual.socket();
    socket.send("x".repeat(too_much).into()).unwrap();
    let tungstenite::Message::Close(Some(farewell)) = socket.read().unwrap() else { panic!("it was taken") };
    assert_eq!(farewell.code, CloseCode::Size);
}

#[test]
fn it_speaks_tls_with_the_certificate_whose_fingerprint_it_prints() {
    use sha2::Digest;
    let (home, made) = (Home::new(), rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    home.write("work/cert", made.cert.pem());
    home.write("work/key", made.signing_key.serialize_pem());
    let serve = |key| home.brant(&["serve", "--tls", "--tls-cert-path", "cert", "--tls-key-path", key]);
    serve("cert").env("GOOSE_SERVER__SECRET_KEY", "x").fails(1, "no PEM private key in cert");
    let (mut served, mut line) = (serve("key").served(), String::new());
    served.stdout.read_line(&mut line).unwrap();
    let fingerprint = Vec::from_iter(sha2::Sha256::digest(made.cert.der()).iter().map(|it| format!("{it:02X}")));
    assert_eq!(line.trim(), format!("GOOSED_CERT_FINGERPRINT={}", fingerprint.join(":")));
    let mut roots = rustls::RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    let config = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config =
        config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
    let tls = rustls::ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
    assert_eq!(
        status(rustls::StreamOwned::new(tls, TcpStream::connect(&served.address).unwrap()), "GET /acp", &[]),
        401
    );
}

#[test]
fn a_client_that_returns_finds_its_question_and_its_stream() {
    let (home, model) = (Home::new(), Model::script([shell("env > made"), stalling("So far")]));
    let served = home.brant(&["serve"]).model(&model).env("BRANT_MODE", "approve").served();
    let mut first = served.peer();
    let id = first.open(&home.path("work"));
    first.begin_prompt(&id, "go");
    first.until(|it| it["method"] == "session/request_permission");
    drop(first);

    let mut second = served.peer();
    second.choose("allow_once");
    assert_eq!(second.load(&id)["_meta"]["agent"]["running"], true);
    assert_eq!((second.chunks("user_message_chunk").as_str(), second.updates("tool_call").len()), ("go", 1));
    second.until(|it| is_update(it, "agent_message_chunk"));
    assert!(!home.read("work/made").contains(SECRET), "a command got the server's secret");

    let mut third = served.peer();
    third.load(&id);
    assert_eq!(third.chunks("agent_message_chunk"), "So far");
    assert_eq!(Vec::from_iter(third.updates("tool_call").iter().map(|it| &it["status"])), ["completed"]);
    third.send(json!({"method": "session/cancel", "params": {"sessionId": id}}));
    let end = second.until(|it| it["method"] == "_agent/turn");
    assert_eq!(end["params"], json!({"running": false, "stopReason": "cancelled", "sessionId": id}));
    drop((second, third));
    let export = ["run", "--resume", "-t", "/status"];
    wait_until("the terminal may have the session", || home.brant(&export).model(&model).output().status == Some(0));
}

#[test]
fn a_client_that_cannot_answer_leaves_the_question_to_the_others() {
    let (home, model) = (Home::new(), Model::script([shell("touch made"), text("Done")]));
    let served = home.brant(&["serve"]).model(&model).env("BRANT_MODE", "approve").served();
    let (mut able, mut unable) = (served.peer(), served.peer());
    let id = unable.open(&home.path("work"));
    able.choose("allow_once");
    let turn = able.begin_prompt(&id, "go");
    let question = unable.until(|it| it["method"] == "session/request_permission");
    unable.send(json!({"id": question["id"], "error": {"code": -32601, "message": "no"}}));
    unable.call("session/list", json!({}));
    assert_eq!(able.reply_to(turn)["result"]["stopReason"], "end_turn");
    assert!(home.path("work/made").exists());
}

#[test]
fn a_client_that_reads_nothing_stalls_no_other() {
    let long: String = (0..80_000).map(|number| format!("{number} ")).collect();
    let reply = model::reply(vec![json!({"content": long}); 24], "stop", 100);
    let (home, model) = (Home::new(), Model::script([reply]));
    let served = home.brant(&["serve", "--max-sessions", "1"]).model(&model).served();
    let (mut slow, mut quick) = (served.peer(), served.peer());
    let id = slow.open(&home.path("work"));
    assert_contains(
        &quick.refusal("session/new", json!({"cwd": home.path("tmp")})),
        "1 sessions are open, which is the limit",
    );
    assert_eq!(quick.prompt(&id, "go"), "end_turn");
    slow.until(|it| it["params"]["stopReason"] == "end_turn");
    assert_eq!([&slow, &quick].map(|peer| peer.chunks("agent_message_chunk").len()), [24 * long.len(); 2]);
}

/// `SERVE_SESSIONS` sets how many.
#[test]
fn sessions_in_many_folders_run_at_once_and_keep_apart() {
    let count = number_in("SERVE_SESSIONS").unwrap_or(12) as usize;
    let all_running = Arc::new(Barrier::new(count));
    let model = Model::new(move |_, request| match request.tool_results().pop() {
        Some(result) => text(result.trim()),
        None => {
            all_running.wait();
            shell("cat name")
        }
    });
    let home = Home::new();
    let served = home.brant(&["serve"]).model(&model).served();
    let converse = |number: usize| {
        let (name, mut peer) = (format!("folder-{number}"), served.peer());
        let id = peer.open(home.write(&format!("{name}/name"), &name).parent().unwrap());
        assert_eq!(peer.prompt(&id, "go"), "end_turn");
        peer.call("session/close", json!({"sessionId": id}));
        peer.load(&id);
        assert_eq!(peer.chunks("agent_message_chunk"), name.repeat(2));
        assert!(peer.heard.iter().filter_map(|it| it["params"].get("sessionId")).all(|it| *it == id));
    };
    std::thread::scope(|threads| (0..count).for_each(|number| drop(threads.spawn(move || converse(number)))));
}
