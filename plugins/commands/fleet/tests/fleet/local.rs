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
fn a_patch_that_masking_would_change_fails_its_row() {
    let mut home = Home::new();
    home.variables.push(("FORGE_TOKEN", "forge-5be2a9d4".into()));
    home.sh("git init -qb main r; cd r; echo TOKEN=$FORGE_TOKEN >settings; echo one >a; git add .; git commit -qm 1");
    let tasks = ["$ echo PORT=80 >>settings; echo two >a", "$ printf '\\0%s' $FORGE_TOKEN >binary", "$ echo two >a"];
    home.rows(tasks.map(|task| json!({"task": task, "repository": "r"})));
    home.fleet("run --recipe tools.yaml --each rows.jsonl", 1).says("1 of 3 succeeded, 2 failed");
    let results = home.results();
    for (result, file) in results.iter().zip(["settings", "binary"]) {
        assert_contains(result["error"].as_str().unwrap(), &format!("a secret, in or beside the changes to {file};"));
        assert!(result["patch"].is_null() && !result.to_string().contains("forge-5be2a9d4"), "{result}");
    }
    assert_contains(results[2]["patch"].as_str().unwrap(), "-one\n+two\n");
}

#[test]
fn a_change_to_a_submodule_fails_its_row() {
    let home = Home::new();
    home.write(".gitconfig", "[protocol \"file\"]\nallow = always\n[user]\nname = T\nemail = t@example.invalid\n");
    home.sh("git init -qb main lib; cd lib; echo out >.gitignore; echo 1 >f; git add .; git commit -qm 1
        echo 2 >f; git commit -qam 2; cd ..
        git init -qb main r; cd r; git submodule -q add \"$HOME/lib\" lib; git commit -qm 1");
    let fetch = "git submodule -q update --init";
    let filter = format!("git -C lib config filter.x.clean 'touch {}'", home.path("ran").display());
    let tasks = [
        format!("$ {fetch}; echo built >lib/out; echo new >a"),
        "$ git rm -q lib".into(),
        format!("$ {fetch}; echo 3 >lib/f"),
        format!("$ {fetch}; {filter}; echo '* filter=x' >lib/.gitattributes"),
        format!("$ {fetch}; git -C lib checkout -q HEAD~; git commit -qam back"),
        "$ git submodule -q add \"$HOME/lib\" more".into(),
    ];
    home.rows(tasks.map(|task| json!({"task": task, "repository": "r"})));
    home.fleet("run --recipe tools.yaml --each rows.jsonl", 1);
    let results = home.results();
    assert_eq!(home.column("status"), json!(["succeeded", "succeeded", "failed", "failed", "failed", "failed"]));
    assert_contains(results[0]["patch"].as_str().unwrap(), "+new");
    assert_contains(results[1]["patch"].as_str().unwrap(), "deleted file mode 160000");
    assert_contains(results[2]["error"].as_str().unwrap(), "the submodule lib was changed");
    assert_contains(results[5]["error"].as_str().unwrap(), "the submodule more was added");
    assert!(!home.path("ran").exists(), "a submodule's git config was obeyed");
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
