//! The `process` service, and that no child outlives the host.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{results_with, run};
use crate::limits::limit;
use crate::support::model::{shell, text};
use crate::support::{Home, Model, Output, plugins, wait_until};

/// Starts three kinds of descendant, and lists them in `pids`: a plain one, one that ignores TERM, and one in a process
/// group of its own.
const FAMILY: &str = r#"
    mkfifo ready
    sleep 300 >/dev/null 2>&1 & echo $! >>pids
    (trap '' TERM; : >ready; exec sleep 300) & echo $! >>pids
    cat ready
    set -m; sleep 300 & echo $! >>pids; set +m
"#;

fn is_running(pid: &str) -> bool {
    let state = match std::fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => stat.rsplit(") ").next().unwrap().to_owned(),
        Err(_) if cfg!(target_os = "linux") => return false,
        Err(_) => {
            String::from_utf8(Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout).unwrap()
        }
    };
    !state.is_empty() && !state.starts_with('Z')
}

fn survivors(home: &Home) -> Vec<String> {
    home.read("work/pids").lines().filter(|pid| is_running(pid)).map(Into::into).collect()
}

/// Signals the host while one command waits, and what an earlier one left behind still runs.
fn interrupt(signal: Signal) -> (Home, Output) {
    let home = Home::new();
    let earlier = shell("sleep 300 >/dev/null 2>&1 & echo $! >>pids");
    let model = Model::script([earlier, shell(&format!("{FAMILY} echo $$ >>pids; touch started; wait"))]);
    let host = run(&home, &model).spawn();
    wait_until("the command has started", || home.path("work/started").exists());
    assert_eq!(survivors(&home).len(), 5);
    kill_process(Pid::from_child(&host), signal).unwrap();
    (home, Output::of(host))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux finds a session's other process groups")]
fn no_child_is_left_when_the_host_has_ended_on_a_signal() {
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let (home, output) = interrupt(signal);
        output.expect(status);
        assert_eq!(survivors(&home), [""; 0]);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux finds a session's other process groups")]
fn no_child_outlives_a_killed_host() {
    let (home, _) = interrupt(Signal::KILL);
    wait_until("the children have ended", || survivors(&home).is_empty());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux finds a session's other process groups")]
fn jobs_are_asked_to_end_with_the_session() {
    let home = Home::new();
    let polite = "mkfifo set; (trap 'echo bye; touch asked; exit' TERM; sleep 300 & : >set; wait) & cat set";
    let model = Model::script([shell(FAMILY), shell(polite), text("done")]);
    run(&home, &model).ok();
    assert_eq!(survivors(&home), [""; 0]);
    assert!(home.path("work/asked").exists());
}

fn relay(home: &Home, spawns: impl IntoIterator<Item = Value>) -> Vec<String> {
    let calls: Vec<_> = spawns.into_iter().map(|spawn| ("relay__run", json!({"spawn": spawn}))).collect();
    results_with(home, &calls, |model| home.run(model, &["--with-builtin", "relay"]).plugin(&plugins::relay()))
}

#[test]
fn a_plugin_talks_to_its_child_over_any_descriptors() {
    let script = |script: &str, inputs: &[u32], outputs: &[u32]| json!({"program": "bash", "args": ["-c", script], "inputs": inputs, "outputs": outputs});
    let bad = "cannot start `bash`: descriptors must differ and be at most 63; 0 is an input, and 1 and 2 are outputs";
    let (spawns, expected): (Vec<_>, Vec<_>) = [
        (script("cat; printf err >&2; exit 5", &[0], &[1, 2]), "1: from 0; 2: err; exit code 5"),
        (script("cat <&3 >&4", &[3], &[4]), "4: from 3; exit code 0"),
        (script("cat <&30 >&12; cat <&14 >&20", &[30, 14], &[12, 20]), "12: from 30; 20: from 14; exit code 0"),
        (script("", &[3], &[3]), bad),
        (script("", &[1], &[]), bad),
        (script("", &[], &[limit("launcher::MAX_DESCRIPTOR") as u32 + 1]), bad),
        (json!({"program": "printenv", "args": ["A"], "env": {"A": "b"}, "outputs": [1]}), "1: b\n; exit code 0"),
        (json!({"program": "pwd", "dir": "/", "outputs": [1]}), "1: /\n; exit code 0"),
        (json!({"program": "pwd", "dir": "gone"}), "cannot start `pwd`: the folder WORK/gone does not exist"),
    ]
    .into_iter()
    .unzip();
    assert_eq!(relay(&Home::new().capped(), spawns), expected);
}

#[test]
fn only_a_detached_child_outlives_the_host() {
    let sleep = |detached| json!({"program": "sleep", "args": ["300"], "detached": detached});
    let pids = relay(&Home::new(), [sleep(false), sleep(true)]);
    let running = [is_running(&pids[0]), is_running(&pids[1])];
    kill_process(Pid::from_raw(pids[1].parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    assert_eq!(running, [false, true]);
}
