//! Rules and their verdicts. Every line here really runs if the gate lets it, in a scratch home.

mod compositions;
mod lines;
mod routes;
mod windows_lines;

use serde_json::{Value, json};

use crate::support::model::{calls, shell, text};
use crate::support::{Home, Model, assert_contains, with_slashes};

const RULES: &str = ".config/brant/permission.yaml";

fn with_rules(lists: Value) -> Home {
    let home = Home::new();
    home.write(RULES, json!({"user": lists}).to_string());
    home
}

/// The verdicts in a session's export, in order.
fn audits(home: &Home, selector: &[&str]) -> Vec<Value> {
    let export = home.brant(&[&["session", "export", "--format", "json"], selector].concat()).ok().json();
    let messages = export["conversation"].as_array().unwrap().iter();
    messages.filter_map(|message| message.pointer("/native/meta/audit").cloned()).collect()
}

fn explain(home: &Home, mode: &str, tool: &str, input: &str) -> Value {
    home.brant(&["permissions", "explain", "--mode", mode, "--format", "json", "--", tool, input]).ok().json()
}

#[test]
fn smart_approve_asks_a_model_only_about_what_no_rule_settles() {
    let settled = calls(&[("shell", json!({"command": "ls | wc -l"})), ("tree", json!({"path": "."}))]);
    let steps = [settled, shell("printf %s one"), text("READ_ONLY."), shell("printf %s two"), text("Not READ_ONLY")];
    let (home, model) = (Home::new(), Model::script(steps));
    let run = home.run(&model, &["--mode", "smart_approve", "-n", "s"]);
    run.fails(1, "add `shell(printf %s two)` to `user.always_allow`");
    let expected = json!([
        {"allowed": true, "by": "mode", "rule": "it only reads"},
        {"allowed": true, "by": "mode", "rule": "it only reads"},
        {"allowed": true, "by": "model", "rule": "it only reads"},
        {"allowed": false, "by": "mode", "rule": "needs approval"},
    ]);
    assert_eq!(json!(audits(&home, &["-n", "s"])), expected);
    let question = model.last();
    assert_eq!((question.messages().len(), question.tool_names().len()), (2, 0));
    assert_contains(&question.texts("user")[0], "printf %s two");
}

#[test]
fn a_model_that_fails_or_would_wave_a_change_through_allows_nothing() {
    for steps in
        [vec![shell("printf a")], vec![shell("touch a"), text("READ_ONLY")], vec![shell("ls >a"), text("READ_ONLY")]]
    {
        let (home, model) = (Home::new(), Model::script(steps));
        home.run(&model, &["--mode", "smart_approve"]).fails(1, "needs approval");
        assert!(!home.path("work/a").exists());
    }
}

#[test]
fn always_allow_stores_a_rule_for_each_part_and_no_more() {
    let line = "mkdir -p 'a b' && touch made";
    let (home, model) = (Home::new(), Model::script([shell(line), text("Done"), shell(line), shell("touch other")]));
    let mut pty = home.run(&model, &["--mode", "approve", "-n", "s"]).on_terminal(120);
    pty.sees("Always allow  shell(mkdir -p 'a b'), shell(touch made)").sees("Enter to confirm").press("6\r");
    pty.ends(0);
    home.run(&model, &["--resume"]).fails(1, "add `shell(touch other)`");
    let rules: Vec<_> = audits(&home, &["-n", "s"]).iter().map(|it| format!("{} {}", it["by"], it["rule"])).collect();
    let expected = [
        r#""user" "always: shell(mkdir -p 'a b'), shell(touch made)""#,
        r#""rule" "the rules `shell(mkdir -p 'a b')`, `shell(touch made)`""#,
        r#""mode" "needs approval""#,
    ];
    assert_eq!(rules, expected);
}

#[test]
fn permissions_lists_the_rules_and_explains_a_verdict() {
    let home = with_rules(json!({"always_allow": ["shell(make *)"]}));
    let goose = home.write(".config/goose/permission.yaml", "user: {never_allow: [notes__erase]}");
    home.write(
        ".config/brant/config.yaml",
        "extensions: {notes: {type: stdio, name: notes, cmd: absent, enabled: true}}",
    );
    let policy = home.write("policy.yaml", "deny: [shell(make deploy)]\nmodes: [smart_approve]");
    let run = |args: &[&str]| home.brant(&[&["permissions"], args].concat()).env("BRANT_POLICY_FILE", &policy);
    let (policy_file, own, goose) = (policy.display(), home.path(RULES), goose.display());
    let expected = format!(
        "Mode: smart_approve\n\n{policy_file}\n  deny  shell(make deploy)\n\n{}\n  always_allow  shell(make *)\n\n\
         {goose}\n  never_allow  notes__erase\n",
        own.display()
    );
    assert_eq!(with_slashes(&run(&[]).ok().stdout).split("\nBuilt in").next().unwrap(), expected);
    assert_eq!(
        run(&["explain", "shell", "make all | tail -3; rm x"]).ok().stdout,
        "Needs approval, in smart_approve mode: no rule allows all of it\n  make all  allowed by shell(make *)\n  \
         tail -3   only reads\n  rm x      no rule\n\
         To allow it, add `shell(rm x)` to `user.always_allow` in permission.yaml\n"
    );
    assert_contains(&run(&["explain", "shell", "make deploy"]).ok().stdout, "Denied, in smart_approve mode: it is not");
    assert_contains(&run(&["explain", "notes__erase"]).ok().stdout, "Denied, in smart_approve mode: the rule");
    run(&["explain", "shel", "ls"]).fails(1, "There is no tool `shel`");
    run(&["--mode", "auto"]).fails(1, "not allowed by policy");
}
