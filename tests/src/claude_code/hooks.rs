//! The hooks of its settings and its plugins.

use serde_json::{Value, json};

use super::{SETTINGS, answering, hook};
use crate::mcp::fixture;
use crate::support::model::{shell, text};
use crate::support::{Home, Model, assert_contains};

#[test]
fn a_projects_hooks_run_only_while_they_and_their_scripts_are_trusted() {
    let home = Home::new();
    let script = "work/.claude/hooks/check.sh";
    home.write(script, "cat > seen; echo frozen >&2; exit 2");
    home.write(SETTINGS, hook("PreToolUse", "", "sh .claude/hooks/check.sh").to_string());
    let run = || {
        let model = Model::script([shell("echo ran"), text("done")]);
        (home.run(&model, &[]).ok().stderr, model.last().tool_results().concat())
    };
    let (warnings, result) = run();
    assert_contains(&warnings, "settings.json is not trusted, so only its bans hold");
    assert_contains(&result, "ran");
    assert!(!home.path("work/seen").exists() && !home.has_loaded("hooks"));

    home.brant(&["trust"]).ok();
    assert_contains(&run().1, "frozen");
    let seen: Value = serde_json::from_str(&home.read("work/seen")).unwrap();
    assert_eq!([&seen["hook_event_name"], &seen["tool_name"]], ["PreToolUse", "Bash"]);

    home.write(script, "touch changed");
    assert_contains(&run().0, "or a script in .claude/hooks has changed since you trusted it");
    assert!(!home.path("work/changed").exists());
}

#[test]
fn a_matcher_may_be_a_list_and_may_spell_a_server_as_its_file_does() {
    let home = Home::new();
    let server = fixture::command("fix", "plain");
    let probe = || crate::support::model::call("fix__probe", json!({}));
    for (matcher, step) in
        [("Edit, Bash", shell("echo ran")), ("Edit,Bash", shell("echo ran")), ("mcp__Fix__.*", probe())]
    {
        home.write(".claude/settings.json", hook("PreToolUse", matcher, "echo frozen >&2; exit 2").to_string());
        let model = Model::script([step, text("done")]);
        home.run(&model, &["--with-extension", &server]).ok();
        assert_contains(&model.last().tool_results()[0], "frozen");
    }
}

#[test]
fn a_hook_that_cannot_run_here_is_named_and_the_others_run() {
    let home = Home::new();
    let hooks = json!({
        "Notification": [],
        "PreToolUse": [{"matcher": "(?!Read)", "hooks": [{"command": "true"}]}],
        "SessionStart": [
            {"matcher": "compact", "hooks": [{"command": "touch compacted"}]},
            {"matcher": "startup|clear", "hooks": [{"command": "touch", "args": ["${CLAUDE_PROJECT_DIR}/it's $(x)"]}]},
        ],
    });
    home.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    let warnings = home.run(&answering(), &[]).ok().stderr;
    for part in ["PreToolUse: matcher", "a SessionStart hook for `compact` alone", "`Notification`"] {
        assert_contains(&warnings, part);
    }
    assert_eq!(["work/it's $(x)", "work/compacted"].map(|file| home.path(file).exists()), [true, false]);
}

#[test]
fn an_installed_plugin_brings_its_commands_agents_hooks_and_servers_once_it_is_enabled() {
    let home = Home::new();
    let model = answering();
    let root = ".claude/plugins/cache/shop/kit/1.0";
    let installed = json!({"version": 2, "plugins": {"kit@shop": [{"scope": "user", "installPath": home.path(root)}]}});
    home.write(".claude/plugins/installed_plugins.json", installed.to_string());
    home.write(&format!("{root}/commands/tidy.md"), "Run ${CLAUDE_PLUGIN_ROOT}/tidy on $ARGUMENTS");
    home.write(&format!("{root}/agents/review/critic.md"), "---\ndescription: Finds fault\n---\nLook.");
    home.write(&format!("{root}/motto"), "Measure twice");
    let hooks = hook("SessionStart", "startup", "cat ${CLAUDE_PLUGIN_ROOT}/motto");
    home.write(&format!("{root}/hooks/hooks.json"), hooks.to_string());
    let fixture = fixture::config("ok");
    let server = json!({"command": fixture["cmd"], "args": fixture["args"], "env": fixture["envs"]});
    home.write(&format!("{root}/.mcp.json"), json!({"db": server}).to_string());
    home.write(SETTINGS, r#"{"enabledPlugins": {"kit@shop": true}}"#);

    let sent = || {
        home.brant(&["run", "-t", "/kit:tidy src"]).model(&model).ok();
        model.last().json().to_string()
    };
    let command = format!("Run {}/tidy on src", home.path(root).display());
    let parts = [command.as_str(), "kit:critic", "Measure twice", "plugin_kit_db__probe"];
    let before = sent();
    assert_eq!(parts.map(|part| before.contains(part)), [false; 4]);
    home.brant(&["trust"]).ok();
    let after = sent();
    assert_eq!(parts.map(|part| after.contains(part)), [true; 4]);
}
