//! Signals in mid-turn, and the session that is resumed afterwards.
#![cfg(unix)]

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::model::{calls, delta, shell, text};
use crate::support::server::{Piece, Response};
use crate::support::{Home, Model, Output, assert_contains, plugins, wait_until};

#[test]
fn every_open_call_has_a_result_after_a_signal() {
    let check = |signal, status, first: &str, second: &str| {
        let slow = [
            ("shell", json!({"command": "echo so far; touch started; sleep 600"})),
            ("shell", json!({"command": "touch ran"})),
        ];
        let (home, model) = (Home::new(), Model::script([shell("echo first"), calls(&slow), text("Resumed.")]));
        let child = home.run(&model, &[]).spawn();
        wait_until("the call runs", || home.path("work/started").exists());
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(Output::of(child).status, status);

        assert_eq!(home.run(&model, &["--resume"]).ok().stdout, "Resumed.\n");
        let results = model.last().tool_results();
        assert_contains(&results[0], "first");
        assert_contains(&results[1], first);
        assert_contains(&results[2], second);
        assert!(!home.path("work/ran").exists());
    };
    check(Signal::INT, Some(130), "so far\n[Cancelled", "Not run");
    check(Signal::TERM, Some(143), "Cancelled", "Not run");
    check(Signal::KILL, None, "Interrupted", "Interrupted");
}

#[test]
fn an_interrupted_answer_stays_in_the_history() {
    let half = Response::events([delta(json!({"content": "Half of an"}))]).then(Piece::Repeat(b": ping\n\n".into()));
    let (home, model) = (Home::new(), Model::script([half, text("ok")]));
    let mut child = home.run(&model, &["--output-format", "stream-json"]).spawn();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Output::of(child).expect(130);
    home.run(&model, &["--resume"]).ok();
    assert_eq!(model.last().texts("assistant"), ["Half of an"]);
}

#[test]
fn a_plugin_that_ignores_cancelling_is_abandoned() {
    let (home, model) = (Home::new(), Model::script([calls(&[("unruly__hang", json!({}))]), text("ok")]));
    let run = home.run(&model, &["--with-builtin", "unruly"]).plugin(&plugins::unruly());
    run.env("BRANT_DEFAULT_EXTENSION_TIMEOUT", "1").ok();
    assert_eq!(model.last().tool_results(), ["unruly made no progress for 1 s"]);
}
