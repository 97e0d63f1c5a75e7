//! `summon`, and through it the job runner.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::model::{call, calls, error, shell, text};
use crate::support::server::{Request, Response, Server};
use crate::support::{Home, Model, Output, assert_contains, is_running, wait_until};

const SLEEP: &str = "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600";

fn is_child(request: &Request) -> bool {
    request.system().contains("Another agent has given you this task")
}

/// The parent takes `steps` and then says "Finished". A subagent runs its task as a command, and reports the output.
fn family(steps: impl IntoIterator<Item = Response>) -> Model {
    let (steps, next): (Vec<_>, _) = (steps.into_iter().collect(), AtomicUsize::new(0));
    Model::new(move |_, request| match request.tool_results().last() {
        _ if !is_child(request) => steps.get(next.fetch_add(1, Ordering::SeqCst)).cloned().unwrap_or(text("Finished")),
        Some(output) => text(&format!("Saw {}", output.trim())),
        None => shell(request.texts("user").concat().rsplit("</turn-context>\n").next().unwrap()),
    })
}

fn delegate(task: &str) -> Response {
    call("delegate", json!({"instructions": task}))
}

fn in_background(task: &str) -> Response {
    call("delegate", json!({"instructions": task, "async": true}))
}

fn wait_for(file: &str) -> String {
    format!("until [ -e {file} ]; do sleep 0.02; done")
}

fn results(model: &Model) -> Vec<String> {
    model.requests().into_iter().rfind(|request| !is_child(request)).unwrap().tool_results()
}

fn childs_request(model: &Model) -> Request {
    model.requests().into_iter().find(is_child).unwrap()
}

#[track_caller]
fn assert_sleep_ends(home: &Home) {
    let id = home.read("work/pid");
    wait_until("the subagent's command has ended", || !is_running(&id));
}

#[test]
fn the_users_recipes_can_be_delegated_to_unless_they_add_to_the_session() {
    let home = Home::new();
    let recipe = |path: &str, more: &str| home.write(path, format!("title: T\ndescription: About\n{more}"));
    let word = "parameters: [{key: word, input_type: string, requirement: required, description: Any}]";
    let developer = "extensions: [{type: builtin, name: developer}]";
    recipe(".config/brant/recipes/say.yaml", &format!("prompt: echo {{{{ word }}}}\n{word}\n{developer}"));
    recipe("shelf/serve.yaml", "prompt: go\nextensions: [{type: stdio, name: s, cmd: touch, args: [ran]}]");
    recipe("shelf/broken.yaml", "");
    recipe("work/.agents/recipes/projects.yaml", "prompt: go");
    let model = family([
        call("load", json!({})),
        call("delegate", json!({"source": "say", "parameters": {"word": "needle"}})),
        call("delegate", json!({"source": "serve"})),
    ]);
    home.run(&model, &[]).env("BRANT_RECIPE_PATH", home.path("shelf")).ok();
    let expected = [
        "Sources that you can delegate to:\n- say: About Parameters: word (string, required) Any\n- serve: About",
        "Saw needle",
        "the recipe needs more than this session has (command: touch ran); the user can run it with --recipe",
    ];
    assert_eq!(results(&model), expected);
    assert!(!home.path("work/ran").exists());
}

#[test]
fn a_subagent_works_in_a_recorded_session_of_its_own() {
    let (home, model) = (Home::new(), family([delegate("echo needle")]));
    let parent = home.run(&model, &["--output-format", "json"]).ok().json()["metadata"].clone();
    assert_eq!(results(&model), ["Saw needle"]);
    assert_eq!(parent["input_tokens"], 400);
    let tools = childs_request(&model).tool_names();
    assert!(tools.contains(&"shell".into()) && !tools.iter().any(|it| it == "delegate" || it.contains("manage_")));

    let (day, _) = parent["session_id"].as_str().unwrap().split_once('_').unwrap();
    let export = ["session", "export", "--session-id", &format!("{day}_2"), "--format", "json"];
    let child = home.brant(&export).ok().json();
    assert_eq!((&child["name"], &child["session_type"]), (&json!("echo needle"), &json!("sub_agent")));
    assert_contains(&child.to_string(), "Saw needle");
    assert_eq!(home.brant(&["session", "list", "--format", "json"]).ok().json().as_array().unwrap().len(), 1);
}

#[test]
fn the_user_sees_a_subagents_calls() {
    let output = Home::new().run(&family([delegate("echo hi")]), &[]).ok();
    assert_contains(&output.stderr, "↳ echo hi: shell echo hi");
    assert_eq!(output.stdout, "Finished\n");
}

#[test]
fn calls_in_one_reply_run_side_by_side_up_to_the_bound() {
    let task = |task: String| ("delegate", json!({"instructions": task}));
    let meet = |own, other| task(format!("touch {own}; {}; echo {own}", wait_for(other)));
    let model = family([calls(&[meet("a", "b"), meet("b", "a")])]);
    Home::new().run(&model, &[]).ok();
    assert_eq!(results(&model), ["Saw a", "Saw b"]);

    let alone = || task("mkdir held && sleep 0.2 && rmdir held && echo alone".into());
    let model = family([calls(&[alone(), alone(), alone()])]);
    Home::new().run(&model, &[]).env("GOOSE_MAX_BACKGROUND_TASKS", "1").ok();
    assert_eq!(results(&model), ["Saw alone"; 3]);
}

#[test]
fn a_background_task_is_peeked_at_waited_for_and_cancelled() {
    let load = |arguments| call("load", arguments);
    let model = family([
        in_background(&format!("{}; echo late", wait_for("go"))),
        load(json!({"source": "task-1", "peek": true})),
        shell("touch go"),
        load(json!({"source": "task-1"})),
        in_background(SLEEP),
        shell(&wait_for("pid")),
        load(json!({"source": "task-2", "cancel": true})),
        load(json!({})),
        load(json!({"source": "task-3"})),
    ]);
    let home = Home::new();
    home.run(&model, &[]).ok();
    let results = results(&model);
    assert_contains(&results[0], "Started task-1.");
    assert_contains(&results[1], "): running (");
    assert_eq!(results[3], "Saw late");
    assert_contains(&results[6], "did not finish: cancelled");
    assert_contains(&results[7], "): done\n- task-2 (");
    assert_eq!(results[8], "There is no source or task `task-3`.");
    assert_sleep_ends(&home);
}

#[cfg(unix)]
#[test]
fn subagents_end_with_their_parent() {
    for steps in [vec![delegate(SLEEP)], vec![in_background(SLEEP), call("load", json!({"source": "task-1"}))]] {
        let (home, model) = (Home::new(), family(steps));
        let child = home.run(&model, &[]).spawn();
        wait_until("the subagent works", || home.path("work/pid").exists());
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        Output::of(child).expect(130);
        assert_sleep_ends(&home);
    }
    let (home, model) = (Home::new(), family([in_background(SLEEP), shell(&wait_for("pid"))]));
    assert_contains(
        &home.run(&model, &[]).fails(1, "still under way").stderr,
        "the session has ended, so its background task `echo $$",
    );
    assert_sleep_ends(&home);
}

#[test]
fn a_subagent_is_bound_by_its_parents_mode_rules_and_policy() {
    let check = |mode: &str, rules: &str, policy: &str, status, said: &str| {
        let (home, model) = (Home::new(), family([delegate("touch ran")]));
        home.write(".config/brant/permission.yaml", rules);
        let run = home.run(&model, &["--mode", mode]).env("BRANT_POLICY_FILE", home.write("policy.yaml", policy));
        let output = run.output().expect(status);
        assert_contains(&(output.stderr + &results(&model).concat()), said);
        assert!(!home.path("work/ran").exists());
    };
    check("auto", "user: {never_allow: [shell]}", "{}", 0, "Saw This call was refused");
    check("approve", "user: {always_allow: [delegate], never_allow: [shell]}", "{}", 0, "Saw This call was refused");
    check("approve", "user: {always_allow: [delegate]}", "{}", 1, "`shell` needs approval");
    check("auto", "", "deny: ['shell(touch *)']", 0, "is not allowed by policy");
}

#[test]
fn a_subagents_question_goes_to_the_user() {
    for (keys, decision, runs) in [("\r", "Finished", true), ("\x03", "✗ Cancelled", false)] {
        let (home, model) = (Home::new(), family([delegate("touch ran")]));
        home.write(".config/brant/permission.yaml", "user: {always_allow: [delegate]}");
        let pty = home.brant(&["session", "--mode", "approve"]).model(&model).on_terminal(80);
        pty.at_prompt().press("go\r").sees("The subagent `touch ran` asks.").sees("Enter to confirm");
        pty.press(keys).sees(decision).at_prompt();
        assert_eq!((home.path("work/ran").exists(), !results(&model).is_empty()), (runs, runs));
    }
}

#[test]
fn a_subagent_draws_on_its_parents_budget() {
    let listed = json!({"id": "vendor/test-model", "pricing": {"prompt": "0.001", "completion": "0.01"}});
    let prices = Server::start(move |_| Response::json(200, json!({"data": [listed]})));
    let model = Model::new(|_, request| if is_child(request) { shell("true") } else { delegate("go on") });
    let home = Home::new();
    // Each reply costs 0.2.
    home.run(&model, &["--max-cost", "0.5"]).env("BRANT_PRICE_CATALOGUE", prices.url()).fails(3, "reached the budget");
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_subagent_may_differ_from_its_parent_but_not_reach_further() {
    let home = Home::new();
    home.write("work/sub/file", "");
    let run = |mut arguments: Value| {
        arguments["instructions"] = "ls".into();
        let model = family([call("delegate", arguments)]);
        home.run(&model, &[]).env("GOOSE_SUBAGENT_MODEL", "small").ok();
        model
    };
    assert_eq!(childs_request(&run(json!({"model": "", "source": ""}))).json()["model"], "small");
    let own = childs_request(&run(json!({"model": "other", "temperature": 0.5, "extensions": []})));
    assert_eq!((&own.json()["model"], &own.json()["temperature"]), (&json!("other"), &json!(0.5)));
    assert_eq!(own.tool_names(), [""; 0]);
    for (arguments, expected) in [
        (json!({"working_dir": "sub", "extensions": ["Developer"]}), "Saw file"),
        (json!({"working_dir": ".."}), "a subagent cannot work in"),
        (json!({"extensions": ["todo"]}), "a subagent cannot have the extension `todo`, only these: "),
        (json!({"max_turns": 1}), "did not finish: stopped at the limit of 1 turns"),
        (json!({"provider": "gone"}), "there is no provider `gone`"),
        (json!({"source": "gone"}), "There is no source or task `gone`."),
    ] {
        assert_contains(&results(&run(arguments)).concat(), expected);
    }
}

#[test]
fn a_subagent_that_fails_costs_only_its_task() {
    let asked = Arc::new(AtomicUsize::new(0));
    let model = Model::new(move |_, request| match is_child(request) {
        true => error(400, "no such luck"),
        false if asked.fetch_add(1, Ordering::SeqCst) == 0 => delegate("try"),
        false => text("Finished"),
    });
    Home::new().run(&model, &[]).ok();
    assert_contains(&results(&model).concat(), "no such luck");
}

#[test]
fn an_agents_file_gives_its_instructions_and_model() {
    let home = Home::new();
    let critic = "\u{feff}---\r\nname: critic\r\ndescription: Finds: faults\r\nmodel: sharp\r\n---\r\nBe harsh.\r\n";
    home.write("work/.agents/agents/one.md", critic);
    home.write(".claude/agents/scout.md", "---\nmodel: sonnet\n---\nLook around.");
    home.write(".claude/agents/README.md", "My agents");
    home.write(".claude/agents/broken.md", "No head");
    let to = |source| call("delegate", json!({"source": source, "instructions": "true"}));
    let model = family([to("critic"), to("scout"), call("load", json!({"source": "scout"}))]);
    let warnings = home.run(&model, &["--quiet"]).ok().stderr;
    assert!(warnings.contains("broken.md") && warnings.lines().count() == 1, "{warnings}");
    assert_contains(&model.last().system(), "\n- critic: Finds: faults\n- scout:");
    assert_eq!(results(&model)[2], "Look around.");
    let of = |text| model.requests().into_iter().find(|it| it.system().contains(text)).unwrap().json()["model"].clone();
    assert_eq!([of("Be harsh."), of("Look around.")], ["sharp", "test-model"]);
}
