//! Servers that run as children.

use std::io::{BufRead, BufReader};
use std::time::Duration;

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::fixture::{command, config};
use crate::limits::limit;
use crate::support::server::Response;
use crate::support::{Home, Model, Output, Run, assert_contains, is_running, model, wait_until};

fn probe(action: &str) -> Response {
    model::call("fix__probe", json!({"do": action}))
}

fn run(home: &Home, model: &Model, mode: &str) -> Run {
    home.run(model, &["--no-profile", "--with-extension", &command("fix", mode)])
}

/// What the model is told of each action in turn.
fn results(mode: &str, timeout: &str, actions: &[&str]) -> Vec<String> {
    let home = Home::new();
    let model = Model::script(actions.iter().map(|action| probe(action)).chain([model::text("done")]));
    run(&home, &model, mode).env("BRANT_DEFAULT_EXTENSION_TIMEOUT", timeout).ok();
    assert_gone(&home, mode);
    model.last().tool_results()
}

#[track_caller]
fn assert_gone(home: &Home, mode: &str) {
    let id = home.read(&format!("work/{mode}.pid"));
    assert!(!is_running(&id), "the server is still running");
}

fn configure(home: &Home, extensions: Value) {
    home.write(".config/brant/config.yaml", json!({"extensions": extensions}).to_string());
}

fn server_tools(model: &Model) -> Vec<Vec<String>> {
    let is_a_servers = |name: &String| name.contains("__") && !name.starts_with("extensionmanager");
    let of_servers = |names: Vec<String>| names.into_iter().filter(is_a_servers).collect();
    model.requests().iter().map(|request| of_servers(request.tool_names())).collect()
}

#[test]
fn calls_end_well_whatever_the_server_does() {
    let echo = r#"{"do":"echo"}"#;
    assert_eq!(results("ok", "300", &["echo", "ask"]), [echo, r#"{"action":"decline"}"#]);
    assert_eq!(results("junk", "300", &["echo", "echo"]), [echo, echo]);

    let crashed = results("ok", "300", &["crash", "echo"]);
    assert_contains(&crashed[0], "ended with exit code 7. It wrote:\ncrashed on purpose");
    assert_eq!(crashed[1], echo);

    let large = results("ok", "300", &["huge", "endless", "echo"]);
    assert!(large[0].len() < 60_000 && large[0].contains("the whole is in"));
    assert_contains(&large[1], "larger than 16 MB");
    assert_eq!(large[2], echo);
}

#[test]
fn the_timeout_limits_silence_and_not_length() {
    let results = results("ok", "3", &["hang", "slow"]);
    assert_contains(&results[0], "no answer for 3 s; raise its `timeout`");
    assert_eq!(results[1], r#"{"do":"slow"}"#);
}

#[cfg(unix)]
#[test]
fn an_interrupt_cancels_the_call_and_ends_the_server() {
    let (home, model) = (Home::new(), Model::script([probe("hang")]));
    let child = run(&home, &model, "ok").spawn();
    wait_until("the call runs", || home.path("work/hanging").exists());
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Output::of(child).expect(130);
    assert!(home.path("work/cancelled").exists());
    assert_gone(&home, "ok");
}

#[test]
fn a_changed_tool_list_reaches_the_next_request() {
    let (home, model) = (Home::new(), Model::script([probe("grow"), model::text("done")]));
    run(&home, &model, "ok").ok();
    assert_eq!(server_tools(&model), [vec!["fix__probe"], vec!["fix__probe", "fix__grown"]]);
    assert_contains(&model.last().system(), "# fix\nProbe gently.");
}

#[test]
fn servers_start_side_by_side() {
    let (home, model) = (Home::new(), Model::script([model::text("done")]));
    configure(&home, json!({"a": config("left"), "b": config("right")}));
    assert_eq!(home.run(&model, &[]).ok().stderr, "");
    assert_eq!(server_tools(&model), [["a__probe", "b__probe"]]);
}

#[test]
fn a_mute_server_is_reported_and_a_late_one_is_taken_up() {
    let home = Home::new();
    let go = home.path("work/go");
    let model = Model::new(move |_, request| {
        std::fs::write(&go, "").unwrap();
        std::thread::sleep(Duration::from_millis(50));
        let has_arrived = request.tool_names().contains(&"fix__probe".into());
        if has_arrived { model::text("done") } else { model::call("wait", json!({})) }
    });
    configure(&home, json!({"mute": config("deaf"), "fix": config("late")}));
    let output = home.run(&model, &[]).ok();
    assert_contains(&output.stderr, "extension `mute`: it has not started after 9 s");
    assert_eq!(server_tools(&model).pop().unwrap(), ["fix__probe"]);
    assert_gone(&home, "deaf");
}

#[test]
fn a_recipes_server_is_awaited() {
    let (home, model) = (Home::new(), Model::script([model::text("done")]));
    let mut server = config("late");
    configure(&home, json!({"fix": server}));
    server["name"] = "fix".into();
    let recipe = json!({"title": "T", "description": "D", "prompt": "go", "extensions": [server]});
    home.write("work/r.json", format!("{recipe:#}"));
    let mut child = home.brant(&["run", "--recipe", "r.json"]).model(&model).spawn();
    let mut said = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut said).unwrap();
    home.write("work/go", "");
    Output::of(child).expect(0);
    assert_eq!(server_tools(&model), [["fix__probe"]]);
    assert_contains(&said, "extension `fix`: it has not started after 9 s; waiting for it");
}

#[test]
fn a_server_that_was_asked_for_and_never_starts_stops_the_run() {
    let (home, model) = (Home::new(), Model::script([model::text("done")]));
    run(&home, &model, "deaf").env("BRANT_DEFAULT_EXTENSION_TIMEOUT", "1").fails(1, "raise its `timeout`");
    assert_eq!(model.requests().len(), 0);
    assert_gone(&home, "deaf");
}

#[test]
fn progress_does_not_renew_the_timeout_for_ever() {
    let (home, model) = (Home::new().capped(), Model::script([probe("forever"), model::text("done")]));
    let mut child = run(&home, &model, "ok").env("BRANT_DEFAULT_EXTENSION_TIMEOUT", "2").spawn();
    wait_until("it ends", || child.try_wait().unwrap().is_some());
    let result = model.last().tool_results().remove(0);
    assert_contains(&result, "s of progress; raise its `timeout`");
    let seconds = result.split(' ').find_map(|word| word.parse::<usize>().ok());
    assert!(seconds >= Some(2 * limit("connection::MAX_RENEWALS")), "{result}");
}

#[test]
fn a_server_gets_a_plain_environment_and_a_command_keeps_its_own() {
    let steps = [probe("names"), model::shell("printenv DEPLOY_TARGET"), model::text("done")];
    let (home, model) = (Home::new(), Model::script(steps));
    let mut run = home.run(&model, &["--with-extension", &command("fix", "ok")]);
    for name in ["GITHUB_TOKEN", "DB_PASSWORD", "DEPLOY_TARGET", "LC_TIME", "no_proxy", "NPM_CONFIG_REGISTRY"] {
        run = run.env(name, format!("the-{}", name.len()));
    }
    run.env("PIP_INDEX_URL", "https://me:hunter2@mirror.example").ok();
    let results = model.last().tool_results();
    let expected = "AGENT_SESSION_ID FIXTURE HOME LANG LC_TIME NPM_CONFIG_REGISTRY PATH PWD TMPDIR no_proxy";
    assert_eq!([results[0].trim(), results[1].trim()], [expected, "the-13"]);
}

#[test]
fn a_server_that_cannot_start_says_why() {
    let (home, model) = (Home::new(), Model::new(|_, _| model::text("done")));
    let check = |flag: &str, line: &str, message: &str| {
        home.run(&model, &[flag, line]).env("PATH", "/nowhere:/else").fails(1, message)
    };
    check("--with-extension", "npx -y server", "cannot start `npx`: it is not in PATH (/nowhere:/else)");
    check("--with-extension", &command("fix", "broken"), "exit code 7. It wrote:\nno such database");
    check("--with-extension", "A=1", "name the server's command");
    check("--with-extension", "server 'open", "a quote in the command is not closed");
    check("--with-streamable-http-extension", "localhost:1", "starts with https://");
    check("--with-streamable-http-extension", "http://127.0.0.1:1 wait=3", "expected `timeout=SECONDS`");
    assert_eq!(model.requests().len(), 0);

    configure(
        &home,
        json!({"broken": config("broken"), "keyless": {"cmd": "sh", "env_keys": ["ABSENT"]}, "fix": config("ok")}),
    );
    let warnings = home.run(&model, &[]).ok().stderr;
    ["no such database", "`brant secret set ABSENT`"].iter().for_each(|part| assert_contains(&warnings, part));
    assert_eq!(server_tools(&model), [["fix__probe"]]);
}

#[test]
fn a_server_gets_its_own_secrets_and_no_others() {
    let (home, model) = (Home::new(), Model::script([probe("env"), model::text("done")]));
    home.write(".config/brant/secrets.yaml", "NAMED: a-stored-secret\n");
    let mut server = config("ok");
    (server["envs"]["GIVEN"], server["env_keys"]) = (json!("plain"), json!(["NAMED"]));
    configure(&home, json!({"fix": server}));
    home.run(&model, &[]).ok();
    assert_eq!(model.last().tool_results(), [r#"["plain","[redacted:NAMED]",null]"#]);
}

#[test]
fn words_typed_as_one_are_taken_apart_before_policy_judges_them() {
    let (home, model) = (Home::new(), Model::new(|_, _| model::text("done")));
    let mut server = config("ok");
    server["args"] = json!(["--ignored --exact --nocapture mcp::fixture::serve"]);
    configure(&home, json!({"fix": server}));
    home.run(&model, &[]).ok();
    assert_eq!(server_tools(&model), [["fix__probe"]]);

    let allowed = format!("FIXTURE=* '{}' --*", server["cmd"].as_str().unwrap());
    server["args"] = json!(["--ignored --list"]);
    configure(&home, json!({"fix": server}));
    let policy = home.write("policy.yaml", json!({"extensions": [allowed]}).to_string());
    assert_contains(&home.run(&model, &[]).env("BRANT_POLICY_FILE", policy).ok().stderr, "is not allowed by policy");
}

#[test]
fn five_hundred_tools_load_on_demand_behind_a_fixed_prefix() {
    let (home, bare) = (Home::new(), Model::script([model::text("done")]));
    home.run(&bare, &[]).ok();
    home.write(".config/brant/permission.yaml", "user:\n  never_allow: [fix__tool_7]\n");
    let model = Model::script([
        model::call("search_tools", json!({"query": "watering plants"})),
        model::call("call_tool", json!({"name": "fix__tool_321", "arguments": {"count": "2"}})),
        model::call("fix__tool_499", json!({})),
        model::call("call_tool", json!({"name": "fix__tool_7", "arguments": "{}"})),
        model::call("call_tool", json!({"name": "absent"})),
        model::text("done"),
    ]);
    home.run(&model, &["--with-extension", &command("fix", "many")]).ok();
    let (first, last) = (model.requests().remove(0), model.last());
    let growth = first.body.len() - bare.last().body.len();
    assert!(growth <= 4000, "{growth}");
    assert_eq!((&first.json()["tools"], first.system()), (&last.json()["tools"], last.system()));
    let results = last.tool_results();
    assert!(
        results[0].starts_with(r#"{"name":"fix__tool_321","description":"Water"#)
            && results[0].ends_with("Probe gently.")
    );
    assert_eq!(results[1..3], [r#"{"count":2}"#, "{}"]);
    assert_contains(&results[3], "This call was refused");
    assert_contains(&results[4], "Look for others with search_tools");
}
