//! A schedule keeps the safety settings that it was added under.

use serde_json::json;

use super::{add, change_store, schedule};
use crate::support::model::{shell, text};
use crate::support::{Home, Model, Run, assert_contains};

fn run_now(home: &Home, model: &Model) -> Run {
    schedule(home, &["run-now", "--id", "job"]).model(model)
}

#[test]
fn its_sandbox_holds_without_the_variables() {
    let home = Home::new();
    let private = home.write("private/notes", "hunter");
    let added = add(&home, "@daily", &[]).env("BRANT_SANDBOX", "workspace");
    added.env("BRANT_SANDBOX_HIDDEN", json!([private]).to_string()).ok();
    let model = Model::script([shell("touch inside ../outside; cat ../private/notes"), text("Done")]);
    run_now(&home, &model).env("BRANT_SANDBOX_WRITABLE", json!([home.path("")]).to_string()).ok();
    assert_eq!(["work/inside", "outside"].map(|path| home.path(path).exists()), [true, false]);
    assert!(!model.last().tool_results()[0].contains("hunter"));
}

#[test]
fn it_reaches_only_the_hosts_that_were_listed_both_then_and_now() {
    let home = Home::new();
    let listing = |run: Run, hosts| run.env("BRANT_SANDBOX", "workspace").env("BRANT_SANDBOX_HOSTS", hosts);
    listing(add(&home, "@daily", &[]), "then.test,both.test").ok();
    let model = Model::script([text("Done")]);
    listing(run_now(&home, &model), "both.test,now.test").ok();
    assert_contains(&model.last().system(), "servers that tools start and for both.test.");
}

#[test]
fn the_stricter_of_its_mode_and_the_present_one_holds() {
    for (when_added, when_run) in [("approve", "auto"), ("smart_approve", "approve"), ("auto", "approve")] {
        let (home, model) = (Home::new(), Model::script([shell("ls"), text("Done")]));
        add(&home, "@daily", &[]).env("BRANT_MODE", when_added).ok();
        run_now(&home, &model).env("BRANT_MODE", when_run).fails(1, "needs approval");
    }
}

#[test]
fn it_does_not_run_without_its_policy() {
    let (home, model) = (Home::new(), Model::script([text("Done")]));
    let policy = home.write("policy.yaml", "deny: [shell]");
    add(&home, "@daily", &[]).env("BRANT_POLICY_FILE", &policy).ok();
    run_now(&home, &model).fails(1, "policy.yaml, which is not in force here");
    run_now(&home, &model).env("BRANT_POLICY_FILE", &policy).ok();
}

#[test]
fn one_of_the_first_release_keeps_its_mode_and_still_catches_up() {
    let home = crate::frozen::home();
    let moved = format!("replace(data, '/home/user/project', '{}')", home.path("work").display());
    change_store(
        &home,
        &format!("UPDATE schedules SET data = json_set({moved}, '$.mode', 'approve') WHERE id = 'paused'"),
    );
    let listed = schedule(&home, &["list", "--format", "json"]).ok().json();
    let kept = |index: usize| json!([listed[index]["safety"]["mode"], listed[index]["catches_up"]]);
    assert_eq!([kept(0), kept(1)], [json!(["approve", true]), json!(["auto", true])]);
    let model = Model::script([shell("touch made")]);
    let refused = schedule(&home, &["run-now", "--id", "paused"]).env("OPENAI_HOST", model.url()).output().expect(1);
    assert_contains(&refused.stderr, "needs approval");
}
