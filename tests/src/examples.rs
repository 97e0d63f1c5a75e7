//! The SDK's examples in the real host, and with them `guard/1` and `command/1`.

use std::path::PathBuf;

use serde_json::json;

use crate::support::plugins::{self, Unruly};
use crate::support::{Home, Model, Run, assert_contains, model};

fn with_command(home: &Home, args: &[&str]) -> Run {
    home.brant(args).plugin(&plugins::example_command())
}

fn offering(commands: &[&str]) -> PathBuf {
    let unruly = Unruly::named("u").with("interfaces", json!(["provider/1", "extension/1", "command/1"]));
    unruly.with("commands", commands.iter().map(|id| json!({"id": id})).collect::<Vec<_>>()).build()
}

#[test]
fn the_guard_keeps_a_tool_from_a_file() {
    let home = Home::new();
    let write = |path| model::call("write", json!({"path": path, "content": "x"}));
    let model = Model::script([write(".env"), write("notes"), model::text("done")]);
    home.run(&model, &["--with-builtin", "developer"]).plugin(&plugins::example_guard()).ok();
    assert_contains(&model.last().tool_results()[0], ".env is off limits");
    assert_eq!([".env", "notes"].map(|name| home.path("work").join(name).exists()), [false, true]);
}

#[test]
fn a_command_owns_its_arguments_streams_and_status() {
    for (args, status, stdout, stderr) in [
        (&["matching", "b"][..], 0, "ab\nbc\n", ""),
        (&["matching", "--help"], 1, "", ""),
        (&["matching"], 2, "", "Usage: brant matching TEXT\n"),
    ] {
        let output = with_command(&Home::new(), args).stdin("ab\ncd\nbc\n").output().expect(status);
        assert_eq!((output.stdout.as_str(), output.stderr.as_str()), (stdout, stderr));
    }
}

#[cfg(unix)]
#[test]
fn a_command_runs_on_the_main_thread() {
    assert_eq!(Home::new().brant(&["where"]).plugin(&offering(&["where"])).ok().stdout, "main thread\n");
}

#[cfg(unix)]
#[test]
fn a_command_owns_the_signals() {
    use std::io::{BufRead, BufReader, Write};
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process};

    let home = Home::new();
    let mut run = with_command(&home, &["matching", "a"]);
    let mut child = run.command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(b"a\n").unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn commands_are_in_the_help_and_never_replace_a_builtin() {
    let home = Home::new();
    let help = with_command(&home, &["--help"]).ok().stdout;
    assert_contains(&help, "Print the lines of standard input that hold a text");
    with_command(&home, &["matchin"]).fails(2, "'matching'");

    let usurper = offering(&["plugin", "help"]);
    assert_contains(&home.brant(&["plugin", "list"]).plugin(&usurper).ok().stdout, "Misbehaves");
    assert_contains(&home.brant(&["help"]).plugin(&usurper).ok().stdout, "Usage:");
}
