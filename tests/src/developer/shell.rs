//! `shell` and `job`.

use std::io::Read;

use serde_json::{Value, json};

use super::{check, results, results_with, run};
use crate::limits::limit;
use crate::support::model::{shell, text};
use crate::support::{Home, Model, assert_contains, make_executable, symlink};

fn sh<'a>(command: &str, expected: &'a str) -> (&'static str, Value, &'a str) {
    ("shell", json!({"command": command}), expected)
}

#[test]
fn commands_give_their_output_and_status() {
    let cases = [
        sh("echo hi; pwd", "hi\nWORK\n"),
        sh("cd /; true", "[Done, with no output.]"),
        sh("pwd", "WORK\n"),
        sh("printf oops >&2; exit 3", "oops\n[Ended with exit code 3.]"),
        sh("kill -KILL $$", "[Ended with signal 9.]"),
        sh("cat; echo no input", "no input\n"),
        sh(r"printf 'a\377b'", "a\u{fffd}b"),
        sh(r"printf '\303'; sleep 0.2; printf '\251'", "é"),
        sh("yes | head -1", "y\n"),
        sh("exec >&- 2>&-; sleep 0.2; exit 4", "[Ended with exit code 4.]"),
        sh(" ", "`command` is empty; give a command line, such as `ls`"),
        sh("echo \0", "cannot start `bash`: an argument or variable holds a NUL character"),
        ("shell", json!({"command": "echo quoted", "timeout_secs": "60"}), "quoted\n"),
        (
            "shell",
            json!({"command": "true", "timeout_secs": -1}),
            "wrong arguments: -1 is not a whole number, 0 or more",
        ),
    ];
    check(&Home::new(), &cases);
}

#[test]
fn a_background_process_does_not_hold_up_the_call() {
    let note = "done\n[A background process is still running as job 1. Use `job` to read, wait for or stop it.]";
    let stop = ("job", json!({"id": 1, "action": "stop"}), "[Job 1 was stopped.]");
    check(&Home::new(), &[sh("sleep 300 & echo done", note), stop]);
}

#[test]
fn a_background_process_that_never_stops_writing_does_not_either() {
    let results = results(&Home::new(), &[("shell", json!({"command": "yes &"}))]);
    assert_contains(&results[0], "[A background process is still running as job 1.");
}

#[test]
fn a_command_that_outlasts_its_time_becomes_a_job() {
    let start = |command: &str| json!({"command": command, "timeout_secs": 0});
    let cases = [
        sh("mkfifo go ready", "[Done, with no output.]"),
        ("shell", start("cat go; exit 2"), "[Still running as job 1. Use `job` to read, wait for or stop it.]"),
        ("job", json!({"id": 1}), "[Job 1 is still running.]"),
        ("job", json!({"id": 1, "action": "wait", "timeout_secs": 1}), "[Job 1 is still running.]"),
        ("job", json!({"id": 7}), "there is no job 7; it may have ended. Current jobs: 1"),
        sh("echo late >go", "[Done, with no output.]"),
        ("job", json!({"id": "1", "action": "wait"}), "late\n[Job 1 ended with exit code 2.]"),
        ("job", json!({"id": 1}), "there is no job 1; it may have ended. Current jobs: none"),
        (
            "shell",
            start("trap 'echo bye; exit' TERM; sleep 300 & echo >ready; wait"),
            "[Still running as job 2. Use `job` to read, wait for or stop it.]",
        ),
        sh("cat ready", "\n"),
        ("job", json!({"id": 2, "action": "stop"}), "bye\n[Job 2 was stopped.]"),
    ];
    check(&Home::new(), &cases);
}

#[test]
fn a_job_that_nobody_reads_is_not_held_up() {
    let calls = [
        ("shell", json!({"command": "mkfifo go over"})),
        ("shell", json!({"command": "cat go; seq 200000; echo finished >over", "timeout_secs": 0})),
        ("shell", json!({"command": ": >go; cat over"})),
    ];
    assert_eq!(results(&Home::new(), &calls)[2], "finished\n");
}

#[test]
fn a_flood_keeps_its_start_and_end() {
    let command = "echo first; yes 123456789 | head -c 50000000; echo last";
    let result = results(&Home::new().capped(), &[("shell", json!({"command": command}))]).remove(0);
    let dropped = 50_000_011 - 2 * limit("capture::KEPT_BYTES");
    let end =
        format!("123456789\nlast\n[{dropped} bytes from the middle were dropped; redirect to a file to keep all.]");
    assert!(result.starts_with("first\n123456789\n") && result.ends_with(&end), "{result}");
    assert!(result.len() < 52_000);
}

#[test]
fn the_environment_has_the_session_and_search_paths_but_no_keys() {
    let home = Home::new();
    let tool = home.write("bin/ls", "#!/bin/sh\necho mine");
    make_executable(tool);
    home.write(".config/brant/config.yaml", "SEARCH_PATHS: [~/bin]");
    let command = r#"ls; echo "${OPENAI_API_KEY-no key} ${AGENT_SESSION_ID:+session} $OTHER""#;
    let calls = [("shell", json!({"command": command}))];
    let results = results_with(&home, &calls, |model| home.run(model, &[]).env("OTHER", "kept"));
    assert_eq!(results, ["mine\nno key session kept\n"]);
}

#[test]
fn the_shell_is_a_setting_and_not_the_login_shell() {
    let home = Home::new();
    let with = |name: &str, value: &str| {
        let calls = [("shell", json!({"command": "echo ${0##*/}"}))];
        results_with(&home, &calls, |model| run(&home, model).env("PATH", "/usr/bin:/bin").env(name, value)).remove(0)
    };
    assert_eq!(with("SHELL", "/bin/false"), "bash\n");
    assert_eq!(with("BRANT_SHELL", "/bin/sh"), "sh\n");
    assert_eq!(
        with("BRANT_SHELL", "nosh"),
        "cannot start `nosh`: it is not in PATH (/usr/bin:/bin); install it, or add its folder to SEARCH_PATHS"
    );
    std::fs::create_dir(home.path("bin")).unwrap();
    symlink("/bin/sh", home.path("bin/sh"));
    assert_eq!(with("PATH", home.path("bin").to_str().unwrap()), "sh\n");
}

/// Runs on a terminal, under a shell with job control. `watch` sees all that has been shown, each time it grows.
fn on_terminal(home: &Home, model: &Model, mut watch: impl FnMut(&str)) {
    let brant = run(home, model).env("TERM", "xterm").command;
    let mut command = portable_pty::CommandBuilder::new("sh");
    command.args(["-m", "-c", r#""$@"; exit"#, "sh"]);
    command.args([brant.get_program()].into_iter().chain(brant.get_args()));
    command.cwd(home.path("work"));
    command.env_clear();
    brant.get_envs().for_each(|(name, value)| command.env(name, value.unwrap()));

    let terminal = portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap();
    let mut child = terminal.slave.spawn_command(command).unwrap();
    drop(terminal.slave);
    let (mut screen, mut shown, mut buffer) = (terminal.master.try_clone_reader().unwrap(), String::new(), [0; 4096]);
    while let Ok(count @ 1..) = screen.read(&mut buffer) {
        shown += &String::from_utf8_lossy(&buffer[..count]);
        watch(&shown);
    }
    assert!(child.wait().unwrap().success(), "{shown}");
}

#[test]
fn output_is_shown_while_the_command_runs() {
    let home = Home::new();
    let model = Model::script([shell("echo live$((6 * 7)); until [ -e seen ]; do sleep 0.05; done"), text("done")]);
    on_terminal(&home, &model, |shown| drop(shown.contains("live42").then(|| home.write("work/seen", ""))));
    assert_eq!(model.last().tool_results(), ["live42\n"]);
}

#[test]
fn programs_get_the_streams_apart_when_they_are_short() {
    let model = Model::script([shell("echo out; echo err >&2; exit 2"), shell("seq 5000"), text("done")]);
    let output = Home::new().run(&model, &["--output-format", "json"]).ok().json();
    let parts = output["messages"].as_array().unwrap().iter().map(|message| &message["content"][0]);
    let structured: Vec<_> = parts.filter_map(|part| part.pointer("/toolResult/value/structuredContent")).collect();
    assert_eq!(structured, [&json!({"exit_code": 2, "stdout": "out\n", "stderr": "err\n"}), &json!({"exit_code": 0})]);
}

#[cfg(unix)]
#[test]
fn a_command_cannot_reach_the_terminal_and_no_profile_is_run() {
    let home = Home::new();
    for profile in [".bashrc", ".bash_profile", ".profile"] {
        home.write(profile, "touch ~/probed; sleep 1");
    }
    let model = Model::script([shell("{ : </dev/tty; } 2>/dev/null || echo no terminal"), text("done")]);
    on_terminal(&home, &model, |_| {});
    assert_eq!(model.last().tool_results(), ["no terminal\n"]);
    assert!(!home.path("probed").exists());
}
