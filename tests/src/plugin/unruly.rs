//! A plugin that crashes, hangs or talks nonsense never loses a session.

use std::path::Path;

use serde_json::json;

use super::calling;
use crate::limits::stating;
use crate::support::plugins::{panicky, unruly};
use crate::support::{Home, Model, Output, PLACEMENTS, assert_contains, model, wait_until};

const QUICK_TIMEOUT: &str = "extensions:\n  unruly: {type: builtin, name: unruly, enabled: true, timeout: 2}\n";

/// The misdeed costs its own call, and the next one works.
#[track_caller]
fn check(flags: &[&str], tool: &str, expected: &str) {
    let (home, model) = (Home::new().capped(), calling(&[(tool, json!({})), ("version", json!({}))]));
    home.install(&unruly(), flags);
    let output = match tool {
        "hang" => {
            home.write(".config/brant/config.yaml", QUICK_TIMEOUT);
            home.run(&model, &["--output-format", "json"]).ok()
        }
        _ => home.run(&model, &["--output-format", "json", "--with-builtin", "unruly"]).ok(),
    };
    assert!(output.json().is_object());
    let results = model.last().tool_results();
    assert_contains(&results[0], expected);
    assert_eq!(results[1], "version 1.0.0");
}

#[test]
fn a_misdeed_costs_one_call_in_either_placement() {
    for flags in PLACEMENTS {
        check(flags, "junk", "wrote junk");
        check(flags, "invalid_json", "a reply is not valid JSON");
        check(flags, "cut", "gave no reason");
        check(flags, "flood", &stating("instance::MAX_CALL_BYTES", "unruly sent over {MB} MB"));
        check(flags, "hang", "unruly made no progress for 2 s");
    }
}

#[cfg(unix)]
#[test]
fn an_isolated_crash_costs_one_call() {
    check(&[], "segfault", "the plugin unruly crashed (SIGSEGV); it is restarted for the next call");
    check(&[], "exit", "the plugin unruly exited with status 7; it is restarted for the next call");
}

#[test]
fn a_panic_costs_one_call_in_either_placement() {
    for flags in PLACEMENTS {
        let home = Home::new();
        home.install(&panicky(), flags);
        let calls = ["panicky__panic", "panicky__calm"].map(|tool| model::call(tool, json!({})));
        let model = Model::script(calls.into_iter().chain([model::text("done")]));
        home.run(&model, &["--with-builtin", "panicky"]).ok();
        let panicked: Vec<_> = model.last().tool_results().iter().map(|it| it.contains("panicked in")).collect();
        assert_eq!(panicked, [true, false]);
    }
}

#[cfg(unix)]
#[test]
fn an_isolated_provider_that_always_crashes_fails_the_run_by_name() {
    let home = Home::new();
    home.install(&unruly(), &[]);
    home.ask_unruly("segfault").fails(1, "the plugin unruly crashed (SIGSEGV)");
}

#[test]
fn a_crash_in_process_is_named_at_the_next_start_and_the_session_resumes() {
    let home = Home::new();
    home.install(&unruly(), &["--trust"]);
    let access_violation = cfg!(windows).then_some(0xc000_0005_u32.cast_signed());
    assert_eq!(home.run_tools(&calling(&[("segfault", json!({}))])).output().status, access_violation);

    let model = Model::script([model::text("resumed")]);
    let next = home.run(&model, &["--resume"]).ok();
    assert_contains(&next.stderr, "the plugin unruly brought down the last run (");
    assert_eq!((model.last().texts("user").len(), model.last().tool_results().len()), (2, 1));
    assert_eq!(home.plugin(&["list"]).ok().stderr, "");
    if crate::support::MUST_TRUST {
        return;
    }

    assert_contains(&next.stderr, "(SIGSEGV); `brant plugin isolate unruly` makes");
    home.plugin(&["isolate", "unruly"]).ok();
    assert_contains(&home.results(&[("segfault", json!({}))])[0], "crashed (SIGSEGV)");
    home.plugin(&["isolate", "unruly", "--off"]).ok();
    assert_eq!(home.listed("unruly")["trusted"], true);
}

#[cfg(unix)]
#[test]
fn an_isolated_child_ends_with_a_host_that_is_killed() {
    let (home, model) = (Home::new(), calling(&[("pid", json!({})), ("hang", json!({}))]));
    home.install(&unruly(), &[]);
    let mut host = home.run_tools(&model).spawn();
    wait_until("the child has answered", || model.requests().len() == 2);
    let child = model.last().tool_results().remove(0);
    assert_ne!(child, host.id().to_string());
    host.kill().unwrap();
    Output::of(host);
    // One that nobody has waited for has no executable any more.
    wait_until("the child has gone", || Path::new("/proc").join(&child).join("exe").read_link().is_err());
}

#[test]
#[cfg(target_os = "linux")]
fn a_crash_in_one_of_the_hosts_services_is_not_blamed_on_the_plugin() {
    use rustix::process::{Pid, Signal, kill_process};

    use crate::support::server::{Response, Server};

    let home = Home::new();
    let thread_file = home.path("work/thread");
    let asked = thread_file.clone();
    // The plugin's thread is inside the host's `http` service now. A signal to a thread's id goes to that thread.
    let server = Server::start(move |_| {
        let thread = std::fs::read_to_string(&asked).unwrap().parse().unwrap();
        kill_process(Pid::from_raw(thread).unwrap(), Signal::ABORT).unwrap();
        wait_until("the host has gone", || !Path::new(&format!("/proc/{thread}")).exists());
        Response::new(200, "")
    });
    let needs = json!({"services": ["http"], "hosts": ["*"]});
    home.install(&crate::support::plugins::Unruly::named("unruly").with("needs", needs).build(), &["--trust"]);
    let request = json!({"method": "http/open", "params": {"url": server.url()}, "path": thread_file});
    assert_eq!(home.run_tools(&calling(&[("service", request)])).output().status, None);
    assert_eq!(home.plugin(&["list"]).ok().stderr, "");
}
