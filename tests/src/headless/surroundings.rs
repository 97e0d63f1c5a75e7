//! What a caller hands down, and what changes under a run: signals, standard output and the working folder.

use std::io::Read;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::model::{reply, shell, text};
use crate::support::{Home, Model, Output, assert_contains, wait_until};

#[test]
fn a_signal_that_was_ignored_at_the_start_stays_ignored() {
    let waiting = shell("touch started; until [ -e go ]; do sleep 0.1; done");
    let (mut home, model) = (Home::new(), Model::script([waiting, text("Done.")]));
    home.prepare_runs("trap '' HUP INT");
    let child = home.run(&model, &[]).spawn();
    wait_until("the call runs", || home.path("work/started").exists());
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    home.write("work/go", "");
    assert_eq!(Output::of(child).expect(0).stdout, "Done.\n");
}

#[test]
fn exit_codes_are_known_where_sigchld_was_ignored() {
    let (mut home, model) = (Home::new(), Model::script([shell("exit 7"), text("Done.")]));
    home.starter = vec!["env".into(), "--ignore-signal=CHLD".into()];
    home.run(&model, &[]).ok();
    assert_contains(&model.last().tool_results()[0], "code 7");
}

#[test]
fn one_signal_ends_a_run_whose_reader_has_stalled() {
    // Text that repeats itself would be cut off as a loop, and the run could end before it fills the pipe.
    let words: String = (0..50_000).map(|number| format!("word{number} ")).collect();
    let long = reply([json!({"content": words})], "stop", 100);
    let model = Model::new(move |_, _| long.clone());
    let mut runs = Vec::new();
    for (format, signal, status) in [("text", Signal::TERM, 143), ("stream-json", Signal::INT, 130)] {
        let home = Home::new();
        let mut child = home.run(&model, &["--output-format", format]).spawn();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        runs.push((child, status, home));
    }
    for (mut child, status, _home) in runs {
        wait_until("it ends", || child.try_wait().unwrap().is_some());
        assert_eq!(child.wait().unwrap().code(), Some(status));
    }
}

#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let (mut home, model) = (Home::new(), Model::new(|_, _| text("The answer.")));
    home.write("work/r.yaml", "title: T\ndescription: D\nprompt: go");
    home.prepare_runs("exec >/dev/full");
    for line in [
        "run -t go",
        "run -t go -q",
        "run -t go --output-format json",
        "run -t go --output-format stream-json",
        "run --recipe r",
        "run --recipe r -q",
        "session",
        "session list",
        "recipe list",
        "schedule list",
        "info",
        "--version",
        "--help",
        "help run",
    ] {
        let run = home.brant(&line.split(' ').collect::<Vec<_>>()).model(&model).stdin("go\n").output();
        assert_eq!(run.status, Some(1), "{line}: {}", run.stderr);
        assert_contains(&run.stderr, "cannot write to standard output");
    }
}

#[test]
fn a_deleted_working_folder_can_be_made_again() {
    let home = Home::new();
    let folder = home.path("work").display().to_string();
    home.write("neighbour", "");
    let commands = [&format!("rm -r {folder}"), "touch stray; rm neighbour", &format!("mkdir {folder}"), "touch back"];
    let model = Model::script(commands.map(shell).into_iter().chain([text("Done.")]));
    home.run(&model, &[]).ok();
    assert_eq!(["work/back", "neighbour", "stray"].map(|path| home.path(path).exists()), [true, true, false]);
    assert_contains(&model.last().tool_results()[1], "No such file or directory");
}
