//! Commands that expect a person: prompts, editors, pagers and screens.

use serde_json::{Value, json};

use super::{results, results_with, run};
use crate::support::{Home, assert_contains};

fn sh(command: &str) -> (&'static str, Value) {
    ("shell", json!({"command": command}))
}

fn in_terminal(command: &str) -> (&'static str, Value) {
    ("shell", json!({"command": command, "tty": true}))
}

fn typing(input: &str) -> (&'static str, Value) {
    ("job", json!({"id": 1, "input": input}))
}

fn finishing(input: &str) -> (&'static str, Value) {
    ("job", json!({"id": 1, "input": input, "action": "wait"}))
}

#[test]
fn pdb_is_driven() {
    let home = Home::new();
    home.write("work/sum.py", "total = 0\nfor n in range(10):\n    total += n\nprint('end')\n");
    let calls =
        [in_terminal("python3 -m pdb sum.py"), typing("b 4"), typing("c"), typing("p total * 1000"), finishing("q")];
    let shown = results(&home, &calls).concat();
    for part in ["(Pdb) \n[", "Breakpoint 1 at WORK/sum.py:4", "45000\n", "[Job 1 ended with exit code 0.]"] {
        assert_contains(&shown, part);
    }
}

#[test]
fn a_prompt_is_answered_in_the_sandbox_too() {
    let ask = in_terminal("printf 'Name? ' >/dev/tty; read name </dev/tty; echo \"Hello, $name\"");
    let sandboxes: &[&str] = if cfg!(target_os = "linux") { &["off", "workspace"] } else { &["off"] };
    for sandbox in sandboxes {
        let home = Home::new();
        let results = results_with(&home, &[ask.clone(), finishing("you")], |model| {
            run(&home, model).env("BRANT_SANDBOX", sandbox)
        });
        assert_eq!(results[0], "Name? \n[Still running as job 1. Use `job` to type into, read or stop it.]");
        assert_eq!(results[1], "you\nHello, you\n[Job 1 ended with exit code 0.]");
    }
}

#[test]
fn input_needs_a_terminal_and_is_whole_lines_or_a_control_key() {
    let calls = [in_terminal("printf '> '; cat"), typing("git pus\th"), finishing("\u{3}")];
    let told = results(&Home::new(), &calls);
    assert_contains(&told[1], "`input` is lines of text with no tabs");
    assert_contains(&told[2], "[Job 1 ended with");
    let stop = ("job", json!({"id": 1, "action": "stop"}));
    let calls = [("shell", json!({"command": "sleep 300", "timeout_secs": 0})), typing("y"), stop];
    assert_contains(&results(&Home::new(), &calls)[1], "start the command with `tty: true`");
}

#[test]
fn the_gate_judges_what_is_typed_and_where_a_command_runs() {
    let home = Home::new();
    home.write(".config/brant/permission.yaml", "user:\n  never_allow: ['shell(touch *)', 'read(private/key)']");
    home.write("work/private/key", "hidden");
    let in_folder = ("shell", json!({"command": "cat key", "cwd": "private"}));
    let told =
        results(&home, &[in_terminal("head -1"), typing("true\ntouch ran"), finishing("print(1 + 1)"), in_folder]);
    assert_contains(&told[2], "[Job 1 ended");
    assert_contains(&told[1], "This call was refused: the rule `shell(touch *)`");
    assert_contains(&told[3], "This call was refused: the rule `read(private/key)`");
    assert!(!home.path("work/ran").exists());
}

#[test]
fn leave_to_follow_jobs_is_no_leave_to_type() {
    use crate::support::Model;
    use crate::support::model::call;
    let home = Home::new();
    home.write(".config/brant/permission.yaml", "user:\n  always_allow: ['shell(head *)', job]");
    let model =
        Model::script([in_terminal("head -1"), typing("touch ran")].map(|(name, arguments)| call(name, arguments)));
    home.run(&model, &["--mode", "approve"]).fails(1, "needs approval");
    assert!(model.requests().len() == 2 && !home.path("work/ran").exists());
}

#[test]
fn a_rebase_is_finished_though_the_users_editor_and_pager_would_wait() {
    let home = Home::new();
    let waits = "sleep 300 #";
    home.write(
        ".gitconfig",
        format!("[user]\nname = a\nemail = a@example.com\n[core]\neditor = {waits}\npager = {waits}"),
    );
    let diverge = "git init -qb main; echo 0 >f; git add f; git commit -qm base; git branch side; echo 1 >f; \
        git commit -qam one; git switch -q side; echo 2 >f; git commit -qam two";
    let calls = [
        sh(diverge),
        sh("git rebase -i main"),
        ("write", json!({"path": "f", "content": "3\n"})),
        sh("git add f && git rebase --continue"),
        in_terminal("git log --format=%s"),
        sh("echo 4 >f; git commit -a"),
    ];
    let told = results_with(&home, &calls, |model| home.run(model, &[]).env("EDITOR", waits).env("GIT_EDITOR", waits));
    assert_contains(&told[1], "CONFLICT");
    assert_contains(&told[3], "Successfully rebased");
    assert_eq!(told[4], "two\none\nbase\n");
    assert_contains(&told[5], "empty commit message");
}

#[test]
fn output_is_as_the_screen_would_show_it() {
    let cases = [
        (r"\033[1;31mred\033[0m\tok\r\n", "red\tok\n"),
        (r"10%%\r55%%\r100%%\n", "100%\n"),
        (r"a long line\r\033[Kshort\n", "short\n"),
        (r"a: 1\nb: 1\n\033[2Aa: 9\nb: 8\n", "a: 9\nb: 8\n"),
        (r"\033]0;title\007ab\bc\n", "ac\n"),
        (r"a\033]never ended\nFAILED\n", "a\nFAILED\n"),
    ];
    let calls = cases.map(|(format, _)| sh(&format!("printf '{format}'")));
    assert_eq!(results(&Home::new(), &calls), cases.map(|(_, shown)| shown));
}

#[test]
fn a_command_runs_in_the_folder_given() {
    let home = Home::new();
    home.write("work/it's here/f", "");
    let pwd = |cwd| ("shell", json!({"command": "true & pwd; wait", "cwd": cwd}));
    let told = results(&home, &[pwd("it's here"), pwd("."), pwd("its here")]);
    assert_eq!(told, ["WORK/it's here\n", "WORK\n", "its here does not exist. The nearest: it's here"]);
}
