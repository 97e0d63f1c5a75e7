//! Providers that users define in files.

use serde_json::{Value, json};

use crate::limits::stating;
use crate::support::model::{error, shell, text};
use crate::support::server::{Piece, Response};
use crate::support::{Home, Model, Run, assert_contains, make_executable};

const OWN: &str = ".config/brant/custom_providers/acme.json";
const GOOSE: &str = ".config/goose/custom_providers/acme.json";

fn definition(model: &Model, more: Value) -> String {
    let mut file = json!({"name": "acme", "engine": "openai", "base_url": model.url(), "models": [{"name": "m"}]});
    file.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    serde_json::to_string_pretty(&file).unwrap()
}

fn run(home: &Home, task: &str) -> Run {
    home.brant(&["run", "-t", task, "--provider", "acme"]).env("BRANT_RETRY_DELAY_MS", "1")
}

#[test]
fn a_file_as_goose_saves_it_works_and_its_key_is_kept_from_children() {
    let (home, model) = (Home::new(), Model::script([shell("echo \"[$ACME_KEY$ACME_TEAM]\""), text("Done.")]));
    let file = json!({
        "engine": "OpenAI_Compatible", "base_url": "${ACME_HOST}/api/v2", "api_key_env": "ACME_KEY",
        "env_vars": [{"name": "ACME_HOST", "default": model.url()}, {"name": "ACME_TEAM", "secret": "true"}],
        "headers": {"X-Team": "team ${ACME_TEAM}", "X-Version": 2, "X-Unset": "${ACME_UNSET}"},
        "base_path": null, "timeout_seconds": null, "dynamic_models": null, "fast_model": null, "setup_steps": [],
        "session_id_header_override": "x-session",
    });
    home.write(GOOSE, format!("\u{feff}{}", definition(&model, file).replace('\n', "\r\n")));
    run(&home, "go").fails(1, "ACME_KEY is not set");
    assert_eq!(run(&home, "go").env("ACME_KEY", "key").env("ACME_TEAM", "red").ok().stdout, "Done.\n");
    let request = model.last();
    assert_eq!((request.path.as_str(), &request.json()["model"]), ("/api/v2/chat/completions", &json!("m")));
    let sent = ["authorization", "x-team", "x-version", "x-unset"].map(|name| request.headers.get(name));
    assert_eq!(json!(sent), json!(["Bearer key", "team red", "2", null]));
    assert!(request.headers.contains_key("x-session"));
    assert_contains(&request.tool_results()[0], "[]");
}

#[test]
fn our_file_beats_that_of_goose_and_either_beats_a_bundled_row() {
    let (home, model) = (Home::new(), Model::new(|_, request| text(&request.path)));
    let check = |path: &str| {
        let run = home.brant(&["run", "-t", "go", "--provider", "lmstudio"]).env("LMSTUDIO_HOST", model.url());
        assert_eq!(run.ok().stdout, format!("{path}\n"));
    };
    home.write(GOOSE, definition(&model, json!({"name": "LMStudio", "base_path": "/theirs"})));
    check("/theirs");
    home.write(OWN, definition(&model, json!({"name": "lmstudio", "base_path": "ours/v1"})));
    check("/ours/v1/chat/completions");
}

#[test]
fn the_file_sets_the_context_size_the_silence_limit_and_streaming() {
    let whole = Response::json(200, json!({"choices": [{"message": {"content": "Done."}}]}));
    let (home, model) = (Home::new(), Model::script([Response::sse("").then(Piece::Repeat(b" ".into())), whole]));
    let file = json!({"supports_streaming": false, "timeout_seconds": "3", "models": [{"name": "m", "context_limit": "64000"}]});
    home.write(OWN, definition(&model, file));
    assert_eq!(run(&home, "go").ok().stdout, "Done.\n");
    assert_eq!((&model.last().json()["stream"], model.last().json().get("stream_options")), (&json!(false), None));
    assert_contains(&run(&home, "/status").ok().stdout, "from the provider's file");
}

#[test]
fn a_broken_file_is_named_and_harms_no_other_provider() {
    let model = Model::new(|_, _| text("Done."));
    for (contents, message) in [
        ("{\n\"name\": \"acme\",\n}".into(), "acme.json:3: not JSON"),
        ("[]".into(), "acme.json: expected a JSON object"),
        (definition(&model, json!({"timeout_seconds": "soon"})), "acme.json: `timeout_seconds`: invalid type"),
        (definition(&model, json!({"auth": {"args": []}})), "acme.json: `auth`: missing field `command`"),
        (definition(&model, json!({"base_url": null})), "acme.json: `base_url` is missing"),
        (definition(&model, json!({"engine": "steam"})), "acme.json: no plugin serves the engine `steam`"),
    ] {
        let home = Home::new();
        home.write(OWN, contents);
        run(&home, "go").fails(1, message);
        home.run(&model, &[]).ok();
    }
}

fn token_command(model: &Model, script: &str) -> String {
    definition(model, json!({"auth_header": "api-key", "auth": {"command": "sh", "args": ["-c", script]}}))
}

#[test]
fn a_token_command_runs_again_only_after_a_401() {
    let steps = [shell("true"), shell("true"), error(401, "expired"), text("Done.")];
    let (home, model) = (Home::new(), Model::script(steps));
    home.write(OWN, token_command(&model, "printf x >> count; echo noise >&2; echo token-$(cat count)"));
    assert_eq!(run(&home, "go").ok().stdout, "Done.\n");
    let tokens: Vec<_> = model.requests().iter().map(|request| request.headers["api-key"].clone()).collect();
    assert_eq!(tokens, ["token-x", "token-x", "token-x", "token-xx"]);
    assert!(!model.last().headers.contains_key("authorization"));
}

#[test]
fn a_token_that_fails_is_explained_and_never_shown() {
    let model = Model::new(|_, request| error(401, &format!("bad {}", request.headers["api-key"])));
    for (script, message) in [
        ("echo hush-hush", "HTTP 401: bad [redacted] (check the token from `sh`)"),
        (r#"echo '{"access_token": "hush-hush"}'"#, "HTTP 401: bad [redacted] (check"),
        ("echo hush-hush; echo sign in first >&2; exit 3", "`sh` failed: exit code 3: sign in first"),
        ("echo hush; echo hush", "it must print one line"),
        ("yes hush", &stating("token::MAX_OUTPUT_BYTES", "it printed over {KB} KB")),
    ] {
        let home = Home::new().capped();
        home.write(OWN, token_command(&model, script));
        assert!(!run(&home, "go").fails(1, message).stderr.contains("hush"));
    }
    let home = Home::new();
    home.write(OWN, definition(&model, json!({"auth": {"command": "sleep", "args": [600], "timeout_seconds": 1}})));
    run(&home, "go").fails(1, "it took over 1 s");
}

#[test]
fn azure_and_databricks_sign_in_through_their_commands_when_there_is_no_key() {
    let model = Model::new(|_, _| text("Done."));
    for (id, address, program, last_argument) in [
        ("azure_openai", "AZURE_OPENAI_ENDPOINT", "az", "https://cognitiveservices.azure.com".into()),
        ("databricks", "DATABRICKS_HOST", "databricks", model.url()),
    ] {
        let home = Home::new();
        let run = || {
            home.brant(&["run", "-t", "go", "--provider", id]).env(address, model.url()).env("PATH", home.path("bin"))
        };
        run().fails(1, "is not set (export it");
        let script = home.write(&format!("bin/{program}"), "#!/bin/sh\nfor last; do :; done; echo $last\n");
        make_executable(script);
        run().ok();
        assert_eq!(model.last().headers["authorization"], format!("Bearer {last_argument}"));
    }
}
