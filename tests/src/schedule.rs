//! `schedule`: what fires when, and what is recorded of it.

mod clocks;
#[cfg(target_os = "linux")]
mod safety;

use std::process::Child;

use serde_json::{Value, json};

use crate::limits::limit;
use crate::support::model::{call, error, shell, text};
use crate::support::server::{Piece, Response};
use crate::support::{Home, Model, Run, assert_contains, wait_until};

const EACH_SECOND: &str = "* * * * * *";
const RECIPE: &str = "title: T\ndescription: D\nprompt: 'greet {{ who }}'\nparameters:
  - {key: who, input_type: string, requirement: optional, default: all, description: W}";

fn schedule(home: &Home, args: &[&str]) -> Run {
    home.brant(&[&["schedule"], args].concat())
}

fn add(home: &Home, cron: &str, more: &[&str]) -> Run {
    home.write("work/r.yaml", RECIPE);
    schedule(home, &[&["add", "--schedule-id", "job", "--cron", cron, "--recipe-source", "r.yaml"], more].concat())
}

/// Oldest first.
fn runs(home: &Home) -> Vec<Value> {
    let runs = schedule(home, &["sessions", "--id", "job", "-l", "1000", "--format", "json"]).ok().json();
    runs.as_array().unwrap().iter().rev().cloned().collect()
}

fn count(home: &Home, outcome: &str) -> usize {
    runs(home).iter().filter(|run| run["outcome"] == outcome).count()
}

fn endless() -> Response {
    Response::events([]).then(Piece::Repeat(b": wait\n\n".into()))
}

struct Daemon(Child);

impl Daemon {
    fn start(home: &Home, model: &Model) -> Self {
        Self(schedule(home, &["daemon"]).model(model).spawn())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn change_store(home: &Home, statement: &str) {
    let db = rusqlite::Connection::open(home.path(".local/share/brant/schedules/schedules.db")).unwrap();
    db.execute_batch(statement).unwrap();
}

/// Makes the job due, as if its time had passed a minute ago.
fn let_time_pass(home: &Home) {
    change_store(home, "UPDATE schedules SET next = unixepoch() - 60");
}

#[test]
fn times_are_right_when_the_clocks_change() {
    let home = Home::new();
    let next = |cron, after| {
        let args = ["cron-help", cron, "--time-zone", "america/new_york", "--after", after];
        schedule(&home, &args).ok().stdout.lines().take(3).collect::<Vec<_>>().join(", ")
    };
    for (cron, after, expected) in [
        ("0 9 * * *", "2027-03-13T00:00Z", "2027-03-13 09:00:00 EST, 2027-03-14 09:00:00 EDT, 2027-03-15 09:00:00 EDT"),
        (
            "30 2 * * *",
            "2027-03-13T00:00Z",
            "2027-03-13 02:30:00 EST, 2027-03-14 03:00:00 EDT, 2027-03-15 02:30:00 EDT",
        ),
        (
            "30 1,5 * * *",
            "2027-11-07T00:00Z",
            "2027-11-07 01:30:00 EDT, 2027-11-07 05:30:00 EST, 2027-11-08 01:30:00 EST",
        ),
        ("@Hourly", "2027-11-07T04:30Z", "2027-11-07 01:00:00 EDT, 2027-11-07 01:00:00 EST, 2027-11-07 02:00:00 EST"),
        (
            "0 0/20 9 * * mon",
            "2027-01-01T00:00Z",
            "2027-01-04 09:00:00 EST, 2027-01-04 09:20:00 EST, 2027-01-04 09:40:00 EST",
        ),
    ] {
        assert_eq!(next(cron, after), expected, "{cron}");
    }
}

#[test]
fn an_expression_that_never_comes_or_cannot_be_read_says_why() {
    let home = Home::new();
    for (cron, why) in [
        ("0 9 30 2 *", "never comes: no date fits its day, month and weekday"),
        ("0 9 31 APR,JUN *", "never comes: no date fits"),
        ("0 9 */31 2 1#5", "never comes: no date fits"),
        ("0 0 9 * * * 2020", "never comes: no date from now on fits"),
        ("0 25 * * *", "has `25` for the hour; give 0 to 23"),
        ("60 0 9 * * *", "has `60` for the second"),
        ("*/0 * * * *", "has `*/0` for the minute"),
        ("0 9 32 * *", "has `32` for the day of the month; give 1 to 31"),
        ("0 9 * 13 *", "has `13` for the month"),
        ("0 9 * * MONDAY", "has `MONDAY` for the weekday; give 0 to 7, or SUN to SAT"),
        ("0 9 * *", "has too few fields"),
        ("0 0 9 * * * * *", "has too many fields"),
        ("@reboot", "names no time"),
        ("", "is empty"),
    ] {
        schedule(&home, &["cron-help", cron]).fails(1, &format!("the cron expression `{cron}` {why}"));
    }
    add(&home, "0 9 30 2 *", &[]).fails(1, "never comes");
}

#[test]
fn a_schedule_is_checked_kept_and_run() {
    let (home, model) = (Home::new(), Model::script([text("Hello"), error(401, "no such key")]));
    add(&home, "0 25 * * *", &[]).fails(1, "the cron expression `0 25 * * *`");
    add(&home, "@daily", &["--time-zone", "Mars/Base"]).fails(1, "there is no time zone `Mars/Base`");
    let added = add(&home, "0 9 * * *", &["--params", "who=\"you\""]).env("TZ", "Asia/Tokyo").ok();
    assert_contains(&added.stdout, "09:00:00 JST");
    assert_contains(&added.stderr, "nothing is there to run it");
    add(&home, "@daily", &[]).fails(1, "the schedule `job` exists");
    std::fs::remove_file(home.path("work/r.yaml")).unwrap();

    let session = schedule(&home, &["run-now", "--id", "job"]).dir(home.path("tmp")).model(&model).ok().stdout;
    assert_contains(&model.last().texts("user")[0], "greet \"you\"");
    let stored = &home.brant(&["session", "list", "-f", "json"]).ok().json()[0];
    assert_eq!([&stored["id"], &stored["schedule_id"], &stored["session_type"]], [session.trim(), "job", "scheduled"]);
    assert!(std::path::Path::new(stored["working_dir"].as_str().unwrap()).ends_with("work"));
    schedule(&home, &["run-now", "--id", "job"]).model(&model).fails(1, "no such key");
    assert_eq!(runs(&home).iter().map(|run| run["outcome"].clone()).collect::<Vec<_>>(), ["succeeded", "failed"]);

    assert_eq!(schedule(&home, &["pause", "--id", "job"]).ok().stdout, "job  paused\n");
    assert_eq!(schedule(&home, &["list", "--format", "json"]).ok().json()[0]["next_run"], Value::Null);
    assert_contains(&schedule(&home, &["resume", "--id", "job"]).ok().stdout, "09:00:00 JST");
    schedule(&home, &["remove", "--id", "job"]).ok();
    schedule(&home, &["remove", "--id", "job"]).fails(1, "no schedule has the id `job`");
}

#[test]
fn a_killed_run_is_interrupted_and_the_next_fires_once() {
    let (home, model) = (Home::new(), Model::script([endless(), text("Done")]));
    add(&home, "@yearly", &[]).ok();
    let_time_pass(&home);
    let daemon = Daemon::start(&home, &model);
    wait_until("the first run asks", || model.requests().len() == 1 && runs(&home)[0]["session_id"].is_string());
    assert_eq!(count(&home, "running"), 1);
    drop(daemon);

    let_time_pass(&home);
    let _both = [Daemon::start(&home, &model), Daemon::start(&home, &model)];
    wait_until("the second run ends", || count(&home, "succeeded") == 1);
    assert_eq!(runs(&home).iter().map(|run| run["outcome"].clone()).collect::<Vec<_>>(), ["interrupted", "succeeded"]);
    assert_eq!(model.requests().len(), 2);
    assert_eq!(schedule(&home, &["list"]).ok().stderr, "");
}

#[test]
fn two_daemons_never_overlap_or_fire_twice() {
    let (home, model) = (Home::new(), Model::new(|index, _| if index == 0 { endless() } else { text("Done") }));
    add(&home, EACH_SECOND, &[]).ok();
    let _both = [Daemon::start(&home, &model), Daemon::start(&home, &model)];
    wait_until("runs are skipped", || count(&home, "skipped") >= 2 && !model.requests().is_empty());
    assert_eq!(model.requests().len(), 1);
    schedule(&home, &["stop", "--id", "job"]).ok();
    wait_until("it goes on", || count(&home, "succeeded") >= 2);
    let runs = runs(&home);
    let seconds: std::collections::BTreeSet<_> = runs.iter().map(|run| &run["began"].as_str().unwrap()[..19]).collect();
    assert_eq!((seconds.len(), &runs[0]["outcome"]), (runs.len(), &json!("interrupted")));
}

#[test]
fn gooses_schedules_import_once() {
    let home = Home::new();
    let source = home.write(".local/share/goose/scheduled_recipes/job.yaml", RECIPE);
    let rows = json!([
        {"id": "bad", "source": source, "cron": "never"},
        {"id": "job", "source": source, "cron": "0 0 9 * * *", "paused": true, "last_run": null, "parameters": [["who", "x"]]},
    ]);
    home.write(".local/share/goose/schedule.json", format!("\u{feff}{rows:#}").replace('\n', "\r\n"));
    assert_contains(&schedule(&home, &["list"]).ok().stderr, "`schedule import` adds");
    assert_eq!(schedule(&home, &["import"]).fails(1, "bad: the cron expression").stdout, "job  paused\n");
    assert_eq!(schedule(&home, &["import"]).output().stdout, "");
    let model = Model::script([text("Done")]);
    schedule(&home, &["run-now", "--id", "job"]).model(&model).ok();
    assert_contains(&model.last().texts("user")[0], "greet x");
}

#[cfg(unix)]
#[test]
fn the_model_manages_schedules_but_not_from_the_sandbox() {
    let home = Home::new();
    home.write("work/job.yaml", RECIPE);
    home.write(".config/brant/permission.yaml", "user: {always_allow: [scheduler__manage_schedule]}");
    let manage = |arguments| call("scheduler__manage_schedule", arguments);
    let create = manage(json!({"action": "create", "recipe_path": "job.yaml", "cron_expression": "@daily"}));
    let model = Model::script([
        create.clone(),
        text("No"),
        create,
        manage(json!({"action": "pause", "job_id": "job"})),
        text("Done"),
        shell("touch x"),
    ]);
    home.run(&model, &["--with-builtin", "scheduler", "--sandbox", "workspace"]).ok();
    assert_contains(&model.last().tool_results()[0], "cannot change the schedules");
    home.run(&model, &["--with-builtin", "scheduler", "--mode", "approve"]).ok();
    let results = model.last().tool_results();
    assert_contains(&results[0], "Nothing runs until the user starts a scheduler");
    assert_contains(&results[1], r#""paused":true"#);
    schedule(&home, &["run-now", "--id", "job"]).model(&model).fails(1, "approval");
    assert!(!home.path("work/x").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn the_unit_keeps_the_path_as_text_and_holds_no_key() {
    let home = Home::new();
    schedule(&home, &["install"]).env("PATH", "/a b/100%/\"c\"").env("OPENAI_API_KEY", "sk-secret").ok();
    let unit = home.read(".config/systemd/user/brant-scheduler.service");
    assert_contains(&unit, "/brant\" schedule daemon\nEnvironment=\"PATH=/a b/100%%/\\\"c\\\"\"\n");
    assert!(!unit.contains("sk-secret"));
}

#[cfg(unix)]
#[test]
fn a_daemon_that_a_signal_ends_says_so_in_its_status() {
    use rustix::process::{Pid, Signal, kill_process};

    let home = Home::new();
    let daemon = schedule(&home, &["daemon"]).spawn();
    wait_until("it runs", || home.path(".local/share/brant/schedules/daemon.lock").exists());
    kill_process(Pid::from_child(&daemon), Signal::TERM).unwrap();
    crate::support::Output::of(daemon).expect(143);
}

#[test]
fn only_the_last_thousand_runs_stay_on_record() {
    let (home, model) = (Home::new().capped(), Model::new(|_, _| text("done")));
    add(&home, "0 0 1 1 *", &[]).ok();
    schedule(&home, &["run-now", "--id", "job"]).model(&model).ok();
    change_store(
        &home,
        "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 1200)
         INSERT INTO runs SELECT NULL, schedule, state, json_set(data, '$.reason', '' || n) FROM runs, copies",
    );
    schedule(&home, &["run-now", "--id", "job"]).model(&model).ok();
    let kept = schedule(&home, &["sessions", "--id", "job", "-l", "2000", "--format", "json"]).ok().json();
    let reasons: Vec<_> = kept.as_array().unwrap().iter().map(|run| run["reason"].as_str().unwrap()).collect();
    assert_eq!(reasons.len(), limit("schedule::store::KEPT_RUNS"));
    assert_eq!([reasons[0], reasons[1], reasons[999]], ["", "1200", "202"]);
}
