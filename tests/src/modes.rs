//! The gate, as a headless run meets it.

use serde_json::json;

use crate::support::model::{call, shell, text};
use crate::support::{Home, Model, assert_contains, plugins};

#[test]
fn the_mode_and_the_rules_decide() {
    let check = |mode: &str, rules: &str, status, runs: bool| {
        for folder in ["brant", "goose"] {
            let (home, model) = (Home::new(), Model::script([shell("touch ran"), text("ok")]));
            home.write(&format!(".config/{folder}/permission.yaml"), rules);
            home.run(&model, &[]).env("GOOSE_MODE", mode).output().expect(status);
            assert_eq!(home.path("work/ran").exists(), runs, "{mode} {rules}");
        }
    };
    check("auto", "", 0, true);
    check("auto", "user: {never_allow: [shell]}", 0, false);
    check("auto", "user: {never_allow: [developer__shell], ask_before: }", 0, false);
    check("approve", "", 1, false);
    check("smart_approve", "", 1, false);
    check("approve", "user: {always_allow: [shell]}", 0, true);
    check("approve", "user: {always_allow: [shell], never_allow: [shell]}", 0, false);
    check("approve", "smart_approve: {always_allow: [shell]}", 1, false);
    check("approve", "user: {always_allow: [shell(touch ran)]}", 0, true);
    check("approve", "user: {always_allow: [shell(touch), 'shell(touch x*)']}", 1, false);
    check("approve", "user: {always_allow: ['shell(touch *)']}", 0, true);
    check("auto", "user: {never_allow: ['shell(touch r*)']}", 0, false);
    check("auto", "user: {never_allow: ['shell(git push*)']}", 0, true);
    check("auto", "user: {never_allow: ['Shell(touch']}", 0, false);
    check("chat", "user: {always_allow: [shell]}", 0, false);
    check("auto", "user: {never_alow: [shell]}", 1, false);
    check("auto", "user: [", 1, false);
}

#[test]
fn a_resumed_session_does_not_fall_back_to_a_looser_mode() {
    let (home, model) = (Home::new(), Model::script([text("ok"), shell("touch ran"), shell("touch ran"), text("ok")]));
    home.run(&model, &["--mode", "approve"]).ok();
    home.run(&model, &["--resume"]).fails(1, "needs approval");
    home.run(&model, &["--resume", "--mode", "auto"]).ok();
    assert!(home.path("work/ran").exists());
}

#[test]
fn a_guard_tightens_the_verdict() {
    let write = |path| call("write", json!({"path": path, "content": "x"}));
    let (home, model) = (Home::new(), Model::script([write("a"), write(".env"), shell("cat .env")]));
    home.run(&model, &[]).plugin(&plugins::example_guard()).fails(1, "the command mentions .env");
    assert_eq!((home.path("work/a").exists(), home.path("work/.env").exists()), (true, false));
    assert_contains(&model.last().tool_results()[1], ".env is off limits");
}

#[test]
fn a_ban_on_a_removed_tool_stops_the_run_until_it_names_the_replacements() {
    let write = call("write", json!({"path": "a", "content": "x"}));
    let (home, model) = (Home::new(), Model::script([write, text("ok")]));
    home.write(".config/goose/permission.yaml", "user:\n  never_allow: [developer__text_editor]");
    let problem = "goose/permission.yaml:2: the rule `developer__text_editor` names a tool that has been removed";
    home.run(&model, &[]).fails(1, &format!("{problem}; name `read`, `write`, `edit`, `tree` in its place"));
    home.brant(&["mcp", "developer"]).fails(1, problem);
    // A question is less than the ban that was written.
    home.write(".config/brant/permission.yaml", "user: {ask_before: [read, write, edit, tree]}");
    home.run(&model, &[]).fails(1, problem);

    home.write(".config/brant/permission.yaml", "user: {never_allow: [read, write, edit, tree]}");
    home.run(&model, &[]).ok();
    assert_contains(&model.last().tool_results()[0], "was refused");
    assert!(!home.path("work/a").exists());
}

#[test]
fn a_policy_that_bans_a_removed_tool_stops_the_run() {
    let (home, model) = (Home::new(), Model::script([]));
    home.write("policy.yaml", "deny: ['image_processor(*.png)']");
    let run = home.run(&model, &[]).env("BRANT_POLICY_FILE", home.path("policy.yaml"));
    run.fails(1, "the policy: the rule `image_processor(*.png)` names a tool that has been removed; name `read_image`");
}

#[test]
fn whoever_asks_for_a_removed_tool_is_told_its_replacements() {
    let old = call("developer__text_editor", json!({"command": "write", "path": "a", "file_text": "x"}));
    let (home, model) = (Home::new(), Model::script([old, text("ok")]));
    home.write(".config/brant/config.yaml", "extensions: {developer: {available_tools: [text_editor, shell]}}");
    let advice = "`text_editor` has been removed; use `read`, `write`, `edit`, `tree`";
    assert_contains(&home.run(&model, &[]).ok().stderr, &format!("available_tools: {advice}"));
    assert_contains(&model.last().tool_results()[0], advice);
    assert!(!model.last().tool_names().contains(&"write".into()) && !home.path("work/a").exists());
}

#[test]
fn always_allow_keeps_the_rest_of_the_file() {
    let kept = "# mine\nuser:\n  never_allow: [write] # not yet\n";
    for more in ["", "  always_allow: []\n", "  always_allow:\n  - tree\n", "  always_allow:\n"] {
        let steps = [shell("true"), text("Done"), shell("true"), text("ok")];
        let (home, model) = (Home::new(), Model::script(steps));
        home.write(".config/brant/permission.yaml", format!("{kept}{more}"));
        let run = || home.run(&model, &["--mode", "approve"]);
        let mut pty = run().on_terminal(80);
        pty.sees("Always allow").sees("Enter to confirm").press("6\r").sees("Done");
        pty.ends(0);
        assert_contains(&home.read(".config/brant/permission.yaml"), kept);
        run().ok();
    }
}

#[test]
fn a_policy_denies_calls_in_every_mode() {
    let steps = [
        ("shell", json!({"command": "true && 'git' -C . pu\\sh; touch pushed"})),
        ("write", json!({"path": "a/../keys/b", "content": "x"})),
        ("shell", json!({"command": "touch fine"})),
    ];
    let (home, model) = (Home::new(), Model::script([crate::support::model::calls(&steps), text("ok")]));
    home.write(".config/brant/permission.yaml", "user: {always_allow: [shell, write]}");
    let run = |policy| home.run(&model, &[]).env("BRANT_POLICY_FILE", home.write("policy.yaml", policy));
    run("contact: the desk\ndeny: ['shell(git push*)', 'write(keys/**)']").ok();
    assert_eq!(["pushed", "keys", "fine"].map(|name| home.path("work").join(name).exists()), [false, false, true]);
    assert_contains(&model.last().tool_results()[0], "ask the desk");
}

#[test]
fn a_plugins_own_action_that_needs_approval_fails_a_headless_run() {
    let ask = json!({"method": "gate/check", "params": {"action": {"tool": "launch"}}});
    let (home, model) = (Home::new(), Model::script([call("unruly__service", ask), text("never")]));
    home.write(".config/brant/permission.yaml", "user: {always_allow: [unruly__service]}");
    let plugin = plugins::Unruly::named("unruly").with("needs", json!({"services": ["gate"]})).build();
    let run = home.run(&model, &["--mode", "approve", "--with-builtin", "unruly"]).plugin(&plugin);
    run.fails(1, "`launch` needs approval");
    let export = home.brant(&["session", "export", "-n", "go"]).ok().stdout;
    assert_contains(&export, "```\nunruly: launch {}\n```\n\n**Refused** by `mode`: `needs approval`");
}
