//! Arguments and names of tools, as models write them.

use super::*;

#[track_caller]
fn check(home: &Home, cases: &[(&str, Value, &str)]) {
    let model = doing(cases.iter().map(|(name, arguments, _)| call(name, arguments.clone())));
    home.run(&model, &["--with-builtin", "autovisualiser"]).ok();
    let results = model.last().tool_results();
    assert_eq!(results.len(), cases.len());
    for ((name, arguments, expected), result) in cases.iter().zip(results) {
        assert!(result.contains(expected), "{name} {arguments}: {expected:?} is not in {result:?}");
    }
}

#[test]
fn other_agents_names_are_understood() {
    let home = Home::new();
    home.write("work/sub/f.txt", "one\none\nTwo\n");
    let edit = json!({"file_path": "sub/f.txt", "old_string": "one", "new_string": "1", "replaceAll": "True"});
    let edits = json!({"path": "sub/f.txt", "edits": {"oldText": "Two", "newText": 2}});
    let grep = json!({"query": "^2$", "-C": "1", "output_mode": "content", "include": "*.txt"});
    let cases = [
        ("Edit", edit, "Edited sub/f.txt in 2 places (lines 1, 2)."),
        ("MultiEdit", edits, "Edited sub/f.txt at line 3."),
        ("functions.read", json!({"arguments": {"filename": "sub/f.txt"}}), "1\t1\n2\t1\n3\t2\n"),
        ("Grep", grep, "sub/f.txt-2-1\nsub/f.txt:3:2"),
        ("Glob", json!({"pattern": "**/*.txt"}), "sub/f.txt"),
        ("exec_command", json!({"cmd": "ls", "workdir": "sub"}), "f.txt"),
        ("shell<|channel|>commentary", json!({"command": ["bash", "-lc", "echo $((6 * 7))"]}), "42"),
        ("shell", json!({"command": ["echo", "a  $b"]}), "a  $b"),
        ("write_file", json!({"path": "a.json", "contents": {"a": 1}}), "Created a.json (3 lines)."),
        ("Bash", json!({"command": "sleep 300", "run_in_background": true}), "Still running as job 1."),
        ("KillShell", json!({"shell_id": "1"}), "Job 1 was stopped."),
        ("shell", json!({"command": "sleep 300", "timeout": 1}), "Still running as job 2."),
        ("job", json!({"id": 2.0, "action": "STOP"}), "Job 2 was stopped."),
    ];
    check(&home, &cases);
}

#[test]
fn no_argument_is_ignored_in_silence_and_an_error_gives_the_next_step() {
    let home = Home::new();
    home.write("work/src/parser.rs", "text\n");
    let chart = json!({"data": {"type": "bar", "datasets": [], "horizontal": true}});
    let cases = [
        ("read", json!({"path": "src/parser.rs", "colour": 1}), "[Ignored, as `read` has no such argument: colour.]"),
        ("shell", json!({"command": "true", "description": "x"}), "has no such argument: description.]"),
        (
            "shell",
            json!({"command": "touch ran", "dry_run": true}),
            "Not run: there is no argument `dry_run`. `shell` takes {command: string, cwd?",
        ),
        ("autovisualiser__show_chart", chart, "Not run: there is no argument `data.horizontal`."),
        (
            "write",
            json!({"path": "ran"}),
            "Not run: `content` is missing. `write` takes {path: string, content: string, append?: boolean}.",
        ),
        ("read", json!({"path": "x", "limit": "all"}), "`limit` must be integer"),
        ("job", json!({"id": 1, "action": "kill"}), r#"`action` must be "read" | "wait" | "stop""#),
        ("edit", json!({"path": "x", "edits": [{"before": "a"}]}), "`edits[0].after` is missing"),
        ("read", json!({"path": "/home/user/parser.rs"}), "does not exist. The nearest: src/parser.rs"),
        ("read", json!({"path": "src/other.go"}), "src/other.go does not exist. src holds: parser.rs"),
        ("read", json!({"path": "src"}), "is a folder; name a file in it. It holds: parser.rs"),
        ("delete_file", json!({}), "There is no tool `delete_file`. `shell` may do that job, with {command: string"),
        ("read_lines", json!({}), "`read` may do that job"),
        ("apply_patch", json!({"input": ""}), "`edit` may do that job"),
    ];
    check(&home, &cases);
    assert!(!home.path("work/ran").exists());
}

#[test]
fn a_ban_holds_under_any_name() {
    let home = Home::new();
    home.write(".config/brant/permission.yaml", "user:\n  never_allow: ['shell(touch *)', 'read(secret)']");
    home.write("work/secret", "x");
    let cases = [
        ("run_shell_command", json!({"cmd": ["touch", "ran"]}), "This call was refused"),
        ("read_file", json!({"file_path": "secret"}), "This call was refused"),
    ];
    check(&home, &cases);
}
