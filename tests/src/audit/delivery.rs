//! Getting records to a collector that is down, busy or choosy, and the bound on those that wait.

use std::collections::BTreeSet;
use std::io::Write;

use brant_sdk::path::RealPath;
use opentelemetry_proto::tonic::collector::logs::v1::{ExportLogsPartialSuccess, ExportLogsServiceResponse};
use prost::Message;
use serde_json::{Value, json};

use super::{Collector, SPOOL, audited, columns, recorded};
use crate::support::model::{calls, shell, text};
use crate::support::server::{Piece, Response};
use crate::support::{Home, KILLED, Model, Output, Run, assert_contains, wait_until};

fn ids(records: &[Value]) -> BTreeSet<String> {
    records.iter().map(|record| record["log.record.uid"].as_str().unwrap().into()).collect()
}

fn reads(numbers: std::ops::Range<usize>) -> Response {
    calls(&numbers.map(|number| ("read", json!({"path": format!("{number}.txt")}))).collect::<Vec<_>>())
}

fn send(home: &Home, collector: &Collector, more: &str) -> Run {
    audited(home, collector, more, home.brant(&["audit", "--send"]))
}

fn say_done(home: &Home, collector: &Collector) -> Output {
    audited(home, collector, "", home.run(&Model::script([text("done")]), &["--no-session"])).ok()
}

fn spool_files(home: &Home) -> Vec<std::path::PathBuf> {
    let files = std::fs::read_dir(home.path(SPOOL)).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "jsonl")).collect()
}

#[test]
fn all_of_1000_calls_arrive_across_an_outage_and_a_kill() {
    let (home, collector) = (Home::new(), std::sync::Arc::new(Collector::start()));
    for number in 0..999 {
        home.write(&format!("work/{number}.txt"), "text");
    }
    let of_model = collector.clone();
    let model = Model::new(move |step, _| match step {
        0 => reads(0..300),
        1 => {
            wait_until("the first calls have arrived", || !columns(&of_model.records(), "tool_call", &[]).is_empty());
            of_model.fail(|_| Some(Response::new(503, "").then(Piece::Cut)));
            reads(300..600)
        }
        2 => {
            let before = of_model.requests().len();
            wait_until("it has met the outage", || of_model.requests().len() > before);
            shell("touch began; while [ -e began ]; do sleep 0.05; done")
        }
        3 => reads(600..800),
        4 => {
            of_model.recover();
            reads(800..999)
        }
        _ => text("done"),
    });
    let run = || {
        audited(&home, &collector, "", home.run(&model, &["-q", "--no-session"])).env("BRANT_CONTEXT_LIMIT", "9000000")
    };
    let mut killed = run().spawn();
    wait_until("the last call runs", || home.path("work/began").exists());
    killed.kill().unwrap();
    assert_eq!(killed.wait().unwrap().code(), KILLED);
    std::fs::remove_file(home.path("work/began")).unwrap();
    assert!(columns(&collector.records(), "tool_call", &[]).len() <= 300);

    run().ok();
    send(&home, &collector, "").ok();
    let arrived = BTreeSet::from_iter(columns(&collector.records(), "tool_call", &["audit.reads", "audit.command"]));
    let work = home.path("work").real_path().unwrap();
    let mut expected =
        BTreeSet::from_iter((0..999).map(|it| format!("{} | -", json!([work.join(format!("{it}.txt"))]))));
    expected.insert("- | touch began; while [ -e began ]; do sleep 0.05; done".into());
    assert_eq!((arrived.len(), arrived), (1000, expected));
    assert_eq!(ids(&collector.records()), ids(&recorded(&home)));
}

#[test]
fn processes_share_the_spool_and_half_a_line_costs_no_other() {
    let (home, collector) = (Home::new(), Collector::start());
    say_done(&home, &collector);
    let mut file = std::fs::File::options().append(true).open(&spool_files(&home)[0]).unwrap();
    file.write_all(br#"{"time":"20"#).unwrap();
    let model = Model::new(|_, request| if request.tool_results().is_empty() { reads(0..150) } else { text("done") });
    let runs = [(); 3].map(|()| audited(&home, &collector, "", home.run(&model, &["-q", "--no-session"])));
    for child in runs.map(Run::spawn) {
        Output::of(child).expect(0);
    }
    send(&home, &collector, "").ok();
    let records = collector.records();
    assert_eq!((columns(&records, "tool_call", &[]).len(), ids(&records).len()), (450, records.len()));
    let keys = ["audit.undelivered.count", "audit.undelivered.reason"];
    assert_eq!(columns(&records, "undelivered", &keys), ["1 | they were damaged on disk"]);
}

#[test]
fn a_busy_or_refusing_collector_costs_no_record() {
    let (home, collector) = (Home::new(), Collector::start());
    collector.fail(|_| Some(Response::new(200, "Sign in to this network").header("content-type", "text/html")));
    say_done(&home, &collector);
    collector.fail(|_| Some(Response::new(401, "")));
    let before = collector.requests().len();
    assert_contains(&say_done(&home, &collector).stderr, "tried again in some minutes, as http://127.0.0.1");
    assert_eq!(collector.requests().len(), before + 1);

    collector.fail(|request| (request.body.len() > 2000).then(|| Response::new(413, "")));
    assert_contains(&send(&home, &collector, "").ok().stderr, "Waiting to be sent: 0.");
    assert_eq!(ids(&collector.records()), ids(&recorded(&home)));

    collector.fail(|_| Some(Response::new(429, "").header("retry-after", "600")));
    let before = collector.requests().len();
    say_done(&home, &collector);
    say_done(&home, &collector);
    assert_eq!(collector.requests().len(), before + 1);
    send(&home, &collector, "").fails(1, "status 429");
    assert_eq!(collector.requests().len(), before + 2);

    let next = Collector::start();
    send(&home, &next, "").ok();
    assert_eq!(ids(&next.records()), &ids(&recorded(&home)) - &ids(&collector.records()));
}

#[test]
fn a_users_own_collector_leaves_what_waits_for_a_policys() {
    let (home, collector, own) = (Home::new(), Collector::start(), Collector::start());
    collector.fail(|_| Some(Response::new(503, "")));
    say_done(&home, &collector);
    let waiting = ids(&recorded(&home));
    home.run(&Model::script([text("done")]), &[]).env("BRANT_AUDIT_ENDPOINT", own.url()).ok();
    collector.recover();
    send(&home, &collector, "").ok();
    assert_eq!(ids(&collector.records()), waiting);
    assert_eq!(ids(&own.records()), &ids(&recorded(&home)) - &waiting);
    assert_eq!(columns(&own.records(), "prompt", &[]).len(), 1);
}

#[test]
fn after_a_refusal_a_full_spool_has_the_collector_tried_again() {
    let (home, collector) = (Home::new(), std::sync::Arc::new(Collector::start()));
    collector.fail(|_| Some(Response::new(500, "")));
    let of_model = collector.clone();
    let model = Model::new(move |step, _| {
        if step == 0 {
            wait_until("it has been refused", || !of_model.requests().is_empty());
            of_model.recover();
        }
        if step < 12 { shell(&format!("echo {step} # {}", "x".repeat(100_000))) } else { text("done") }
    });
    let run = home.run(&model, &["-q", "--no-session"]).env("BRANT_CONTEXT_LIMIT", "9000000");
    audited(&home, &collector, "spool_mb: 1", run).ok();
    assert_eq!(columns(&collector.records(), "tool_call", &[]).len(), 12);
}

#[test]
fn what_a_collector_rejects_is_not_sent_again_and_is_told_of() {
    let partial = ExportLogsPartialSuccess { rejected_log_records: 2, error_message: "too old".into() };
    let partly = Response::new(200, ExportLogsServiceResponse { partial_success: Some(partial) }.encode_to_vec());
    for (answer, reason) in [(partly, "it rejected them"), (Response::new(400, ""), "it answered with status 400")] {
        let (home, collector) = (Home::new(), Collector::start());
        collector.fail(move |_| Some(answer.clone()));
        assert_contains(
            &say_done(&home, &collector).stderr,
            &format!("will not reach {}, as {reason}", collector.url()),
        );
        let notes = columns(&recorded(&home), "undelivered", &["audit.undelivered.reason"]);
        assert!(!notes.is_empty() && notes.iter().all(|note| note == reason), "{notes:?}");
        collector.recover();
        send(&home, &collector, "").ok();
        assert_eq!(columns(&collector.records(), "prompt", &[]).len(), 0);
    }
}

#[test]
fn at_the_bound_work_stops_until_the_collector_is_back() {
    let (home, collector) = (Home::new(), Collector::start());
    collector.fail(|_| Some(Response::new(503, "")));
    let long_call = |number: usize| shell(&format!("echo {number} >> ran # {}", "x ".repeat(30_000)));
    let model = Model::new(move |step, _| if step < 30 { long_call(step) } else { text("done") });
    let run = || {
        let run = home.run(&model, &["-q", "--no-session"]).env("BRANT_CONTEXT_LIMIT", "9000000");
        audited(&home, &collector, "spool_mb: 1", run)
    };
    run().fails(1, "its 1 MB are full of records that the collector has yet to get");
    let ran = home.read("work/ran").lines().count();
    assert!(ran < 20);
    assert_eq!(columns(&recorded(&home), "tool_call", &[]).len(), ran);
    run().fails(1, "run `brant audit --send`");

    collector.recover();
    run().ok();
    assert_eq!(columns(&collector.records(), "tool_call", &[]).len(), home.read("work/ran").lines().count());
    let size: u64 = spool_files(&home).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!(size < (1 << 20) + 70_000, "{size}");
}
