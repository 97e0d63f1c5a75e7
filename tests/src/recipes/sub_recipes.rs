//! Sub-recipes, each in a session of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{HEAD, home_with, run};
use crate::support::model::{call, calls, shell, text};
use crate::support::server::{Piece, Request, Response};
use crate::support::{Home, Model, Output, assert_contains, wait_until};

const CHILD: &str = "parameters: [{key: n}, {key: fixed, default: own}]\nprompt: child <{{ n }}> {{ fixed }}\n";

fn family(entry: &str, child: &str) -> Home {
    let home =
        home_with(&format!("prompt: parent\nextensions: []\nsub_recipes: [{{name: kid, path: sub/kid.yaml{entry}}}]"));
    home.write("work/sub/kid.yaml", format!("{HEAD}{child}"));
    home
}

/// The parent makes these calls of `delegate` in one reply, and `child` answers the rest.
fn delegating(arguments: Vec<Value>, child: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Model {
    let delegations: Vec<_> = arguments.into_iter().map(|arguments| ("delegate", arguments)).collect();
    Model::new(move |_, request| match request.texts("user").concat().contains("parent") {
        true if request.tool_results().is_empty() => calls(&delegations),
        true => text("All done."),
        false => child(request),
    })
}

fn numbered(count: usize) -> Vec<Value> {
    (0..count).map(|n| json!({"source": "kid", "parameters": {"n": n, "fixed": "model's"}})).collect()
}

fn number_in(request: &Request) -> String {
    request.texts("user").concat().split_once("child <").unwrap().1.split_once('>').unwrap().0.into()
}

/// How many stored sessions have a parent.
fn children(home: &Home) -> usize {
    let database = rusqlite::Connection::open(home.path(".local/share/brant/sessions/sessions.db")).unwrap();
    database
        .query_row("SELECT count(*) FROM sessions WHERE kind = 'sub_agent'", [], |row| row.get::<_, u32>(0))
        .unwrap() as usize
}

#[test]
fn fifty_in_parallel_all_finish_and_are_recorded() {
    let home = family(", values: {fixed: \"a: b\"}", CHILD);
    // Each is answered only once another is waiting too.
    let (pair, first) = (Barrier::new(2), AtomicUsize::new(0));
    let model = delegating(numbered(50), move |request| {
        if first.fetch_add(1, Ordering::SeqCst) < 2 {
            pair.wait();
        }
        assert_contains(&request.texts("user").concat(), "> a: b");
        text(&format!("report {}", number_in(request)))
    });
    assert_eq!(run(&home, &model, &["--quiet"]).ok().stdout, "All done.\n");
    assert_eq!(model.last().tool_results(), (0..50).map(|n| format!("report {n}")).collect::<Vec<_>>());
    assert_contains(&model.last().system(), "kid: D Parameters: n (string, required)");
    assert_eq!(children(&home), 50);
}

#[cfg(unix)]
#[test]
fn cancelling_the_parent_ends_them_all() {
    let home = family("", &format!("{CHILD}extensions: [developer]"));
    let mut arguments = numbered(50);
    arguments.iter_mut().for_each(|it| it["async"] = true.into());
    let delegations: Vec<_> = arguments.into_iter().map(|arguments| ("delegate", arguments)).collect();
    let model = Model::new(move |_, request| match request.texts("user").concat().contains("parent") {
        true if request.tool_results().is_empty() => calls(&delegations),
        true => Response::events([]).then(Piece::Stall),
        false => shell("echo $$ >> pids; exec sleep 600"),
    });
    let child = run(&home, &model, &[]).env("BRANT_MAX_BACKGROUND_TASKS", "50").spawn();
    let pids = || std::fs::read_to_string(home.path("work/pids")).unwrap_or_default();
    wait_until("all are at work", || pids().lines().count() == 50);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Output::of(child).expect(130);
    let is_alive = |pid: &str| rustix::process::test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok();
    assert!(!pids().lines().any(is_alive));
    assert_eq!(children(&home), 50);
}

#[test]
fn sequential_ones_wait_for_each_other() {
    let check = "retry: {max_retries: 0, checks: [{command: 'echo end >> log'}]}\nextensions: [developer]";
    let home = family(", sequential_when_repeated: true", &format!("{CHILD}{check}"));
    let model = delegating(numbered(4), |request| match request.tool_results().len() {
        0 => shell("echo start >> log; sleep 0.05"),
        _ => text("ok"),
    });
    run(&home, &model, &[]).ok();
    assert_eq!(home.read("work/log"), "start\nend\n".repeat(4));
}

#[test]
fn a_child_keeps_its_result_and_its_limits() {
    let home = family("", &format!("{CHILD}settings: {{max_turns: 2}}\nresponse:\n  json_schema: {{required: [n]}}"));
    let mut arguments = numbered(2);
    arguments[1]["max_turns"] = 99.into();
    arguments.push(json!({"source": "kid"}));
    let turns = Arc::new(AtomicUsize::new(0));
    let counted = turns.clone();
    let model = delegating(arguments, move |request| match number_in(request).as_str() {
        "0" => call("recipe__final_output", json!({"n": 0})),
        _ => call("recipe__final_output", json!({"turn": counted.fetch_add(1, Ordering::SeqCst)})),
    });
    run(&home, &model, &[]).ok();
    let results = model.last().tool_results();
    assert_eq!((results[0].as_str(), turns.load(Ordering::SeqCst)), ("{\"n\":0}", 2));
    assert_contains(&results[1], "the limit of 2 turns");
    assert_contains(&results[2], "no value was given for the parameter n");
}

#[test]
fn a_model_names_only_files_in_the_working_folder() {
    let home = home_with("prompt: parent");
    home.write("kid.yaml", format!("{HEAD}parameters: [{{key: n, input_type: file}}]\nprompt: child <{{{{ n }}}}>"));
    home.write("work/in.txt", "inside");
    home.write("out.txt", "outside");
    let arguments = ["in.txt", "../out.txt"].map(|file| json!({"source": "kid", "parameters": {"n": file}}));
    let model = delegating(arguments.into(), |request| text(&number_in(request)));
    run(&home, &model, &["--sub-recipe", "../kid.yaml"]).ok();
    assert_eq!(model.last().tool_results(), ["inside", "../out.txt is not a file in the working folder"]);
}

#[cfg(unix)]
#[test]
fn what_the_sandbox_hides_does_not_come_in_through_a_sub_recipe() {
    let home = home_with("prompt: parent");
    home.write("kid.yaml", format!("{HEAD}parameters: [{{key: n, input_type: file}}]\nprompt: child <{{{{ n }}}}>"));
    let hidden = home.write("work/keys.txt", "secret");
    let model = delegating(vec![json!({"source": "kid", "parameters": {"n": "keys.txt"}})], |_| text("ran"));
    let args = ["--sub-recipe", "../kid.yaml", "--sandbox", "workspace"];
    run(&home, &model, &args).env("BRANT_SANDBOX_HIDDEN", hidden).ok();
    crate::support::assert_contains(&model.last().tool_results()[0], "the sandbox hides");
}

#[test]
fn a_recipe_does_not_take_in_a_file_that_a_rule_bans() {
    let home = home_with("parameters: [{key: n, input_type: file}]\nprompt: <{{ n }}>");
    home.write("work/.env", "secret");
    home.write(".config/brant/permission.yaml", "user: {never_allow: ['read(.env)']}");
    run(&home, &Model::script([]), &["--params", "n=.env"]).fails(1, "`read(.env)`");
}

#[test]
fn a_slash_command_brings_its_sub_recipes() {
    let home = family("", CHILD);
    home.write(".config/brant/config.yaml", "slash_commands: [{command: go, recipe_path: r.yaml}]");
    let model = delegating(numbered(1), |_| text("report"));
    home.brant(&["run", "-t", "/go"]).model(&model).ok();
    assert_eq!(model.last().tool_results(), ["report"]);
}
