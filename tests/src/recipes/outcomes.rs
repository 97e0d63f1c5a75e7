//! What a run sends, prints and exits with.

use serde_json::json;

use super::{home_with, run};
use crate::limits::limit;
use crate::support::model::{call, shell, text};
use crate::support::{Model, assert_contains, wait_until};

const RESPONSE: &str = "prompt: go\nresponse:\n  json_schema:\n    type: object\n    required: [n]\n    \
    properties:\n      n: {type: integer}\n";
const RETRY: &str = "prompt: Write it\nextensions: [developer]\nretry:\n  max_retries: 1\n  on_failure: echo x >> cleaned\n  \
    checks:\n    - {type: shell, command: 'true'}\n    - {type: Shell, command: 'cat RISK.md'}\n";

#[test]
fn a_recipe_fixes_prompt_tools_and_settings_and_flags_win() {
    let home = home_with(
        "instructions: Be brief.\nprompt: Do it.\nsettings: {goose_model: theirs, temperature: 0.25}\n\
         extensions:\n  - {type: platform, name: developer, available_tools: [shell]}",
    );
    let model = Model::new(|_, _| text("Done."));
    assert_eq!(run(&home, &model, &[]).ok().stdout, "Done.\n");
    let request = model.last();
    assert!(request.system().ends_with("Be brief."));
    assert_contains(&request.texts("user").concat(), "Do it.");
    assert_eq!(request.tool_names(), ["shell"]);
    assert_eq!((&request.json()["model"], &request.json()["temperature"]), (&json!("theirs"), &json!(0.25)));

    run(&home, &model, &["--model", "mine", "-t", "And this."]).ok();
    assert_eq!(model.last().json()["model"], "mine");
    assert_contains(&model.last().texts("user").concat(), "Do it.\n\nAnd this.");
}

#[test]
fn what_a_recipe_lacks_stops_it_before_the_model_is_called() {
    let model = Model::script([]);
    run(&home_with("instructions: x"), &model, &[]).fails(1, "the recipe has no `prompt`");
    run(&home_with("prompt: x\nextensions: [retired]"), &model, &[]).fails(1, "extension `retired`");
    assert_eq!(model.requests().len(), 0);
}

#[test]
fn the_limit_on_turns_holds() {
    let home = home_with("prompt: go\nsettings: {max_turns: 2}\nextensions: [developer]");
    let model = Model::new(|_, _| shell("true"));
    run(&home, &model, &[]).env("BRANT_MAX_TURNS", "9").fails(3, "the limit of 2 turns");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_result_must_fit_its_schema_and_is_all_that_is_printed() {
    let answer = |n| call("recipe__final_output", json!({"n": n}));
    let script = || Model::script([text("Thinking aloud."), answer(json!("many")), answer(json!(3))]);
    let (home, model) = (home_with(RESPONSE), script());
    assert_eq!(run(&home, &model, &["--quiet", "--mode", "approve"]).ok().stdout, "{\"n\":3}\n");
    assert_contains(&model.requests()[1].texts("user").concat(), "hand in its result");
    assert_contains(&model.last().tool_results()[0], "at `/n`: want integer, but got string");

    assert_eq!(run(&home, &script(), &[]).ok().stdout, "{\"n\":3}\n");
    let json = run(&home, &script(), &["--output-format", "json"]).ok().json();
    assert_eq!(json["messages"].as_array().unwrap().last().unwrap()["content"][0]["text"], "{\"n\":3}");
}

#[test]
fn a_result_need_not_be_an_object() {
    let home = home_with("prompt: go\nresponse:\n  json_schema: {type: array}");
    let model = Model::script([call("recipe__final_output", json!({"result": [1]}))]);
    assert_eq!(run(&home, &model, &["-q"]).ok().stdout, "[1]\n");
}

#[test]
fn a_missing_result_is_a_failure() {
    let (home, model) = (home_with(RESPONSE), Model::new(|_, _| text("Three.")));
    assert_eq!(run(&home, &model, &["--quiet"]).fails(1, "did not hand in the result").stdout, "");
    assert_eq!(model.requests().len(), 3);
    assert_eq!(run(&home, &model, &["--output-format", "json"]).output().json()["metadata"]["status"], "error");
}

#[test]
fn a_retry_starts_afresh_and_is_told_why() {
    let (home, model) = (home_with(RETRY), Model::script([text("First."), shell("touch RISK.md"), text("Second.")]));
    assert_eq!(run(&home, &model, &["--quiet"]).ok().stdout, "Second.\n");
    let retry = &model.requests()[1];
    assert_eq!(retry.texts("assistant").len(), 0);
    for part in ["Write it", "The check `cat RISK.md` failed with exit code 1", "No such file"] {
        assert_contains(&retry.texts("user").concat(), part);
    }
    assert_eq!(home.read("work/cleaned"), "x\n");
}

#[test]
fn exhausted_retries_are_a_failure() {
    let (home, model) = (home_with(RETRY), Model::new(|_, _| text("Done.")));
    let output = run(&home, &model, &["--quiet"]).fails(1, "after attempt 2 of 2, the check `cat RISK.md` failed");
    assert_eq!((output.stdout.as_str(), model.requests().len()), ("", 2));
}

#[test]
fn a_check_is_bounded_and_sees_no_key() {
    let check = |command: &str, message: &str| {
        let retry = json!({"max_retries": 0, "timeout_seconds": 1, "checks": [{"command": command}]});
        let home = home_with(&format!("prompt: go\nretry: {retry}")).capped();
        let said = run(&home, &Model::script([text("ok")]), &[]).fails(1, message).stderr;
        assert!(said.len() < limit("recipe::check::KEPT") + 1000, "{}", said.len());
    };
    check("yes", "did not end within 1 s");
    check("sleep 600 & echo \"key=$OPENAI_API_KEY.\"; exit 7", "exit code 7:\nkey=.");
}

#[cfg(unix)]
#[test]
fn a_signal_ends_a_check() {
    let home = home_with("prompt: go\nretry: {max_retries: 5, checks: [{command: 'touch started; sleep 600'}]}");
    let model = Model::script([text("ok")]);
    let child = run(&home, &model, &[]).spawn();
    wait_until("the check runs", || home.path("work/started").exists());
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
    crate::support::Output::of(child).expect(130);
}

#[test]
fn a_denied_command_is_denied_to_a_check() {
    let home = home_with("prompt: go\nretry: {max_retries: 0, checks: [{command: 'touch ran'}]}");
    let (model, policy) = (Model::new(|_, _| text("ok")), home.write("policy.yaml", "deny: ['shell(touch *)']"));
    run(&home, &model, &[]).env("BRANT_POLICY_FILE", policy).fails(1, "not allowed by policy");
    assert_eq!((model.requests().len(), home.path("work/ran").exists()), (0, false));
    run(&home, &model, &["--mode", "approve"]).ok();
    assert!(home.path("work/ran").exists());
}

#[test]
fn a_recipe_is_a_slash_command() {
    let home = home_with(&format!("instructions: Count {{{{ what }}}}\nparameters: [{{key: what}}]\n{RESPONSE}"));
    home.write(".config/brant/config.yaml", "slash_commands: [{command: count, recipe_path: ~/work/r.yaml}]");
    let model = Model::new(|_, request| match request.tool_names().contains(&"recipe__final_output".into()) {
        true => call("recipe__final_output", json!({"n": 1})),
        false => text("Plain."),
    });
    assert_eq!(home.brant(&["run", "-qt", "/count it's: all"]).model(&model).ok().stdout, "{\"n\":1}\n");
    assert_contains(&model.last().texts("user").concat(), "Count it's: all\n\ngo");
    let said = home.brant(&["session"]).model(&model).stdin("/Count what='a b'\nthanks\n").ok().stdout;
    assert_eq!(said, "{\"n\":1}\nPlain.\n");
    assert_contains(&model.last().texts("user").concat(), "Count a b\n");
}

#[test]
fn a_conversation_gives_a_recipe_without_a_prompt_its_task() {
    let home = home_with("instructions: Be brief.\nretry: {max_retries: 0, checks: [{command: 'echo x >> checked'}]}");
    let model = Model::new(|_, _| text("ok"));
    home.brant(&["recipe", "open", "r"]).model(&model).stdin("one\ntwo\n").ok();
    assert!(model.last().system().ends_with("Be brief."));
    assert_eq!((model.requests().len(), home.read("work/checked").as_str()), (2, "x\n"));
}

#[test]
fn a_draft_is_a_valid_recipe_and_overwrites_nothing() {
    let prompt = "Mind: {{ x }}, {% y %} and ${#z}, sk-test-key";
    let draft = json!({"title": "T", "description": "D", "instructions": "One\nTwo", "prompt": prompt});
    let (home, model) = (home_with(""), Model::script([text("ok"), text(&format!("```json\n{draft}\n```"))]));
    home.brant(&["session"]).model(&model).stdin("tidy up\n/recipe\n/recipe\n").fails(1, "exists; name another");
    assert_contains(&model.last().texts("user").concat(), "User: tidy up");
    let recipe = super::render(&home, "recipe", &[]);
    assert!(recipe["prompt"].as_str().unwrap().starts_with("Mind: {{ x }}, {% y %} and ${#z}, "));
    assert!(!home.read("work/recipe.yaml").contains("sk-test-key"));
}
