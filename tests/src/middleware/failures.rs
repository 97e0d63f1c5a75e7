//! Middleware that fails, lies or asks for too much.

use super::*;
use crate::support::ACCEPT;

#[test]
fn a_failure_is_a_warning_unless_the_middleware_is_required() {
    // How many requests are made, and whether the command runs, if it is.
    for (point, requests, runs) in [
        ("open", 0, false),
        ("start", 0, false),
        ("prompt", 0, false),
        ("request", 0, false),
        ("reply", 1, false),
        ("call", 1, false),
        ("result", 1, true),
        ("stop", 2, true),
    ] {
        let plugin = Canned::named("m").at("compact", json!({})).failing_at(point).build();
        let script = || Model::script([shell("touch ran; echo $((6 * 7007))"), text("done")]);
        let (home, model) = (Home::new(), script());
        let output = home.run(&model, &["-q"]).plugin(&plugin).ok();
        assert_contains(&output.stderr, "going on without the middleware `m`");
        assert_eq!((&*output.stdout, model.last().tool_results()), ("done\n", vec!["42042\n".to_owned()]), "{point}");

        let (home, model) = (Home::new(), script());
        let run = home.run(&model, &[]).plugin(&plugin).env("BRANT_REQUIRED_MIDDLEWARE", "m");
        let output = run.fails(1, "the middleware `m` is required, and failed");
        assert_eq!((model.requests().len(), home.path("work/ran").exists()), (requests, runs), "{point}");
        if point == "result" {
            let model = Model::script([text("done")]);
            home.run(&model, &["--resume"]).ok();
            assert_contains(&model.last().tool_results()[0], "its result is withheld");
            assert!(!bodies(&model).contains("42042") && !output.stdout.contains("42042"));
        }
    }
}

#[test]
fn no_session_starts_without_middleware_that_a_setting_requires() {
    let (home, model) = (Home::new(), Model::script([]));
    home.write(".config/brant/config.yaml", "required_middleware: [redact]");
    home.run(&model, &[]).env("BRANT_REQUIRED_MIDDLEWARE", "goal").fails(1, "`redact` is in required_middleware");
    home.write(".config/brant/config.yaml", "required_midleware: [redact]");
    home.run(&model, &[]).fails(1, "did you mean `required_middleware`?");
}

#[test]
fn a_change_that_would_break_the_history_is_a_failure() {
    for (index, message, cause) in [
        (9, message("user", "x"), "which the request does not have"),
        (0, message("assistant", "x"), "changed the role"),
        (0, message("user", ""), "empty"),
    ] {
        let (home, model) = (Home::new(), Model::script([text("done")]));
        let plugin = Canned::named("m").at("request", json!({"messages": [{"index": index, "message": message}]}));
        assert_contains(&home.run(&model, &[]).plugin(&plugin.build()).ok().stderr, cause);
        assert!(model.last().texts("user")[0].ends_with("go"));
    }
}

#[test]
fn after_a_failure_the_whole_conversation_is_sent_again() {
    let (home, model) = (Home::new(), Model::script([shell("true"), shell("true"), text("done")]));
    let plugin = Canned::named("m").at("request", json!({})).failing_at("request").at("request", json!({}));
    let output = home.run(&model, &[]).plugin(&plugin.noting(&home).build()).ok();
    assert_eq!(output.stderr.matches("going on without").count(), 1);
    let heard = heard(&home, "request");
    let last = heard.last().unwrap();
    assert_eq!((heard.len(), &last["is_restart"], last["messages"].as_array().unwrap().len()), (3, &json!(true), 5));
}

#[cfg(unix)]
#[test]
fn an_isolated_crash_costs_that_call_and_a_required_one_the_request() {
    for (required, requests) in [(false, 1), (true, 0)] {
        let (home, model) = (Home::new(), Model::script([text("done")]));
        install(&home, &Canned::named("m").with("required", required).replying("request", "crash").build());
        let output = home.run(&model, &[]).output().expect(i32::from(required));
        assert_contains(&output.stderr, "crashed");
        assert_eq!(model.requests().len(), requests);
    }
}

#[test]
fn seeing_the_conversation_must_be_asked_for_is_shown_and_can_be_refused() {
    let home = Home::new();
    let mut silent = Canned::named("m").at("reply", json!({}));
    silent.manifest["needs"] = json!({});
    let add = |file: &std::path::Path| home.brant(&["plugin", "install", ACCEPT, file.to_str().unwrap()]);
    add(&silent.build()).fails(1, "`needs.conversation` must be true");
    add(&Canned::named("m").at("reqest", json!({})).build()).fails(1, "unknown variant `reqest`");

    let policy = home.write("policy.yaml", "conversation: []");
    let redact = plugins::example("redact");
    for file in [&redact, &plugins::example_guard()] {
        add(file).env("BRANT_POLICY_FILE", &policy).fails(1, "which sees the conversation, is not allowed by policy");
    }
    add(&plugins::example("standup")).env("BRANT_POLICY_FILE", &policy).ok();
    let shown = install(&home, &redact);
    assert_contains(&shown, "Sees        the conversation");
    assert_contains(&shown, "Can change  what the model is sent, the model's replies; a turn stops if it fails");

    let model = Model::script([text("done")]);
    assert_contains(&home.run(&model, &[]).env("BRANT_POLICY_FILE", &policy).ok().stderr, "sees the conversation");
    home.write("policy.yaml", "conversation: [redact]");
    add(&redact).env("BRANT_POLICY_FILE", &policy).fails(1, "no allowed publisher has signed");
}

#[test]
fn check_finds_a_point_that_is_listed_and_not_answered() {
    let plugin = Canned::named("m").with("points", json!(["result"])).build();
    let output = Home::new().brant(&["plugin", "check", plugin.to_str().unwrap()]).output().expect(1);
    assert_contains(&output.stdout, "`middleware/result` must be supported");
}

#[test]
fn no_further_call_runs_after_a_required_one_has_failed() {
    for point in ["call", "result"] {
        let touch = |name| ("shell", json!({"command": format!("touch {name}")}));
        let (home, model) = (Home::new(), Model::script([calls(&[touch("first"), touch("second")])]));
        let plugin = Canned::named("m").with("required", true).failing_at(point).at(point, json!({})).build();
        home.run(&model, &[]).plugin(&plugin).fails(1, "is required, and failed");
        assert!(!home.path("work/second").exists(), "{point}");
    }
}

#[cfg(unix)]
#[test]
fn after_a_crash_at_another_point_the_whole_conversation_is_sent_again() {
    let (home, model) = (Home::new(), Model::script([shell("true"), text("done")]));
    let mut plugin = Canned::named("m").at("request", json!({})).replying("result", "crash");
    plugin.manifest["needs"]["write"] = json!(["$WORKSPACE"]);
    plugin.notes = home.write("work/heard", "");
    install(&home, &plugin.build());
    let log = home.path("log");
    home.run(&model, &[]).env("BRANT_LOG_FILE", &log).ok();
    std::fs::copy(home.path("work/heard"), home.path("heard")).unwrap();
    let heard = heard(&home, "request");
    assert_eq!((&heard[1]["is_restart"], heard[1]["messages"].as_array().unwrap().len()), (&json!(true), 3));
    assert_contains(&home.read("log"), "crashed");
}
