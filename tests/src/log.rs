//! The log file.

use serde_json::json;

use crate::support::model::{call, error, text};
use crate::support::plugins::Unruly;
use crate::support::server::{Response, Server};
use crate::support::{Home, Model, assert_contains};

const SECRET: &str = "sk-proj-Zq81hTr5vN0pLw3xYc7bKd9f";

#[test]
fn it_has_plugins_lines_and_each_request_and_no_secret() {
    let say =
        json!({"method": "host/log", "params": {"level": "debug", "message": format!("key {SECRET}\n\x1b[2Jnext")}});
    let model = Model::script([error(503, "busy"), call("talker__service", say), text("done")]);
    let server = Server::start(|_| Response::new(404, ""));
    let address = format!("{}/hook/{SECRET}?token=in-the-query", server.url());
    let home = Home::new();
    home.write(
        ".config/brant/config.yaml",
        json!({"extensions": {"remote": {"type": "streamable_http", "uri": address}}}).to_string(),
    );
    let run = home
        .run(&model, &["--with-builtin", "talker", "--output-format", "json"])
        .plugin(&Unruly::named("talker").build());
    run.env("BRANT_LOG_FILE", "~/logs/agent.log").env("SOME_API_KEY", SECRET).env("BRANT_RETRY_DELAY_MS", "1").ok();

    let log = home.read("logs/agent.log");
    for status in [503, 200] {
        assert_contains(
            &log,
            &format!("method=POST address={}/v1/chat/completions status=\"{status}\" milliseconds=", model.url()),
        );
    }
    assert_contains(&log, &format!("address={}/hook/[redacted", server.url()));
    assert_contains(&log, "talker: key [redacted");
    assert!(!log.contains(SECRET) && !log.contains("in-the-query") && !log.contains('\x1b'), "{log}");
    assert!(log.lines().all(|line| line.starts_with("20")), "{log}");
}

#[cfg(unix)]
#[test]
fn an_editors_agent_writes_it_too_and_it_is_bounded() {
    let (home, model) = (Home::new(), Model::script([text("done")]));
    let file = home.write("agent.log", vec![b'x'; 5 << 20]);
    let mut peer = home.brant(&["acp"]).model(&model).env("BRANT_LOG_FILE", &file).peer(json!({}));
    let id = peer.open(&home.path("work"));
    peer.prompt(&id, "go");
    assert_contains(&home.read("agent.log"), "/chat/completions");
    assert!(home.read("agent.log").len() < 10_000 && home.read("agent.log.1").len() == 5 << 20);
}

#[test]
fn a_file_that_cannot_be_written_stops_the_run() {
    let (home, model) = (Home::new(), Model::script([]));
    home.run(&model, &[]).env("BRANT_LOG_FILE", home.path("work")).fails(1, "cannot write the log");
}
