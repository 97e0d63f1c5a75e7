//! Jobs on Temporal's dev server. The user and the workers have machines of their own.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::both;
use crate::home::{Home, KEY, LEAN, TOOLS, assert_contains, shell_in, until};
use crate::server::Server;

#[test]
fn the_commands_do_what_they_do_here() {
    let server = Server::start();
    let machine = server.machine();
    let _worker = machine.start("worker");
    both::rows_are_checked_out_and_give_patches(&server.machine());
    both::a_job_is_cancelled_resumed_and_retried(&server.machine());
    both::cost_and_concurrency_are_capped(&server.machine());
}

#[test]
fn a_thousand_rows_outlive_a_worker_the_server_and_the_terminal() {
    let mut server = Server::start();
    let (user, model, machine) = (server.machine(), server.model(), server.machine().installed());
    let tasks: Vec<_> = (1..=1000).map(|n| if n == 20 { "20 #hold".into() } else { n.to_string() }).collect();
    user.tasks(&tasks);
    let begun = |count: usize| until("rows have begun", || model.tasks.lock().unwrap().len() >= count);

    // Alone at first, this worker has the workflow and the row that is held.
    let doomed = machine.start("worker --jobs 2");
    let mut terminal = user.start("run --recipe lean.yaml --each rows.jsonl --jobs 12");
    until("a row is held", || model.held.load(SeqCst) == 1);
    let workers = [(); 2].map(|()| machine.start("worker --jobs 2"));
    // A hang-up ends it likewise, unless the tests run under `nohup`.
    terminal.signal("KILL");
    assert!(!terminal.child.wait().unwrap().success());
    begun(100);
    doomed.signal("KILL");
    model.is_released.store(true, SeqCst);
    begun(200);
    server.restart();

    user.fleet("status --wait", 0);
    for worker in workers {
        worker.signal("TERM");
        worker.ends(0);
    }
    let results = user.results();
    let found = results.iter().map(|it| json!([it["row"], it["status"], it["output"]]));
    assert_eq!(
        Value::from_iter(found),
        Value::from_iter((1..).zip(&tasks).map(|(n, task)| json!([n, "succeeded", task])))
    );
    assert_eq!(BTreeSet::from_iter(results.iter().map(|it| it["worker"].as_str())).len(), 3);
    assert!(model.held.load(SeqCst) >= 2, "the killed worker's row ran again");

    let histories = server.histories();
    let count = |history: &Value| {
        history["events"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["eventType"] == "EVENT_TYPE_ACTIVITY_TASK_COMPLETED")
            .count()
    };
    assert_eq!(Vec::from_iter(histories.iter().map(count).filter(|count| *count > 0)), [500, 500]);
}

#[test]
fn a_job_outlasts_the_retention_period() {
    let server = Server::start();
    server.add_namespace("brief", "40s");
    let [mut user, mut machine] = [server.machine(), server.machine()];
    for home in [&mut user, &mut machine] {
        home.variables.push(("BRANT_FLEET_NAMESPACE", "brief".into()));
    }
    let model = server.model();
    let _worker = machine.start("worker");
    // The first run of its workflow closes, with a result so large that it lies apart.
    let large = "x".repeat(5000);
    user.tasks([large.as_str(), "second #hold #fail"]);
    model.is_released.store(true, SeqCst);
    user.fleet("run --recipe lean.yaml --each rows.jsonl --name long", 1);
    model.is_released.store(false, SeqCst);
    model.is_mended.store(true, SeqCst);
    user.fleet("retry-failed long --detach", 0);

    user.tasks(["younger"]);
    user.fleet("run --recipe lean.yaml --each rows.jsonl --name short", 0);
    until("a job that ended later has been deleted", || !server.has_workflow("brief", "fleet/job/short"));
    model.is_released.store(true, SeqCst);
    user.fleet("status long --wait", 0);
    let results = user.fleet("results long", 0).stdout;
    let outputs = results.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["output"].take());
    assert_eq!(Value::from_iter(outputs), json!([large, "second #hold #fail"]));
}

#[test]
fn no_secret_reaches_the_server() {
    const STORED: &str = "line-one-8c1d\"f2\nline-two-77e0b3";
    let server = Server::start();
    let (mut user, mut machine) = (server.machine(), server.machine());
    machine.write(".config/brant/secrets.yaml", json!({"DEPLOY": STORED}).to_string());
    machine.write("stored", format!("{STORED}\n"));
    machine.variables.extend([("FORGE_TOKEN", "forge-5be2a9d4".into()), ("DATABASE", "database-31c6f0aa".into())]);
    machine.variables.push(("APP_KEY", "BEGIN KEY\nbody-4c09e1d7\nEND KEY".into()));
    machine.variables.push(("TEMPORAL_API_KEY", "temporal-6a0e55b1".into()));
    machine.variables.push(("BRANT_FLEET_TEMPORAL", format!("http://{}", server.address())));
    user.variables.push(("OWN_TOKEN", "own-90d7c3e1".into()));
    let _worker = machine.start("worker");

    let named = "extensions: [{type: stdio, name: s, cmd: s, enabled: false, env_keys: [DATABASE]}, ";
    user.write("r.yaml", TOOLS.replace("extensions: [", named));
    let spill = format!(
        "$ (cat {}; echo $FORGE_TOKEN $DATABASE $TEMPORAL_API_KEY; seq 1500) | tee spilt",
        machine.path("stored").display()
    );
    user.tasks([
        &spill,
        &format!("{spill} #fail"),
        "$ printf '\\0%s' $FORGE_TOKEN >binary; printf '\\0' >plain; echo \"$APP_KEY\" >key",
    ]);
    user.fleet("run --recipe r.yaml --each rows.jsonl", 1).says("0 of 3 succeeded");
    let results = user.results();
    assert_contains(results[0]["error"].as_str().unwrap(), "a secret, in or beside the changes to spilt;");
    assert_contains(results[1]["error"].as_str().unwrap(), "no luck with Bearer [redacted");
    assert_contains(results[1]["transcript"].as_str().unwrap(), "] [redacted");
    assert_contains(results[2]["error"].as_str().unwrap(), "the changes to key, binary;");

    user.tasks(["fine", "use own-90d7c3e1"]);
    user.fleet("run --recipe lean.yaml --each rows.jsonl", 1).says("row 2 holds a secret");
    user.write("r.yaml", format!("{LEAN}# {KEY}\n"));
    user.fleet("run --recipe r.yaml --each rows.jsonl", 1).says("r.yaml holds a secret");

    let kept = Value::from(server.histories()).to_string();
    for part in ["title: Tools", "tee spilt", "[redacted", "no luck"] {
        assert_contains(&kept, part);
    }
    for secret in [
        KEY,
        "temporal-6a0e55b1",
        "line-one-8c1d",
        "line-two-77e0b3",
        "forge-5be2a9d4",
        "database-31c6f0aa",
        "own-90d7c3e1",
        "body-4c09e1d7",
    ] {
        assert!(!kept.contains(secret), "{secret}");
    }
}

#[test]
fn the_recipe_travels_and_the_workers_rules_hold() {
    let server = Server::start();
    let (user, mut machine) = (server.machine(), server.machine());
    let parameters = "parameters: [{key: task}, {key: notes, input_type: file, requirement: optional}]";
    let main = format!(
        "title: T\ndescription: D\n{parameters}\nprompt: <<{{{{ task }}}}{{{{ notes }}}}>>
extensions: [{{type: builtin, name: developer, available_tools: [shell]}}]
sub_recipes: [{{name: sub, path: ../shared/sub.yaml}}]
retry: {{max_retries: 0, checks: [{{type: shell, command: '{{{{ recipe_dir }}}}/check.sh'}}]}}\n"
    );
    user.write("book/main/r.yaml", main);
    user.write("book/main/check.sh", "#!/bin/sh\necho checked >check\n");
    user.write("book/shared/sub.yaml", "title: S\ndescription: D\nprompt: <<{% include 'words.txt' %}>>\n");
    user.write("book/shared/words.txt", "pinned words");
    user.write("book/notes.txt", " with notes");
    user.sh("chmod +x book/main/check.sh");
    let outside = machine.path("outside");
    user.rows([
        json!({"task": "delegate", "notes": "book/notes.txt"}),
        json!({"task": "$ touch denied"}),
        json!({"task": format!("$ echo >inside; echo >{}", outside.display())}),
        json!({"task": "$ cp /dev/null barred"}),
    ]);
    let line = "run --recipe book/main/r.yaml --each rows.jsonl --task-queue q --include book/main/check.sh";
    user.fleet(&format!("{line} --require developer>=0.1 --detach"), 0);
    user.fleet(&format!("{line} --require developer@99 --name picky --detach"), 0);
    until("both are listed", || user.fleet("list", 0).stdout.lines().count() == 2);
    assert_eq!(user.status(), json!(["queued", 0, 0, 4]));
    user.fleet("cancel", 1).says("several jobs are under way; name one of picky, r-");
    user.sh("rm -r book rows.jsonl");

    machine.write(".config/brant/config.yaml", "sandbox: workspace\n");
    machine.write(".config/brant/permission.yaml", "user: {never_allow: ['shell(touch *)']}\n");
    machine.write("policy.yaml", "deny: ['shell(cp *)']\n");
    machine.variables.push(("BRANT_POLICY_FILE", machine.path("policy.yaml").display().to_string()));
    let _worker = machine.start("worker --task-queue q");
    user.fleet("status picky --wait", 1);
    assert_contains(
        &user.fleet("results picky", 0).stdout,
        "requires the plugin developer =99, and this machine has 0.",
    );
    let name = user.fleet("list", 0).stdout.lines().last().unwrap().split(' ').next().unwrap().to_owned();
    user.fleet(&format!("status {name} --wait"), 0);
    let patches = [1, 2, 3, 4].map(|row| user.fleet(&format!("results {name} --patch {row}"), 0).stdout);
    let made = |patch: &String| Vec::from_iter(patch.lines().filter_map(|it| it.strip_prefix("+++ b/"))).join(" ");
    assert_eq!(patches.each_ref().map(made), ["check", "check", "check inside", "check"]);
    assert!(!outside.exists());
    assert_eq!(server.model().tasks()[3..], ["delegate with notes", "pinned words"]);
}

#[test]
fn a_worker_that_is_told_to_stop_hands_its_rows_on() {
    let server = Server::start();
    let (user, machine) = (server.machine(), server.machine());
    let (id, go) = (user.path("id"), user.path("go"));
    user.tasks([format!("$ test -e {} || {{ echo $$ >{}; sleep 3000; }}", go.display(), id.display())]);
    let run = user.start("run --recipe tools.yaml --each rows.jsonl");
    let worker = machine.start("worker --grace 1");
    let shell_ends = shell_in(&id);
    worker.signal("TERM");
    worker.ends(0);
    shell_ends();
    assert_eq!(machine.sh("ls tmp"), "");
    user.write("go", "");
    let _worker = machine.start("worker");
    run.ends(0);

    let mut lost = Home::new();
    lost.fleet(&format!("worker --temporal {} --namespace absent", server.address()), 1).says("absent");
    lost.variables.push(("TEMPORAL_API_KEY", "key-e4417b0c".into()));
    lost.fleet(&format!("list --temporal {}", server.address()), 1).says("with TLS");
}
