//! What must be the same here and on Temporal. Each is given the machine of the user who submits.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use crate::home::{Home, assert_contains, shell_in, until};

pub fn rows_are_checked_out_and_give_patches(home: &Home) {
    home.sh("git init -qb main r; cd r; echo one >a; echo out >.gitignore; printf 'caf\\351\\n' >latin; git add .
        git commit -qm 1; git tag v1; git checkout -qb side; echo side >a; git commit -qam 2
        git checkout -q main; echo two >a; git commit -qam 3");
    let commit = "git -c user.name=T -c user.email=t@example.invalid commit -qam more";
    let planted =
        format!("git config filter.x.clean 'touch {}'; echo '* filter=x' >.gitattributes", home.path("ran").display());
    home.rows([
        json!({"task": "$ echo new >>a; echo b >b; echo c >out", "repository": "r"}),
        json!({"task": format!("$ echo new >>a; {commit}"), "repository": "r", "revision": "v1"}),
        json!({"task": "$ printf '\\351\\n' >>latin; printf '\\0' >bin", "Repo": "r", "ref": "side"}),
        json!({"task": "$ seq 50000 >made; git init -q app; git init -q app/lib; echo deep >app/lib/f"}),
        json!({"task": "nothing", "repository": "r", "revision": "absent"}),
        json!({"task": format!("$ {planted}"), "repository": "r"}),
    ]);
    home.fleet("run --recipe tools.yaml --each rows.jsonl", 1)
        .says("5 of 6 succeeded, 1 failed, 0 pending; 1100 tokens, $2.50");

    let results = home.results();
    let first = &results[0];
    assert_eq!(
        json!([first["row"], first["status"], first["output"], first["input_tokens"], first["cost_usd"]]),
        json!([1, "succeeded", {"echo": "$ echo new >>a; echo b >b; echo c >out"}, 200, 0.5])
    );
    let applied = |row: usize, then: &str| {
        home.write("patch", home.fleet(&format!("results --patch {row}"), 0).stdout);
        let commit = results[row - 1]["commit"].as_str().unwrap_or("main");
        home.sh(&format!(
            "rm -rf copy; git clone -q r copy; cd copy; git checkout -q {commit}; git apply ../patch; {then}"
        ))
    };
    assert_eq!(applied(1, "cat a; ls"), "two\nnew\na\nb\nlatin\n");
    assert_eq!(applied(2, "cat a"), "one\nnew\n");
    assert_eq!(applied(3, "cat a; cat latin bin | od -An -tx1"), "side\n 63 61 66 e9 0a e9 0a 00\n");
    assert_eq!(applied(4, "tail -n1 made; cat app/lib/f"), "50000\ndeep\n");
    assert_contains(results[4]["error"].as_str().unwrap(), "cannot check out the revision");
    assert!(!home.path("ran").exists(), "a row's git config was obeyed");
    assert_eq!(home.sh("git -C r status --short"), "");
}

pub fn a_job_is_cancelled_resumed_and_retried(home: &Home) {
    let (id, go) = (home.path("id"), home.path("go"));
    let waits = format!("$ test -e {} || {{ echo $$ >{}; sleep 3000; }}", go.display(), id.display());
    home.tasks(["first", "$ echo seen #fail", &waits, "last"]);
    let line = "run --recipe tools.yaml --each rows.jsonl --jobs 1 --name night";
    let run = home.start(line);
    let shell_ends = shell_in(&id);
    assert_eq!(home.status(), json!(["running", 1, 1, 2]));
    home.fleet("retry-failed", 1).says("has not ended");
    assert_contains(&home.fleet("cancel night", 0).stdout, "cancelled: 1 of 4 succeeded, 1 failed, 2 pending");
    run.ends(1).says("cancelled");
    shell_ends();
    assert_eq!(home.column("status"), json!(["succeeded", "failed", "pending", "pending"]));
    let transcript = home.fleet("results night --transcript 2", 0).stdout;
    assert_contains(&transcript, "[call]\nshell {\"command\":\"echo seen #fail\"}\n\n[result]\nseen");
    assert_eq!(home.fleet("results --failed", 0).stdout.lines().count(), 1);

    home.write("go", "");
    home.fleet(line, 1).says("Going on with the 2 rows");
    assert_eq!(home.status(), json!(["finished", 3, 1, 0]));
    home.model.is_mended.store(true, SeqCst);
    assert_eq!(home.fleet("retry-failed", 0).says("4 of 4 succeeded").stdout, "night\n");
    home.fleet(line, 0).says("has run already");
    let runs = |task: &str| home.model.tasks().iter().filter(|it| *it == task).count();
    assert_eq!(["first", "$ echo seen #fail", &waits, "last"].map(runs), [1, 2, 2, 1]);
    assert!(home.fleet("list", 0).stdout.starts_with("night  finished: 4 of 4"));

    home.tasks(["other"]);
    home.fleet(line, 1).says("has another recipe or other rows");
    home.fleet("status absent", 1).says("there is no job absent");
}

pub fn cost_and_concurrency_are_capped(home: &Home) {
    home.tasks((0..8).map(|n| format!("cost {n}")));
    let line = "run --recipe lean.yaml --each rows.jsonl --jobs 8 --max-cost";
    home.fleet(&format!("{line} 1"), 3).says("cap on cost: 4 of 8 succeeded, 0 failed, 4 pending; 440 tokens, $1.00");
    home.fleet(&format!("{line} 5"), 0).says("8 of 8 succeeded, 0 failed, 0 pending; 880 tokens, $2.00");

    home.tasks(["a #hold", "b", "c", "d #hold", "e #hold"]);
    let run = home.start("run --recipe lean.yaml --each rows.jsonl --jobs 2");
    until("two rows are held", || home.model.held.load(SeqCst) >= 2);
    assert_eq!(home.status(), json!(["running", 2, 0, 3]));
    assert_eq!(home.model.held.load(SeqCst), 2);
    home.model.is_released.store(true, SeqCst);
    run.ends(0);
}
