//! `plugin record` and `plugin check --replay`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::plugins;
use crate::support::server::{Piece, Request, Response, Server};
use crate::support::{Home, Output, Run, assert_contains};
use crate::vendors::streams::Reply;
use crate::vendors::wires;

const KEY: &str = "sample-key-7Hq2xLp9";
const TICKET: &str = "tkt/4fJ8sd0Lq2Zx7Vb1Nm";
const REFRESH_TOKEN: &str = "rfr-9Kd3mQ7xW2pL5";
const KEY_IN_PATH: &str = "3f2b8c1e-77aa-4c0d-9b1e-5d6f7a8b9c0d";
const COOKIE: &str = "visit=8d7f6a5s4d3f2a1s";

const WHOLE: &str = "recorded answers give the recorded replies";
const BYTES: &str = "answers may come a byte at a time";
const CUT: &str = "answers may be cut at any event";

/// The server of `tests/plugins/sample`. It gives away every secret that it can.
fn sample_server() -> Server {
    Server::start(|request| {
        let asked = request.json();
        if request.path.contains("/ticket") {
            let grant = json!({"ticket": TICKET, "refresh_token": REFRESH_TOKEN}).to_string().replace('/', "\\/");
            return Response::new(200, grant).header("set-cookie", COOKIE).header("x-for", KEY);
        }
        let events = match asked["messages"].as_array().unwrap().len() {
            _ if asked["model"] != "m" => return Response::new(404, format!("no such model for {TICKET} and {KEY}")),
            _ if asked["options"]["max_tokens"] == 16 => vec![json!({"text": "One, tw"}), json!({"done": "limit"})],
            1 if asked["tools"] != json!([]) => vec![
                json!({"call": "weather", "arguments": "{\"city\": "}),
                json!({"arguments": "\"Zürich\"}"}),
                json!({"done": "call"}),
            ],
            _ => vec![json!({"text": "Grüße, "}), json!({"text": "世界 🙂"}), json!({"done": "end", "tokens": 5})],
        };
        Response::new(200, events.iter().map(|event| format!("{event}\n")).collect::<String>())
    })
}

fn record_sample(home: &Home, server: &Server, file: &str) -> Run {
    let record = home.brant(&["plugin", "record", "sample", file]).plugin(&plugins::sample());
    record.env("SAMPLE_HOST", format!("{}/{KEY_IN_PATH}", server.url())).env("SAMPLE_API_KEY", KEY)
}

fn replay(home: &Home, library: &Path, flags: &[&str]) -> Output {
    home.brant(&[&["plugin", "check", library.to_str().unwrap(), "--timeout", "120", "--replay"], flags].concat())
        .output()
}

#[track_caller]
pub fn passes(home: &Home, library: &Path, file: &str) {
    let output = replay(home, library, &[file]).expect(0);
    for check in [WHOLE, BYTES, CUT] {
        assert_contains(&output.stdout, &format!("  ok    {check}\n"));
    }
}

fn call_names(recording: &str) -> Vec<String> {
    let recording: Value = serde_json::from_str(recording).unwrap();
    recording["calls"].as_array().unwrap().iter().map(|call| call["name"].as_str().unwrap().into()).collect()
}

#[test]
fn a_recording_holds_no_secret_and_passes_with_the_server_gone() {
    let home = Home::new();
    let server = sample_server();
    let mut record = record_sample(&home, &server, "tests/sample.json");
    record.command.args(["-t", &format!("My key is {KEY}")]);
    let said = record.ok().stderr;
    assert_contains(&said, "  a tool call: weather {\"city\": \"Zürich\"}\n");
    let recording = home.read("work/tests/sample.json");
    for secret in [KEY, KEY_IN_PATH, TICKET.trim_start_matches("tkt/"), REFRESH_TOKEN, COOKIE] {
        assert!(!recording.contains(secret) && !said.contains(secret), "{secret} is in:\n{said}\n{recording}");
    }
    let expected = [
        "an answer",
        "a tool call",
        "an answer to the tool's result",
        "an answer that is cut by max_tokens",
        "a model that does not exist",
        "prompt 1",
    ];
    assert_eq!(call_names(&recording), expected);
    drop(server);
    passes(&home, &plugins::sample(), "tests/sample.json");
}

#[test]
fn an_answer_that_is_too_long_is_not_recorded() {
    let home = Home::new().capped();
    let event = format!("{}\n", json!({"text": "long ".repeat(10_000)}));
    let answer = event.repeat(crate::limits::limit("recording::MAX_BYTES") / event.len() + 1);
    let server = Server::start(move |request| {
        let is_ticket = request.path.contains("/ticket");
        Response::new(200, if is_ticket { json!({"ticket": TICKET}).to_string() } else { answer.clone() })
    });
    record_sample(&home, &server, "sample.json").fails(1, "a recording holds at most 4 MB");
    assert!(!home.path("work/sample.json").exists());
}

/// Each faulty provider makes its own recording, so nothing shows the check what is right.
#[test]
fn ten_faults_are_caught_with_no_sound_version_to_compare_with() {
    let home = Home::new();
    let server = sample_server();
    let a_part = "it gave a part of the reply as if that were all";
    for (fault, check, reason) in [
        ("streams_all_so_far", WHOLE, "an answer: it streamed \"Grüße, Grüße, 世界 🙂\", but its reply has".into()),
        ("keeps_the_last_arguments", WHOLE, "a tool call: a call's arguments are no JSON object".into()),
        ("decodes_each_read", BYTES, "an answer: `parts[0].text` is \"Gr\u{fffd}".into()),
        ("takes_a_read_for_a_line", BYTES, "an answer: it gave an error of kind \"transient\"".into()),
        ("ignores_a_break", CUT, format!("an answer: the connection breaks before event 1 of 3: {a_part}")),
        ("ends_with_the_body", CUT, format!("an answer: the body ends before event 1 of 3: {a_part}")),
        (
            "wrong_kind",
            CUT,
            "an answer: the connection breaks before event 1 of 3: it gave an error of kind \"other\"".into(),
        ),
        ("retries", CUT, "an answer: the connection breaks before event 1 of 3: it sent POST http://127.0.0.1".into()),
        ("trusts_the_last_line", CUT, "an answer: the body ends within event 1 of 3: `provider/chat`: panicked".into()),
        (
            "keeps_its_buffer",
            CUT,
            "an answer: the body ends within event 1 of 3: on the next try: it gave an error".into(),
        ),
    ] {
        record_sample(&home, &server, fault).env("SAMPLE_FAULT", fault).ok();
        let output = replay(&home, &plugins::sample(), &[fault]).expect(1);
        assert_contains(&output.stdout, &format!("  FAIL  {check}\n        provider sample, {reason}"));
    }
}

#[test]
fn a_change_in_what_is_read_is_caught_by_an_earlier_recording() {
    let home = Home::new();
    let server = sample_server();
    record_sample(&home, &server, "sound.json").ok();
    for (fault, reason) in [
        ("drops_the_usage", "an answer: `usage` is null, but in the recording {"),
        ("misses_the_limit", "cut by max_tokens: `finish` is \"stop\", but in the recording \"length\""),
    ] {
        let output = replay(&home, &plugins::sample(), &["sound.json", "--set", &format!("SAMPLE_FAULT={fault}")]);
        assert_contains(&output.expect(1).stdout, reason);
    }
}

fn vendors_answer(wire: &wires::Wire, request: &Request) -> Response {
    let asked = format!("{} {}", request.path, String::from_utf8_lossy(&request.body));
    if asked.contains("no-such-model") {
        return Response::json(404, json!({"error": {"message": "there is no such model"}}));
    }
    if request.method == "GET" || request.path.ends_with("/api/show") {
        return wire.describe.map_or(Response::new(404, ""), |answer| Response::json(200, answer(200_000)));
    }
    if asked.contains("Count from") {
        return wire.reply(&Reply { is_cut_short: true, ..Reply::text("One, tw") });
    }
    let wants_a_call = asked.contains("weather") && !asked.contains("Rain");
    if wants_a_call { wire.reply(&Reply::thoughtful()) } else { wire.says("Grüße, 世界 🙂") }
}

fn bundled_library(home: &Home, name: &str) -> PathBuf {
    let plugins = home.brant(&["plugin", "list", "--format", "json"]).ok().json();
    plugins.as_array().unwrap().iter().find(|plugin| plugin["name"] == name).unwrap()["path"].as_str().unwrap().into()
}

#[track_caller]
fn passes_its_own(home: &Home, file: &str, key: &str) {
    let recording = home.read(&format!("work/{file}"));
    assert!(!recording.contains(key), "{recording}");
    assert!(call_names(&recording).contains(&"an answer to the tool's result".into()), "{recording}");
    let plugin = serde_json::from_str::<Value>(&recording).unwrap()["plugin"].take();
    passes(home, &bundled_library(home, plugin.as_str().unwrap()), file);
}

#[test]
fn the_builtin_providers_pass_their_own_recordings() {
    let home = Home::new();
    for wire in wires::ALL {
        let server = Server::start(|request| vendors_answer(wire, &request));
        let record = home.brant(&["plugin", "record", wire.provider, wire.format, "--model", wire.model]);
        record.env(wire.host, server.url()).with(wire.env).ok();
        passes_its_own(&home, wire.format, wires::KEY);
    }
}

#[test]
fn so_does_a_provider_file() {
    let home = Home::new();
    let server = Server::start(|request| vendors_answer(&wires::CHAT, &request));
    let file = json!({
        "engine": "openai", "base_url": server.url(), "api_key_env": "ACME_KEY", "headers": {"x-team": KEY},
        "models": [{"name": "m"}],
    });
    home.write(".config/brant/custom_providers/acme.json", file.to_string());
    home.brant(&["plugin", "record", "acme", "acme.json"]).env("ACME_KEY", wires::KEY).ok();
    passes_its_own(&home, "acme.json", KEY);
}

#[test]
fn so_does_a_provider_that_signs_in() {
    let home = Home::new();
    let server = Server::start(|request| {
        if request.path == "/token" {
            return Response::json(200, json!({"access_token": TICKET, "token_type": "Bearer", "expires_in": 3600}));
        }
        vendors_answer(&wires::CHAT, &request).header("x-for", &request.headers["authorization"])
    });
    let token_url = format!("{}/token", server.url());
    let oauth = json!({"flow": "client_credentials", "token_url": token_url, "client_id": "c", "client_secret": KEY});
    let file = json!({"engine": "openai", "base_url": server.url(), "oauth": oauth, "models": [{"name": "m"}]});
    home.write(".config/brant/custom_providers/acme.json", file.to_string());
    home.brant(&["plugin", "record", "acme", "acme.json"]).ok();
    assert!(!home.read("work/acme.json").contains(TICKET));
    passes_its_own(&home, "acme.json", KEY);
}

#[test]
fn a_recording_holds_no_word_of_a_token_command_and_no_part_of_a_header() {
    let (home, server) = (Home::new(), Server::start(|request| vendors_answer(&wires::CHAT, &request)));
    let auth = json!({"command": "sh", "args": ["-c", format!("echo {TICKET}"), "--password=hunter-two"]});
    let headers = json!({"x-route": "t=${ROUTE};v=1"});
    let file = json!({
        "engine": "openai", "base_url": server.url(), "auth": auth, "headers": headers, "models": [{"name": "m"}],
        "env_vars": [{"name": "ROUTE"}],
    });
    home.write(".config/brant/custom_providers/acme.json", file.to_string());
    home.brant(&["plugin", "record", "acme", "acme.json"]).env("ROUTE", REFRESH_TOKEN).ok();
    let recording = home.read("work/acme.json");
    for secret in [TICKET, "hunter-two", REFRESH_TOKEN] {
        assert!(!recording.contains(secret), "{secret} is in:\n{recording}");
    }
}

#[test]
fn a_recording_that_fails_leaves_no_file_and_replaces_none() {
    let home = Home::new();
    let refusing = Server::start(|_| Response::new(401, format!("{KEY} is no key")));
    let said = record_sample(&home, &refusing, "new.json").fails(1, "nothing was recorded: HTTP 401").stderr;
    assert!(!said.contains(KEY), "{said}");

    let binary = Server::start(|_| Response::new(200, [0]).then(Piece::Data(KEY.into())));
    record_sample(&home, &binary, "new.json").fails(1, "holds a secret, and is no text");

    home.write("work/mine.json", "mine");
    record_sample(&home, &sample_server(), "mine.json").fails(1, "mine.json already exists");
    assert_eq!(home.read("work/mine.json"), "mine");
    assert_eq!(std::fs::read_dir(home.path("work")).unwrap().count(), 1);
}

#[test]
fn a_recording_is_read_as_editors_save_it_or_refused_with_its_place() {
    let home = Home::new();
    let server = sample_server();
    record_sample(&home, &server, "sound.json").ok();
    let sound = home.read("work/sound.json");
    home.write("work/windows.json", format!("\u{feff}{}", sound.replace('\n', "\r\n")));
    passes(&home, &plugins::sample(), "windows.json");

    let first_lines: String = sound.split_inclusive('\n').take(20).collect();
    for (text, reason) in [
        (first_lines.as_str(), "bad.json:21: the recording is cut short"),
        ("", "bad.json:1: the recording is cut short"),
        ("{\n\"name\": 1}", "bad.json:2: this is no recording (missing field `plugin`"),
        (r#"{"plugin": "sample", "provider": "sample", "calls": []}"#, "bad.json: it has no calls"),
    ] {
        home.write("work/bad.json", text);
        assert_contains(&replay(&home, &plugins::sample(), &["bad.json"]).expect(1).stderr, reason);
    }
    let other = replay(&home, &plugins::unruly(), &["sound.json"]).expect(1);
    assert_contains(&other.stderr, "sound.json: it is of the provider `sample`, which unruly does not offer");
}
