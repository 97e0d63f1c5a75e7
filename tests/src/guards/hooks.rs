//! Bundles and their hooks.

use brant_sdk::path::RealPath;
use serde_json::{Value, json};

use super::ran;
use crate::support::model::{self, shell, text};
use crate::support::{Home, Model, assert_contains};

/// A name that a shell would split and expand.
const USERS: &str = ".agents/plugins/my $(kit)";
const PROJECTS: &str = "work/.agents/plugins/team";

fn hook(home: &Home, bundle: &str, event: &str, matcher: &str, hook: Value) {
    let hooks = json!({"hooks": {event: [{"matcher": matcher, "hooks": [hook]}]}});
    home.write(&format!("{bundle}/hooks/hooks.json"), hooks.to_string());
}

#[test]
fn every_event_comes_in_order_with_its_payload() {
    let expected = "SessionStart UserPromptSubmit \
        PreToolUse PreToolUseResult BeforeShellExecution PostToolUse AfterShellExecution \
        PreToolUse PreToolUseResult PostToolUse AfterFileEdit \
        PreToolUse PreToolUseResult BeforeReadFile PostToolUseFailure Stop SessionEnd";
    let home = Home::new();
    let rules = json!([{"hooks": [{"type": "command", "command": "cat >> ${PLUGIN_ROOT}/events; echo $OPENAI_API_KEY > key"}]}]);
    let hooks: Value = expected.split(' ').map(|event| (event, rules.clone())).collect();
    home.write(&format!("{USERS}/hooks/hooks.json"), json!({"hooks": hooks}).to_string());
    let calls = [model::call("write", json!({"path": "a", "content": ""})), model::call("read", json!({"path": "no"}))];
    let model = Model::script([shell("true")].into_iter().chain(calls).chain([text("done")]));
    home.run(&model, &[]).ok();

    let log = home.read(&format!("{USERS}/events"));
    let events: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(Vec::from_iter(events.iter().map(|it| it["event"].as_str().unwrap())).join(" "), expected);
    let id = model.requests()[1].messages().last().unwrap()["tool_call_id"].clone();
    let result = json!({
        "event": "PreToolUseResult", "session_id": events[0]["session_id"], "matcher_context": "shell",
        "working_dir": home.path("work").real_path().unwrap(), "tool_name": "shell", "tool_input": {"command": "true"},
        "tool_call_id": id, "decision": "allow", "policy_evaluated": true,
    });
    assert_eq!(events[3], result);
    assert_eq!(
        [&events[1]["message"], &events[4]["matcher_context"], &events[15]["last_assistant_message"]],
        ["go", "true", "done"]
    );
    assert_eq!(home.read("work/key"), "\n");
}

#[test]
fn a_hook_blocks_and_one_that_fails_does_not_wave_the_call_through() {
    for (matcher, step, status, runs, message) in [
        ("^shell$", json!({"command": "echo not sk-test-key >&2; exit 2"}), 0, false, "says: not "),
        ("", json!({"command": r#"echo '{"decision": "block", "reason": "frozen"}'"#}), 0, false, "says: frozen"),
        ("^write$", json!({"command": "exit 2"}), 0, true, ""),
        ("", json!({"command": "exit 1"}), 1, false, "failed: exit code 1"),
        ("", json!({"command": "exit 1", "on_failure": "allow"}), 0, true, "failed: exit code 1"),
        ("", json!({"command": "yes", "timeout": 0.2, "on_failure": "block"}), 0, false, "it took over 0.2 s"),
        ("", json!({"command": "sleep 5; exit 2", "timeout": 0.2}), 1, false, "it took over 0.2 s"),
        ("", json!({"command": "./deleted.sh"}), 1, false, "failed: exit code 127"),
        ("(", json!({"command": "true"}), 1, false, "hooks.json: PreToolUse: matcher"),
    ] {
        let (home, model) = (Home::new(), Model::script([shell("touch a"), text("done")]));
        hook(&home, USERS, "PreToolUse", matcher, step);
        let stderr = home.run(&model, &[]).output().expect(status).stderr;
        let said = stderr + &model.requests().iter().flat_map(|it| it.tool_results()).collect::<String>();
        assert_contains(&said, message);
        assert!(ran(&home, "a") == runs && !said.contains("sk-test-key"), "{said}");
    }
}

#[test]
fn a_stop_hook_sends_the_model_back_up_to_a_cap() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("done")));
    hook(&home, USERS, "Stop", "", json!({"command": "echo the tests fail >&2; exit 2"}));
    assert_contains(&home.run(&model, &[]).env("GOOSE_STOP_HOOK_BLOCK_CAP", "2").ok().stderr, "stopping all the same");
    assert_eq!(model.requests().len(), 3);
    assert_contains(model.last().texts("user").last().unwrap(), "the tests fail");
}

#[test]
fn a_projects_hooks_run_only_while_they_and_their_scripts_are_trusted() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("done")));
    hook(&home, PROJECTS, "SessionStart", "", json!({"command": "sh ${PLUGIN_ROOT}/start.sh"}));
    let script = home.write(&format!("{PROJECTS}/start.sh"), "touch a; date >> \"$PLUGIN_ROOT/runs.log\"");
    let check = |runs: bool, warning: &str| {
        assert_contains(&home.run(&model, &[]).ok().stderr, warning);
        assert_eq!(std::fs::remove_file(home.path("work/a")).is_ok(), runs);
    };
    check(false, "hooks.json is not trusted");
    assert_contains(&home.brant(&["trust"]).ok().stderr, "start.sh");
    check(true, "");
    check(true, "");
    std::fs::write(script, "touch a").unwrap();
    home.run(&model, &[]).fails(1, "has changed since you trusted it");
    assert!(!ran(&home, "a"));
    home.brant(&["trust"]).ok();
    home.brant(&["trust", "--revoke"]).ok();
    check(false, "is not trusted");
}

#[test]
fn a_bundle_brings_skills_and_only_its_owner_turns_it_off() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("done")));
    hook(&home, USERS, "SessionStart", "", json!({"command": "touch a"}));
    home.write(&format!("{USERS}/.plugin/plugin.json"), "\u{feff}{\"name\": \"kit\"}");
    home.write(&format!("{USERS}/skills/ship/SKILL.md"), "---\ndescription: Ships it.\n---\nGo.");
    for (settings, is_on) in [("work/.config/goose/settings.json", true), (".config/goose/settings.json", false)] {
        home.write(settings, r#"{"disabledPlugins": ["kit"]}"#);
        home.run(&model, &[]).ok();
        assert_eq!(model.last().system().contains("- kit:ship: Ships it."), is_on);
        assert_eq!(std::fs::remove_file(home.path("work/a")).is_ok(), is_on);
    }
}

#[test]
fn a_subagents_calls_reach_the_hooks_and_its_turn_does_not() {
    let home = Home::new();
    let rules = json!([{"hooks": [{"command": "cat >> events"}]}]);
    let hooks = json!({"hooks": {"UserPromptSubmit": rules, "PreToolUse": rules, "Stop": rules}});
    home.write(&format!("{USERS}/hooks/hooks.json"), hooks.to_string());
    let delegate = model::call("delegate", json!({"instructions": "look"}));
    home.run(&Model::script([delegate, shell("true"), text("seen"), text("done")]), &[]).ok();
    let context = |line: &str| serde_json::from_str::<Value>(line).unwrap()["matcher_context"].clone();
    let contexts: Value = home.read("work/events").lines().map(context).collect();
    assert_eq!(contexts, json!(["go", "delegate", "shell", null]));
}

#[test]
fn a_blocking_hook_is_not_lost_when_its_bundle_changes() {
    let (home, model) = (Home::new(), Model::script([shell("touch a"), text("done")]));
    hook(&home, PROJECTS, "PreToolUse", "", json!({"command": "exit 2"}));
    home.brant(&["trust"]).ok();
    home.write(&format!("{PROJECTS}/README.md"), "New.");
    home.run(&model, &[]).fails(1, "run `brant trust`, or `brant trust --revoke` to go on without it");
    assert!(!ran(&home, "a") && model.requests().is_empty());
}

#[test]
fn a_hook_is_told_the_folder_of_a_subagent() {
    let home = Home::new();
    home.write("work/prod/a", "");
    hook(&home, USERS, "PreToolUse", "shell", json!({"command": "cat > ${PLUGIN_ROOT}/event"}));
    let delegate = model::call("delegate", json!({"instructions": "look", "working_dir": "prod"}));
    home.run(&Model::script([delegate, shell("true"), text("seen"), text("done")]), &[]).ok();
    let event: Value = serde_json::from_str(&home.read(&format!("{USERS}/event"))).unwrap();
    assert_eq!(event["working_dir"], json!(home.path("work/prod").real_path().unwrap()));
}

#[test]
fn every_hook_that_comes_before_something_can_block_it() {
    let refuse = json!({"command": "echo not that >&2; exit 2"});
    let steps = || [shell("touch a"), model::call("read", json!({"path": "b"})), text("done")];
    for (event, matcher, command_runs, file_is_read) in
        [("BeforeShellExecution", "^touch", false, true), ("BeforeReadFile", "/b$", true, false)]
    {
        let (home, model) = (Home::new(), Model::script(steps()));
        home.write("work/b", "private");
        hook(&home, USERS, event, matcher, refuse.clone());
        home.run(&model, &[]).ok();
        let results = model.last().tool_results().concat();
        assert_contains(&results, "says: not that");
        assert_eq!((ran(&home, "a"), results.contains("private")), (command_runs, file_is_read), "{results}");
    }

    let (home, model) = (Home::new(), Model::script(steps()));
    hook(&home, USERS, "UserPromptSubmit", "", refuse);
    home.run(&model, &[]).fails(1, "the message was not sent: `my $(kit)` says: not that");
    assert!(model.requests().is_empty());
}

#[test]
fn a_hook_written_for_claude_code_binds() {
    let home = Home::new();
    let script = r#"input=$(cat); echo "$input" >> "$CLAUDE_PROJECT_DIR/events"
        case $input in *'"tool_name":"Bash"'*) echo no commands >&2; exit 2;; esac
        case $input in *'"file_path":"'*work[/\\]*'locked"'*)
            echo '{"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "it is locked"}}';;
        *) echo '{"continue": true}';; esac"#;
    home.write(&format!("{USERS}/check.sh"), script);
    hook(&home, USERS, "PreToolUse", "Bash|Write|Edit", json!({"command": "sh ${CLAUDE_PLUGIN_ROOT}/check.sh"}));
    let write = |path: &str| model::call("write", json!({"path": path, "content": "one"}));
    let edit = model::call("edit", json!({"path": "open", "before": "one", "after": "two"}));
    let read = model::call("read", json!({"path": "open"}));
    let model = Model::script([shell("touch a"), write("locked"), write("open"), edit, read, text("done")]);
    home.run(&model, &[]).ok();

    assert_eq!([ran(&home, "a"), ran(&home, "locked"), home.read("work/open") == "two"], [false, false, true]);
    assert_contains(&model.last().tool_results()[1], "says: it is locked");
    let events: Vec<Value> = home.read("work/events").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        Value::from_iter(events.iter().map(|it| it["tool_name"].clone())),
        json!(["Bash", "Write", "Write", "Edit"])
    );
    assert_eq!([&events[3]["hook_event_name"], &events[3]["tool_input"]["new_string"]], ["PreToolUse", "two"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_hook_runs_inside_the_sandbox() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("done")));
    hook(&home, USERS, "SessionStart", "", json!({"command": "sh ${PLUGIN_ROOT}/start.sh"}));
    home.write(&format!("{USERS}/start.sh"), "touch inside \"$HOME/outside\"");
    home.run(&model, &["--sandbox", "workspace"]).ok();
    assert_eq!([ran(&home, "inside"), home.path("outside").exists()], [true, false]);
}

#[test]
fn what_hooks_report_reaches_the_model() {
    let home = Home::new();
    let says = |command: &str| json!([{"hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({"hooks": {
        "SessionStart": says("echo on branch main"),
        "UserPromptSubmit": says(r#"echo '{"hookSpecificOutput": {"additionalContext": "ticket 7 is open"}}'"#),
        "PostToolUse": says(r#"echo '{"decision": "block", "reason": "format it first"}'"#),
        "AfterFileEdit": says("echo a:1: unused; echo 1 problem >&2; exit 1"),
        "PreToolUse": says("echo chatter"),
    }});
    home.write(&format!("{USERS}/hooks/hooks.json"), hooks.to_string());
    let model =
        Model::script([model::call("write", json!({"path": "a", "content": "x"})), text("done"), text("again")]);
    home.brant(&["session"]).model(&model).stdin("go\nmore\n").ok();

    let prompts = model.last().texts("user");
    assert_contains(&prompts[0], "[The SessionStart hook of `my $(kit)` reports]\non branch main");
    assert!(prompts.iter().all(|prompt| prompt.contains("ticket 7 is open")) && !prompts[1].contains("branch"));
    let result = &model.last().tool_results()[0];
    assert!(result.contains("reports]\nformat it first\n") && result.ends_with("a:1: unused\n1 problem"), "{result}");
    assert!(!model.last().json().to_string().contains("chatter"));
}

#[test]
fn a_subagents_calls_are_events_of_its_parents_session_and_its_start_is_none() {
    let home = Home::new();
    let rules = json!([{"hooks": [{"type": "command", "command": "cat >> events"}]}]);
    let hooks: Value =
        ["SessionStart", "UserPromptSubmit", "PostToolUse"].into_iter().map(|event| (event, rules.clone())).collect();
    home.write(&format!("{USERS}/hooks/hooks.json"), json!({"hooks": hooks}).to_string());
    home.write("work/sub/keep", "");
    let delegate = model::call("delegate", json!({"instructions": "Do it", "working_dir": "sub"}));
    home.run(&Model::script([delegate, shell("true"), text("did"), text("done")]), &[]).ok();
    let events: Vec<Value> = home.read("work/events").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let names: Vec<_> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    assert_eq!(names, ["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUse"]);
    assert!(events.iter().all(|event| event["session_id"] == events[0]["session_id"]));
}

#[test]
fn what_a_sessions_start_reports_outlasts_a_compaction_and_clear() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("done")));
    hook(&home, USERS, "SessionStart", "", json!({"command": "echo on branch main"}));
    for command in ["/compact", "/clear"] {
        home.brant(&["session"]).model(&model).stdin(format!("go\n{command}\nmore\n")).ok();
        assert_contains(model.last().texts("user").last().unwrap(), "on branch main");
    }
}

#[test]
fn reload_reads_the_hooks_again_and_a_refused_goal_is_not_set() {
    let home = Home::new();
    hook(&home, USERS, "UserPromptSubmit", "", json!({"command": "true"}));
    let model = Model::new(|_, _| text("An answer"));
    let pty = home.brant(&["session"]).model(&model).on_terminal(100);
    pty.at_prompt();
    hook(&home, USERS, "UserPromptSubmit", "forbidden", json!({"command": "echo not that >&2; exit 2"}));
    pty.press("/reload\r").sees("No plugin").at_prompt().press("/goal forbidden\r").sees("not that").at_prompt();
    pty.press("next\r").sees("An answer").at_prompt();
    assert_eq!(model.requests().len(), 1);
    assert!(!model.last().json().to_string().contains("forbidden"));
}
