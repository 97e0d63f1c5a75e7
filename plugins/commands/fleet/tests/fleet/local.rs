//! Jobs on this machine, and the forms of the results.

use std::fs;
use std::io::Write;

use serde_json::json;

use crate::both;
use crate::home::{Home, assert_contains, shell_in};

#[test]
fn rows_are_checked_out_and_give_patches() {
    both::rows_are_checked_out_and_give_patches(&Home::new());
}

#[test]
fn a_job_is_cancelled_resumed_and_retried() {
    both::a_job_is_cancelled_resumed_and_retried(&Home::new());
}

#[test]
fn cost_and_concurrency_are_capped() {
    both::cost_and_concurrency_are_capped(&Home::new());
}

#[test]
fn a_killed_or_interrupted_run_leaves_nothing_running_and_goes_on() {
    let home = Home::new();
    let (id, go) = (home.path("id"), home.path("go"));
    home.tasks(["first", &format!("$ test -e {} || {{ echo $$ >{}; sleep 3000; }}", go.display(), id.display())]);
    let line = "run --recipe tools.yaml --each rows.jsonl --jobs 1 --name j";
    for signal in ["KILL", "INT"] {
        let run = home.start(line);
        let shell_ends = shell_in(&id);
        run.signal(signal);
        shell_ends();
        if signal == "INT" {
            run.ends(130);
        }
        assert_eq!(home.status(), json!(["interrupted", 1, 0, 1]));
    }
    let log = home.sh("find . -name results.jsonl");
    fs::File::options().append(true).open(home.path(log.trim())).unwrap().write_all(b"[{\"row\":1,\"succ").unwrap();
    home.write("go", "");
    home.fleet(line, 0);
    assert_eq!(home.column("status"), json!(["succeeded", "succeeded"]));
    assert_eq!(home.model.tasks().iter().filter(|task| *task == "first").count(), 1);
    assert_eq!(home.sh("ls tmp"), "");
}

#[test]
fn a_row_that_takes_too_long_fails_and_keeps_its_work() {
    let home = Home::new();
    home.tasks(["warm up"]);
    home.fleet("run --recipe tools.yaml --each rows.jsonl", 0);
    home.tasks(["$ echo half >done; sleep 3000"]);
    home.fleet("run --recipe tools.yaml --each rows.jsonl --timeout 15", 1);
    let result = &home.results()[0];
    assert_eq!(result["error"], "it did not end within 15 s (--timeout)");
    assert_contains(result["patch"].as_str().unwrap(), "+half");
    assert_contains(result["transcript"].as_str().unwrap(), "sleep 3000");
}

#[test]
fn text_stays_text_in_every_form() {
    let home = Home::new();
    let tasks =
        ["=1+1", " @SUM(A1)", "-2+3", "-7", "a;=b,\"c\"\nd", "--mode=chat", "<script>alert(1)</script>\u{1b}[2J #fail"];
    home.rows(tasks.map(|task| json!({"task": task, "+<i>": "</td><img src=x>"})));
    home.fleet("run --recipe lean.yaml --each rows.jsonl", 1).says("`+<i>`, so that column only labels");
    assert_eq!(home.column("output").as_array().unwrap()[..6], tasks[..6]);

    let sheet = home.fleet("results --format csv", 0).stdout;
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(sheet.as_bytes());
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert_eq!(Vec::from_iter(&rows[0])[..6], ["row", "status", "task", "'+<i>", "output", "error"]);
    let expected = ["'=1+1", "' @SUM(A1)", "'-2+3", "-7", tasks[4], "'--mode=chat"];
    for column in [2, 4] {
        assert_eq!(Vec::from_iter(rows[1..7].iter().map(|row| &row[column])), expected);
    }

    let page = home.fleet("results --format html", 0).stdout;
    assert_contains(&page, "[user]\n&lt;&lt;&lt;script&gt;alert(1)&lt;/script&gt;\\u001b[2J");
    assert_eq!(["<script", "<img", "<i>", "\u{1b}"].map(|markup| page.contains(markup)), [false; 4]);
}
