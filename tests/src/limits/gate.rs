//! Calls that are too much for the gate and the guards to judge, or for secrets to be looked for.

use serde_json::{Value, json};

use super::{assert_said, limit};
use crate::support::model::{shell, text};
use crate::support::{Home, Model, assert_contains, symlink};

fn with_rules(lists: Value) -> Home {
    let home = Home::new().capped();
    home.write(".config/brant/permission.yaml", json!({"user": lists}).to_string());
    home
}

/// Nothing is run.
fn verdict(home: &Home, mode: &str, tool: &str, input: &str) -> Value {
    let explained = home.brant(&["permissions", "explain", "--mode", mode, "--format", "json", tool, input]).ok();
    explained.json()["verdict"].take()
}

#[test]
fn shell_lines() {
    let home = Home::new().capped();
    let explain =
        |line: String| home.brant(&["permissions", "explain", "--mode", "approve", "shell", &line]).ok().stdout;
    let depth = limit("gate::shell::MAX_DEPTH") + 1;
    assert_said([
        (explain("$(".repeat(50_000)), "nested too deeply"),
        (explain("echo $(".repeat(depth) + &")".repeat(depth)), "nested too deeply"),
        (explain("a ".repeat(limit("shell::MAX_WORDS") + 1)), "10,000 words"),
    ]);
}

#[test]
fn a_line_that_is_too_long_to_parse_falls_under_every_ban() {
    let home = with_rules(json!({"never_allow": ["shell(git push*)"]}));
    let model = Model::script([shell(&format!("true {}", "x".repeat(limit("gate::shell::MAX_BYTES")))), text("done")]);
    home.run(&model, &["-q"]).env("BRANT_CONTEXT_LIMIT", "10000000").ok();
    assert_contains(&model.last().tool_results()[0], "longer than 256 KiB");
}

#[test]
fn a_ban_holds_behind_any_number_of_arguments() {
    let home = with_rules(json!({"never_allow": ["shell(git push*)"]}));
    let behind = |options: usize, command: &str| {
        verdict(&home, "auto", "shell", &format!("ssh {}host {command}", "-v ".repeat(options)))
    };
    let reach = limit("commands::RUNNER_REACH");
    assert_eq!([behind(reach, "git push"), behind(reach, "git log"), behind(9000, "git push")], ["deny"; 3]);
    assert_eq!([behind(1, "git log"), behind(reach, "ls")], ["allow"; 2]);
}

#[test]
#[cfg(unix)]
fn a_ban_on_an_option_of_any_program_is_no_ban_on_many_arguments() {
    let home = with_rules(json!({"never_allow": ["shell(* --no-verify*)"]}));
    let files = "a.js ".repeat(limit("commands::RUNNER_REACH"));
    let ending_in = |end: &str| verdict(&home, "auto", "shell", &format!("npx prettier {files}{end}"));
    assert_eq!([ending_in("b.js"), ending_in("git commit --no-verify")], ["allow", "deny"]);
}

#[test]
fn after_too_many_folders_no_rule_allows_a_relative_path() {
    let home = with_rules(json!({"always_allow": ["shell(cd *)", "shell(echo *)", "write(**)"]}));
    let after = |steps: String| verdict(&home, "approve", "shell", &format!("{steps} echo > b"));
    assert_eq!(after("cd a;".into()), "allow");
    assert_eq!(after("cd a;".repeat(limit("call::MAX_FOLDERS"))), "ask");
    assert_eq!(after(format!("cd {};", "a/".repeat(limit("call::MAX_FOLDER_BYTES") / 2))), "ask");
}

#[test]
fn too_many_paths_may_be_any() {
    let home = with_rules(json!({"never_allow": ["write(kept)"]}));
    home.write("work/kept", "");
    // A word stands for 512 paths.
    let removing = |start: &str, words: usize| {
        verdict(&home, "auto", "shell", &format!("rm{}", format!(" {start}{}", "{a,b}".repeat(9)).repeat(words)))
    };
    assert_eq!(removing("", 2), "allow");
    assert_ne!(removing("", limit("footprint::MAX_TARGETS") / 512 + 1), "allow");
    assert_ne!(removing(&"x".repeat(1024), limit("footprint::MAX_PATH_BYTES") / 512 / 1024 + 1), "allow");
}

#[test]
#[cfg(target_os = "linux")]
fn links_are_followed_as_far_as_the_system_does() {
    let (home, most) = (with_rules(json!({"never_allow": ["read(0)"]})), limit("places::MAX_LINKS"));
    home.write("work/0", "");
    (0..=most).for_each(|number| symlink(number.to_string(), home.path(&format!("work/{}", number + 1))));
    assert_eq!([most, most + 1].map(|link| verdict(&home, "auto", "read", &link.to_string())), ["deny", "allow"]);
    assert!(std::fs::read(home.path(&format!("work/{}", most + 1))).is_err());
}

#[test]
fn a_call_that_is_too_long_for_a_model_to_judge_goes_to_the_user() {
    let home = Home::new().capped();
    let lengths = [limit("reviewer::MAX_BYTES"), limit("adversary::MAX_CALL_BYTES")];
    let model = Model::script(lengths.map(|bytes| shell(&format!("printf {}", "x".repeat(bytes)))));
    home.run(&model, &["--mode", "smart_approve"]).fails(1, "needs approval");
    home.write(".config/brant/adversary.md", "Block nothing.");
    home.run(&model, &[]).fails(1, "too long to review");
    assert_eq!(model.requests().len(), 2);
}

/// Alone, a line from the middle of a key does not look like a secret.
#[test]
fn files_that_are_searched_for_secrets() {
    const LINE: &str = "q9Zr4Tt0dummy+/2LmNoPqRsTuVwXyZ0123456789abcdefghijklmnopqrstuvw";
    let is_shown = |padding: usize, files_before: usize| {
        let home = Home::new().capped();
        let key = format!("-----BEGIN PRIVATE KEY-----\n{LINE}\n-----END PRIVATE KEY-----\n");
        home.write("work/notes", key + &"\n".repeat(padding));
        let others: String = (0..files_before).map(|number| format!("{number} ")).collect();
        let model = Model::script([shell(&format!("grep -hs dummy {others}notes")), text("done")]);
        home.run(&model, &["-q", "--no-session"]).ok();
        model.last().tool_results()[0].contains(LINE)
    };
    let (bytes, files) = (limit("masking::MAX_FILE_BYTES"), limit("call::MAX_FILES_NOTED"));
    assert_eq!([is_shown(0, 1), is_shown(bytes, 1), is_shown(0, files)], [false, true, true]);
}

#[test]
#[cfg(unix)]
fn what_a_hook_prints() {
    let (home, model) = (Home::new().capped(), Model::script([text("done")]));
    let most = limit("hooks::run::MAX_OUTPUT_BYTES");
    let command = format!("echo heron; head -c {most} /dev/zero | tr '\\0' ' '; yes zebra | head -c 10000000");
    let hooks = json!({"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": command}]}]}});
    home.write(".agents/plugins/kit/hooks/hooks.json", hooks.to_string());
    home.run(&model, &["--no-profile"]).ok();
    let sent = model.last().json().to_string();
    assert_eq!(["heron", "zebra"].map(|word| sent.contains(word)), [true, false]);
}

#[test]
fn a_command_in_the_audit_trail() {
    let (home, collector) = (Home::new().capped(), crate::audit::Collector::start());
    let command = "x ".repeat(limit("trail::MAX_TEXT_BYTES") / 2 + 4);
    let model = Model::script([shell(&command), text("done")]);
    home.run(&model, &["-q"]).env("BRANT_AUDIT_ENDPOINT", collector.url()).ok();
    assert_contains(&home.brant(&["audit", "--format", "json"]).ok().stdout, "x [8 more bytes]");
}
