//! What comes faster than it is read does not pile up in memory.

use serde_json::{Value, json};

use crate::mcp::{fixture, remote};
use crate::support::model::{call, shell, text};
use crate::support::server::{Response, Server};
use crate::support::{Home, Model, Run, assert_contains, kilobytes_in, wait_until};

/// The first call of each script. It prints the host's process id, and the kB that [`allocated`] would give.
const START: &str = "echo $PPID:$(awk '/RssAnon/ { print $2 }' /proc/$PPID/status)";
const LOG_NOTES: usize = 100_000;
const PROGRESS_NOTES: usize = 20_000;

/// In kB. None once the process has ended.
fn allocated(process: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    kilobytes_in(&status, "RssAnon:")
}

/// Watches the host until `model` has had so many `requests`, and gives the most MB that it has gained since [`START`].
///
/// The kernel's own peak, `VmHWM`, will not do: it includes pages of code, which come and go as the kernel likes.
fn growth(model: &Model, requests: usize) -> u64 {
    wait_until("the first call has run", || model.requests().len() >= 2);
    let start = model.last().tool_results().remove(0);
    let (host, at_first) = start.trim().split_once(':').unwrap();
    let mut peak = None;
    wait_until("the calls have run", || {
        peak = peak.max(allocated(host));
        model.requests().len() == requests
    });
    peak.expect("the host was seen running").saturating_sub(at_first.parse().unwrap()) >> 10
}

fn growth_in(run: Run, model: &Model, requests: usize) -> u64 {
    std::thread::scope(|scope| {
        scope.spawn(|| run.ok());
        growth(model, requests)
    })
}

fn job(command: &str) -> Response {
    call("shell", json!({"command": command, "timeout_secs": 0}))
}

#[test]
fn the_unread_output_of_jobs_is_kept_outside_memory() {
    const JOBS: usize = 30;
    let home = Home::new();
    // One after another, once all have outlasted their calls.
    let print = |n| job(&format!("until [ -e {n} ]; do sleep 0.1; done; head -c 3000000 /dev/zero; touch {}", n + 1));
    let wait = shell(&format!("touch 0; until [ -e {JOBS} ]; do sleep 0.1; done"));
    let model = Model::script([shell(START)].into_iter().chain((0..JOBS).map(print)).chain([wait, text("done")]));
    let grown = growth_in(home.run(&model, &["--no-session"]), &model, JOBS + 3);
    assert!(grown < 25, "it grew by {grown} MB");
}

#[test]
fn a_job_shows_the_same_as_a_command_whether_or_not_there_is_room_on_disk() {
    for (last, temp) in [(100, "/tmp"), (200_000, "/tmp"), (700_000, "/tmp"), (700_000, "/nowhere")] {
        let home = Home::new();
        let model = Model::script([
            shell(&format!("seq {last}")),
            job(&format!("until [ -e go ]; do sleep 0.1; done; seq {last}")),
            shell("touch go"),
            call("job", json!({"id": 1, "action": "wait"})),
            text("done"),
        ]);
        home.run(&model, &[]).env("TMPDIR", temp).ok();
        let whole = |result: &String| match result.split_once("the whole is in ") {
            Some((_, rest)) => std::fs::read_to_string(rest.split(' ').next().unwrap()).unwrap(),
            None => result.clone(),
        };
        let results: Vec<_> = model.last().tool_results().iter().map(whole).collect();
        let of_job = results[3].strip_suffix("[Job 1 ended with exit code 0.]").unwrap();
        assert!(of_job.trim_end() == results[0].trim_end(), "{last} lines, with {temp}");
        let (_, end) = of_job.split_once(" bytes dropped ...]\n").unwrap_or(("", of_job));
        let numbers: Vec<u32> = end.lines().filter_map(|line| line.parse().ok()).collect();
        assert!(numbers.iter().copied().eq(numbers[0]..=last), "the end of {last} lines is not in order");
    }
}

fn flood(tool: &str, kind: &str, notes: usize) -> Model {
    Model::script([shell(START), call(tool, json!({"do": kind, "notes": notes})), text("done")])
}

#[test]
fn a_servers_progress_does_not_pile_up_for_a_client_that_does_not_read() {
    let (home, model) = (Home::new(), flood("fix__probe", "report", PROGRESS_NOTES));
    home.write(".config/brant/config.yaml", json!({"extensions": {"fix": fixture::config("plain")}}).to_string());
    let mut peer = home.brant(&["acp"]).model(&model).env("BRANT_MODE", "auto").peer(json!({}));
    let session = peer.open(&home.path("work"));
    let prompt = peer.begin_prompt(&session, "go");
    let grown = growth(&model, 3);
    assert!(grown < 15, "it grew by {grown} MB");
    assert_eq!(peer.reply_to(prompt)["result"]["stopReason"], "end_turn");
    let shown = |update: &&Value| update["content"][0]["content"]["text"].as_str()?.split(' ').next()?.parse().ok();
    let steps: Vec<usize> = peer.updates("tool_call_update").iter().filter_map(shown).collect();
    assert!(
        steps.is_sorted() && steps.last() > Some(&(PROGRESS_NOTES / 2)),
        "the client is told the latest: {steps:?}"
    );
}

#[test]
fn a_servers_short_notes_do_not_pile_up() {
    let (home, model) = (Home::new(), flood("fix__probe", "log", LOG_NOTES));
    let grown = growth_in(home.run(&model, &["--with-extension", &fixture::command("fix", "plain")]), &model, 3);
    assert_contains(&model.last().tool_results()[1], "log");
    assert!(grown < 8, "it grew by {grown} MB");
}

#[test]
fn the_notes_of_many_servers_at_once_do_not_pile_up() {
    const SERVERS: usize = 20;
    let servers: serde_json::Map<_, _> = (0..SERVERS).map(|n| (format!("fix{n}"), fixture::config("noisy"))).collect();
    let wait = shell(&format!("touch go; until [ $(ls | grep -c sent) = {SERVERS} ]; do sleep 0.1; done; echo heard"));
    let (home, model) = (Home::new(), Model::script([shell(START), wait, text("done")]));
    home.write(".config/brant/config.yaml", json!({"extensions": servers}).to_string());
    let grown = growth_in(home.run(&model, &[]), &model, 3);
    assert_eq!(model.last().tool_results()[1], "heard\n");
    assert!(grown < 15, "it grew by {grown} MB");
}

#[test]
fn a_remote_servers_notes_do_not_pile_up() {
    let server = Server::start(|request| {
        if remote::method(&request) != "tools/call" {
            return remote::mcp(&request);
        }
        let call = request.json();
        let notes = (0..LOG_NOTES).map(|_| fixture::log_note());
        let events: String = notes.chain([fixture::answer(&call)]).map(|it| format!("data: {it}\n\n")).collect();
        Response::new(200, events).header("content-type", "text/event-stream")
    });
    let (home, model) = (Home::new(), flood("far__probe", "log", LOG_NOTES));
    remote::configure(&home, &server, json!({}));
    let grown = growth_in(home.run(&model, &[]), &model, 3);
    assert_contains(&model.last().tool_results()[1], "log");
    assert!(grown < 8, "it grew by {grown} MB");
}
