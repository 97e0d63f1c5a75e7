//! A key that was meant to limit the agent holds, or stops the run.

use super::{CONFIG, GOOSE_CONFIG, PROJECT_CONFIG, home_with};
use crate::support::{Home, Model, assert_contains, model};

fn answering() -> Model {
    Model::new(|_, _| model::text("done"))
}

#[test]
fn a_near_miss_of_a_safety_key_stops_the_run() {
    let model = answering();
    for (lines, message) in [
        ("sandbx: workspace", ":2: `sandbx` is no setting; did you mean `sandbox`?"),
        ("moed: approve", ":2: `moed` is no setting; did you mean `mode`?"),
        ("GOSE_MODE: approve", "did you mean `mode`?"),
        ("maxCost: 1", "did you mean `max_cost`?"),
        ("sandbox_hiden: [.env]", "did you mean `sandbox_hidden`?"),
        ("sandbox_mode: read-only", "did you mean `sandbox`?"),
        ("SECURITY_PROMPT_ENABLE: true", "did you mean `security_prompt_enabled`?"),
        ("extension: {developer: false}", "did you mean `extensions`?"),
        ("extensions:\n  developer:\n    available_tool: [read]", ":4: an extension has no field `available_tool`"),
        ("extensions: {developer: {enable: false}}", "did you mean `enabled`?"),
        ("never_allow: [shell]", ":2: rules are not read from here; move them to `user.never_allow` in "),
        (
            "user:\n  always_allow: []\n  ask_before: [shell]",
            ":4: rules are not read from here; move them to `user.ask_",
        ),
        ("permissions: {deny: [Bash]}", "`user.never_allow` in "),
        ("extensions: {developer: {never_allow: [shell]}}", "brant/permission.yaml"),
    ] {
        home_with(CONFIG, &format!("debug: false\n{lines}")).run(&model, &[]).fails(1, message);
    }
    home_with(GOOSE_CONFIG, "GOOSE_MOED: approve").run(&model, &[]).fails(1, "goose/config.yaml:1: `GOOSE_MOED`");
    let home = home_with(PROJECT_CONFIG, "sandbx: workspace");
    home.brant(&["trust"]).fails(1, ".brant/config.yaml:1: `sandbx`");
    home.run(&model, &[]).fails(1, ".brant/config.yaml:1: `sandbx`");
    assert!(model.requests().is_empty());
}

#[test]
fn a_near_miss_of_a_safety_variable_stops_the_run() {
    let (home, model) = (Home::new(), answering());
    for (variable, message) in [
        ("BRANT_SANDBX", "environment variable BRANT_SANDBX is no setting; did you mean BRANT_SANDBOX?"),
        ("GOOSE_MOED", "did you mean GOOSE_MODE?"),
        ("brant_mode", "did you mean BRANT_MODE?"),
        ("BRANT_NEVER_ALLOW", "`user.never_allow`"),
    ] {
        home.run(&model, &[]).env(variable, "x").fails(1, message);
    }
}

#[test]
fn other_unknown_keys_and_variables_are_let_be() {
    let keys = "node: 20\ncode: x\nmodels: [a]\nmax_token: 5\nnever_allow: []\nuser: {name: Ann}\nGOSE_MODEL: a";
    let (home, model) = (home_with(CONFIG, keys), answering());
    home.run(&model, &[]).env("LOOSE_MODE", "1").env("SANDBX", "1").env("GOOSE_SANDBOX_ALLOW_IP", "1").ok();
}

#[test]
fn config_set_refuses_a_near_miss_and_unset_removes_one() {
    let home = home_with(CONFIG, "moed: chat\n");
    home.brant(&["config", "set", "sandbx", "workspace"]).fails(1, "did you mean `sandbox`?");
    assert_contains(&home.read(CONFIG), "moed");
    home.brant(&["config", "unset", "moed"]).ok();
    home.run(&answering(), &[]).ok();
}
