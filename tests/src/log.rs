//! The log file.

use serde_json::json;

use crate::limits::limit;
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
    assert_contains(&log, &format!("address={}/hook/...", server.url()));
    assert_contains(&log, "talker: key [redacted");
    assert!(!log.contains(SECRET) && !log.contains("in-the-query") && !log.contains('\x1b'), "{log}");
    assert!(log.lines().all(|line| line.starts_with("20")), "{log}");
}

#[test]
fn debug_shows_each_request_and_an_error_names_its_address() {
    let model = Model::script([error(503, "busy"), Response::new(501, "")]);
    let home = Home::new();
    let run = home.run(&model, &["--debug"]).env("OPENAI_HOST", format!("{}/{SECRET}", model.url()));
    let request = format!("POST {}/.../v1/chat/completions", model.url());
    let said = run.fails(1, &format!("openai: HTTP 501 (after 2 tries) [{request}]\n")).stderr;
    for status in [503, 501] {
        assert_contains(&said, &format!("debug: openai: {request}: {status} after "));
    }
    assert!(!said.contains(SECRET), "{said}");
}

#[cfg(unix)]
#[test]
fn an_editors_agent_writes_it_too_and_it_is_bounded() {
    let (home, model) = (Home::new().capped(), Model::script([text("done")]));
    let most = limit("log::MAX_BYTES");
    let file = home.write("agent.log", vec![b'x'; most]);
    let mut peer = home.brant(&["acp"]).model(&model).env("BRANT_LOG_FILE", &file).peer(json!({}));
    let id = peer.open(&home.path("work"));
    peer.prompt(&id, "go");
    assert_contains(&home.read("agent.log"), "/chat/completions");
    assert!(home.read("agent.log").len() < 10_000 && home.read("agent.log.1").len() == most);
}

#[test]
fn a_file_that_cannot_be_written_stops_the_run() {
    let (home, model) = (Home::new(), Model::script([]));
    home.run(&model, &[]).env("BRANT_LOG_FILE", home.path("work")).fails(1, "cannot write the log");
}

#[cfg(unix)]
#[test]
fn it_follows_no_link_that_a_command_puts_in_its_place() {
    let model = Model::script([crate::support::model::shell("ln -sf ../precious agent.log"), text("done")]);
    let home = Home::new();
    home.write("precious", "whole");
    home.run(&model, &[]).env("BRANT_LOG_FILE", "agent.log").ok();
    home.run(&model, &[]).env("BRANT_LOG_FILE", "agent.log").fails(1, "it is a symbolic link");
    assert_eq!(home.read("precious"), "whole");
}

#[test]
fn it_says_why_a_run_failed_and_leaves_out_a_key_in_a_path() {
    let (home, model) = (Home::new(), Model::script([error(401, "the key has lapsed")]));
    let server = Server::start(|_| Response::new(404, ""));
    let address = format!("{}/s/3f2b8c1e-77aa-4c0d-9b1e-5d6f7a8b9c0d/mcp", server.url());
    let config = json!({"extensions": {"remote": {"type": "streamable_http", "uri": address}}});
    home.write(".config/brant/config.yaml", config.to_string());
    home.run(&model, &[]).env("BRANT_LOG_FILE", "~/log").fails(1, "the key has lapsed");
    let log = home.read("log");
    assert!(log.contains("the key has lapsed") && log.contains("/s/.../mcp") && !log.contains("3f2b8c1e"), "{log}");
}
