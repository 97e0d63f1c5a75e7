//! `apply_patch`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::results_with;
use crate::support::model::{call, text};
use crate::support::{Home, Model, assert_contains, assert_mode, set_mode, symlink};

const RULES: &str = ".config/brant/permission.yaml";
const CHANGE: &str = "*** Update File: f\n-old\n+new";

fn patch(body: &str) -> (&'static str, Value) {
    ("apply_patch", json!({"input": format!("*** Begin Patch\n{body}\n*** End Patch")}))
}

fn apply(home: &Home, calls: &[(&str, Value)]) -> Vec<String> {
    results_with(home, calls, |model| home.run(model, &[]).env("BRANT_EDIT_TOOL", "apply_patch"))
}

#[test]
fn models_that_know_it_get_it_in_edits_place() {
    let cases = [
        ("gateway/gpt-5", "auto", "apply_patch"),
        ("gpt-4.1", "auto", "edit"),
        ("gateway/gpt-5", "edit", "edit"),
        ("x", "apply_patch", "apply_patch"),
    ];
    for (name, setting, expected) in cases {
        let model = Model::script([text("done")]);
        let home = Home::new();
        let run = home.run(&model, &[]).env("OPENAI_BASE_PATH", "chat/completions");
        run.env("BRANT_MODEL", name).env("BRANT_EDIT_TOOL", setting).ok();
        assert_eq!(model.last().tool_names()[2..4], [expected, "write"]);
    }
}

#[test]
fn a_patch_adds_changes_moves_and_deletes_and_can_be_rewound() {
    let home = Home::new();
    home.write("work/a.txt", b"fn one\r\n  x\r\nfn two\r\n  x\r\ncaf\xe9\r\n");
    set_mode(home.write("work/run.sh", "old\n"), 0o755);
    home.write("work/gone", "bye\n");
    let before = files_in(&home.path("work"));
    let body = "*** Update File: a.txt\n@@ fn two\n-x\n+y\n*** Add File: new/n\n+hi\n\
        *** Update File: run.sh\n*** Move to: bin/run\n@@\n-old\n+new\n*** Delete File: gone";
    assert_eq!(
        apply(&home, &[patch(body)]),
        ["Success. Updated the following files:\nM a.txt\nA new/n\nM bin/run\nD gone"]
    );
    let expected: [(&str, &[u8]); 3] =
        [("a.txt", b"fn one\r\n  x\r\nfn two\r\n  y\r\ncaf\xe9\r\n"), ("bin/run", b"new\n"), ("new/n", b"hi\n")];
    assert_eq!(files_in(&home.path("work")), expected.map(|(path, bytes)| (path.into(), bytes.into())).into());
    assert_mode(home.path("work/bin/run"), 0o755);
    home.brant(&["session", "--resume"]).model(&Model::script([])).stdin("/rewind 1 files -y\n").ok();
    assert_eq!(files_in(&home.path("work")), before);
}

#[test]
fn a_patch_that_fails_says_what_is_done_and_what_to_mend() {
    let home = Home::new();
    home.write("work/f", "older\n");
    let bodies = [
        "*** Add File: a\n+1\n*** Update File: f\n-oldest\n+new",
        "*** Update File: f\nolder",
        &format!("{CHANGE}\n{CHANGE}"),
    ];
    let told = apply(&home, &bodies.map(patch));
    assert!(
        told[0].ends_with("The closest text is at line 1:\nolder\nThe patch stopped there. These are done:\nA a"),
        "{}",
        told[0]
    );
    assert_eq!(told[1], "no file is changed: line 3: each line of a hunk must start with a space, `-` or `+`");
    assert_contains(&told[2], "f is named twice");
    assert_eq!(home.read("work/f"), "older\n");
}

#[test]
fn a_hunk_goes_where_it_was_meant_or_nowhere() {
    let code = "def f():\n    x = 1\ndef g():\n    x = 1\n";
    let cases = [
        ("@@ def f():\n+    y = 2", "def f():\n    y = 2\n    x = 1\ndef g():\n    x = 1\n"),
        ("-x = 1\n+x = 2", code),
        (" def g():\n-x = 1\n+x = 2", code),
    ];
    for (hunk, expected) in cases {
        let home = Home::new();
        home.write("work/f", code);
        apply(&home, &[patch(&format!("*** Update File: f\n{hunk}"))]);
        assert_eq!(home.read("work/f"), expected, "{hunk}");
    }
    let home = Home::new();
    symlink(home.write("work/real", "old"), home.path("work/link"));
    apply(&home, &[patch("*** Delete File: link\n*** Add File: link\n+new")]);
    assert_eq!(home.read("work/real"), "old");
}

#[test]
fn the_rules_for_edit_and_write_hold_for_it() {
    let add = "*** Add File: g\n+new";
    let move_away = "*** Update File: f\n*** Move to: locked/f";
    let cases = [
        ("edit", CHANGE),
        ("write", add),
        ("apply_patch", CHANGE),
        ("edit(f)", "*** Delete File: f"),
        ("write(locked/**)", move_away),
    ];
    for (ban, body) in cases {
        let home = Home::new();
        home.write("work/f", "old\n");
        home.write(RULES, format!("user:\n  never_allow: ['{ban}']"));
        assert_contains(&apply(&home, &[patch(body)])[0], "This call was refused");
    }
    let home = Home::new();
    home.write("work/f", "old\n");
    home.write(RULES, "user:\n  always_allow: [edit]");
    let model = Model::script([CHANGE, add].map(patch).map(|(name, arguments)| call(name, arguments)));
    home.run(&model, &["--mode", "approve"]).env("BRANT_EDIT_TOOL", "apply_patch").fails(1, "`write` needs approval");
    assert_eq!(home.read("work/f"), "new\n");
}

#[test]
fn a_hook_sees_each_file_of_a_patch() {
    let home = Home::new();
    let hook = json!({"type": "command", "command": r#"! grep -q '"file_path":"[^"]*[/\]locked"' || exit 2"#});
    let hooks = json!({"hooks": {"PreToolUse": [{"matcher": "Edit|Write", "hooks": [hook]}]}});
    home.write(".agents/plugins/guard/hooks/hooks.json", hooks.to_string());
    assert_contains(
        &apply(&home, &[patch("*** Add File: a\n+1\n*** Add File: locked\n+2")])[0],
        "This call was refused",
    );
}

#[test]
fn lines_that_stay_keep_their_own_endings() {
    let home = Home::new();
    home.write("work/a", "north\r\neast\nsouth\rwest\n");
    let patch = "*** Begin Patch\n*** Update File: a\n@@\n south\n-west\n+up\n*** End Patch";
    apply(&home, &[("apply_patch", json!({"input": patch}))]);
    assert_eq!(home.read("work/a"), "north\r\neast\nsouth\rup\r\n");
}

/// `CODEX_SCENARIOS` names a copy of `codex-rs/apply-patch/tests/fixtures/scenarios`.
#[test]
#[ignore = "needs Codex's files"]
fn codexs_scenarios_pass() {
    let scenarios = fs::read_dir(std::env::var_os("CODEX_SCENARIOS").unwrap()).unwrap();
    let scenarios: Vec<_> = scenarios.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!scenarios.is_empty());
    for scenario in scenarios {
        let home = Home::new();
        for (path, bytes) in files_in(&scenario.join("input")) {
            home.write(&format!("work/{}", path.display()), bytes);
        }
        let told =
            apply(&home, &[("apply_patch", json!({"input": fs::read_to_string(scenario.join("patch.txt")).unwrap()}))]);
        assert_eq!(files_in(&home.path("work")), files_in(&scenario.join("expected")), "{scenario:?}: {told:?}");
    }
}

fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            files.extend(files_in(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}
