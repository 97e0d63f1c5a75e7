//! Clocks that were wrong, zones that are missing, and times that were missed.

use super::{Daemon, EACH_SECOND, add, change_store, count, let_time_pass, runs, schedule};
use crate::support::model::text;
use crate::support::{Home, Model, assert_contains, wait_until};

fn done() -> Model {
    Model::new(|_, _| text("Done"))
}

fn list(home: &Home) -> String {
    schedule(home, &["list"]).ok().stdout
}

/// The time in UTC so many hours from now, in a form of SQLite's `strftime`.
fn in_hours(hours: i32, form: &str) -> String {
    let db = rusqlite::Connection::open_in_memory().unwrap();
    db.query_row("SELECT strftime(?, 'now', ?)", [form, &format!("{hours} hours")], |row| row.get(0)).unwrap()
}

/// Leaves the store as a clock that was far ahead would.
fn plan_for_the_far_future(home: &Home) {
    let far = "'2099-01-01T00:00:00Z'";
    change_store(
        home,
        &format!("UPDATE schedules SET next = unixepoch({far}), data = json_set(data, '$.next_run', {far})"),
    );
}

#[test]
fn a_day_must_fit_both_fields_if_one_starts_with_a_star() {
    let home = Home::new();
    let days = |cron| {
        let times =
            schedule(&home, &["cron-help", cron, "--time-zone", "UTC", "--after", "2027-03-01T12:00Z"]).ok().stdout;
        times.lines().take(3).map(|time| time[5..10].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(days("0 0 */2 * MON"), ["03-15", "03-29", "04-05"]);
    assert_eq!(days("0 0 0 1-3 * */7"), ["05-02", "08-01", "10-03"]);
    assert_eq!(days("0 0 2 * MON"), ["03-02", "03-08", "03-15"]);
}

#[test]
fn a_clock_that_was_ahead_does_not_stop_a_schedule() {
    let (home, model) = (Home::new(), done());
    add(&home, EACH_SECOND, &[]).ok();
    plan_for_the_far_future(&home);
    let _daemon = Daemon::start(&home, &model);
    wait_until("it runs", || count(&home, "succeeded") > 0);
}

#[test]
fn a_clock_that_is_set_back_a_little_does_not_repeat_a_set_time() {
    let (home, model) = (Home::new(), done());
    let tomorrow = in_hours(26, "%Y-%m-%d %H:00:00");
    let ran_at = in_hours(2, "%Y-%m-%dT%H:00:01Z");
    add(&home, &format!("0 {} * * *", &ran_at[11..13]), &["--time-zone", "UTC"]).ok();
    schedule(&home, &["run-now", "--id", "job"]).model(&model).ok();
    change_store(&home, &format!("UPDATE runs SET data = json_set(data, '$.began', '{ran_at}')"));
    plan_for_the_far_future(&home);
    let _daemon = Daemon::start(&home, &model);
    wait_until("it is planned again", || !list(&home).contains("2099"));
    assert_contains(&list(&home), &format!("next run: {tomorrow}"));
}

#[test]
fn a_missing_zone_is_reported_and_the_schedule_goes_on_once_it_is_back() {
    let (home, model) = (Home::new(), done());
    add(&home, EACH_SECOND, &["--time-zone", "UTC"]).ok();
    change_store(&home, "UPDATE schedules SET data = json_set(data, '$.time_zone', 'Mars/Base')");
    let_time_pass(&home);
    let _daemon = Daemon::start(&home, &model);
    wait_until("it has fallen due", || !runs(&home).is_empty());
    assert_contains(runs(&home)[0]["reason"].as_str().unwrap(), "its time zone `Mars/Base` is not on this machine");
    assert_contains(&list(&home), "cannot run: its time zone");
    change_store(&home, "UPDATE schedules SET data = json_set(data, '$.time_zone', 'UTC')");
    wait_until("it runs", || count(&home, "succeeded") > 0);
}

#[test]
fn a_run_that_was_missed_by_hours_is_skipped_unless_it_catches_up() {
    let hours_ago = format!("0 {} * * *", in_hours(-5, "%H"));
    for (cron, flags, expected) in
        [(&*hours_ago, &[][..], "skipped"), (&hours_ago, &["--catch-up"], "succeeded"), ("@hourly", &[], "succeeded")]
    {
        let (home, model) = (Home::new(), done());
        add(&home, cron, &[&["--time-zone", "UTC"], flags].concat()).ok();
        change_store(&home, "UPDATE schedules SET next = 0");
        let _daemon = Daemon::start(&home, &model);
        wait_until("it is dealt with", || runs(&home).first().is_some_and(|run| run["outcome"] != "running"));
        assert_eq!(runs(&home)[0]["outcome"], expected, "{cron} {flags:?}");
    }
}
