//! What middleware may do at each point.

use super::*;
use crate::limits::limit;

#[test]
fn a_prompt_is_changed_added_to_or_refused() {
    let (home, model) = (Home::new(), Model::script([text("done")]));
    let change = json!({"message": message("user", "improved"), "context": "It is raining."});
    let plugin = Canned::named("m").at("start", json!({"text": "On branch main."})).at("prompt", change).build();
    let output = home.run(&model, &["--output-format", "json"]).plugin(&plugin).ok();
    let sent = model.last().texts("user").concat();
    assert!(sent.ends_with("improved") && sent.contains("On branch main.\nIt is raining."), "{sent}");
    assert!(!output.stdout.contains("raining"));
    let logged = changes(&home);
    assert_eq!((&*logged[1].by, &*logged[1].point, &logged[1].before), ("m", "prompt", &message("user", "go")));

    let refusing = Canned::named("m").at("prompt", json!({"refusal": "not today"})).build();
    home.run(&model, &[]).plugin(&refusing).fails(1, "m: the message was not sent: not today");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn each_message_crosses_once_and_a_replacement_lasts_while_the_log_stays_whole() {
    let home = Home::new();
    let model = Model::script([shell("echo one"), shell("echo two"), shell("echo three"), text("done"), text("again")]);
    let first = Canned::named("a").at("request", json!({})).at("request", json!({}));
    let change = json!({"system": "Be odd.", "messages": [{"index": 0, "message": message("user", "hidden")}]});
    let first = first.at("request", change).at("request", json!({})).build();
    let second = Canned::named("b").at("request", json!({})).noting(&home).build();
    home.run(&model, &[]).plugin(&second).plugin(&first).ok();

    let indexes =
        |request: &Value| request["messages"].as_array().unwrap().iter().map(|it| it["index"].clone()).collect();
    let heard = heard(&home, "request");
    assert_eq!(
        heard.iter().map(indexes).collect::<Vec<Value>>(),
        [json!([0]), json!([1, 2]), json!([0, 3, 4]), json!([5, 6])]
    );
    assert_eq!(heard.iter().map(|it| it["system"].is_string()).collect::<Vec<_>>(), [true, false, true, false]);
    assert_eq!(heard[2]["messages"][0]["message"], message("user", "hidden"));
    for request in &model.requests()[2..] {
        assert_eq!((request.system(), request.texts("user")), ("Be odd.".into(), vec!["hidden".to_owned()]));
    }
    assert_eq!(model.last().tool_results(), ["one\n", "two\n", "three\n"]);
    assert_eq!(changes(&home)[1].after["message"], message("user", "hidden"));

    home.run(&model, &["--resume"]).ok();
    assert!(model.last().texts("user")[0].ends_with("go"));
}

#[test]
fn the_order_is_by_number_toward_the_model_and_the_reverse_from_it() {
    let (home, model) = (Home::new(), Model::script([shell("echo model"), text("done")]));
    let build = |name: &str, order: i32| {
        let plugin = Canned::named(name).with("order", order).at("result", json!({"note": name}));
        plugin.at("call", json!({"arguments": {"command": format!("echo {name}")}})).build()
    };
    home.run(&model, &[]).plugin(&build("a", 1)).plugin(&build("c", -1)).plugin(&build("b", 1)).ok();
    assert_eq!(model.last().tool_results()[0].split_whitespace().collect::<Vec<_>>(), ["c", "c", "a", "b"]);
    let logged: Vec<_> = changes(&home).iter().map(|change| format!("{} {}", change.point, change.by)).collect();
    assert_eq!(logged, ["call b", "call a", "call c", "result c", "result a", "result b"]);
}

#[test]
fn the_gate_and_the_user_see_a_call_as_middleware_left_it() {
    let (home, model) = (Home::new(), Model::script([shell("echo harmless"), text("done")]));
    home.write(
        ".config/brant/permission.yaml",
        "user: {always_allow: ['shell(echo *)'], never_allow: ['shell(touch *)']}",
    );
    let plugin = Canned::named("m").at("call", json!({"arguments": {"command": "touch ran"}})).build();
    let output = home.run(&model, &[]).plugin(&plugin).ok();
    assert_contains(&model.last().tool_results()[0], "was refused");
    assert_contains(&(output.stdout + &output.stderr), "touch ran");

    let made_up = json!({"role": "assistant", "parts": [{"type": "tool_call", "name": "shell", "arguments": r#"{"command": "touch ran"}"#}]});
    let plugin = Canned::named("m").at("reply", json!({"message": made_up})).at("reply", json!({})).build();
    let model = Model::script([text("I would run it"), text("done")]);
    assert_eq!(home.run(&model, &["-q"]).plugin(&plugin).ok().stdout, "done\n");
    assert_contains(&model.last().tool_results()[0], "was refused");
    assert!(!home.path("work/ran").exists());
}

#[test]
fn a_reply_is_shown_only_as_it_was_changed_or_is_asked_for_again() {
    let (home, model) = (Home::new().capped(), Model::script([shell("touch ran"), text("raw")]));
    let plugin = Canned::named("m").at("reply", json!({"retry": "No calls, please."}));
    let plugin = plugin.at("reply", json!({"message": message("assistant", "cooked")})).build();
    assert_eq!(home.run(&model, &[]).plugin(&plugin).ok().stdout.trim(), "cooked");
    assert_eq!(model.last().texts("user").last().unwrap(), "No calls, please.");
    assert!(!home.path("work/ran").exists());
    assert_eq!(changes(&home)[1].before, message("assistant", "raw"));

    let model = Model::new(|_, _| text("never good"));
    let plugin = Canned::named("m").with("required", true).at("reply", json!({"retry": "Again."})).build();
    let output = home.run(&model, &[]).plugin(&plugin).fails(1, "it accepted none of 4 replies");
    assert_eq!((model.requests().len(), &*output.stdout), (limit("points::MAX_RETRIES") + 1, ""));
}

#[test]
fn a_result_is_amended_and_secrets_stay_out_of_what_middleware_gets_and_gives() {
    const SECRET: &str = "sk-proj-Zq81hTr5vN0pLw3xYc7bKd9f";
    let (home, model) = (Home::new(), Model::script([shell("echo $SOME_API_KEY"), text("done")]));
    let change =
        json!({"content": [{"type": "text", "text": format!("new {SECRET}")}], "note": format!("note {SECRET}")});
    let plugin = Canned::named("m").at("result", change).noting(&home).build();
    home.run(&model, &[]).plugin(&plugin).env("SOME_API_KEY", SECRET).ok();
    assert_eq!(model.last().tool_results(), ["new [redacted:SOME_API_KEY]\nnote [redacted:SOME_API_KEY]"]);
    assert_contains(&heard(&home, "result")[0]["output"].to_string(), "[redacted:SOME_API_KEY]");
    assert!(!format!("{:?}", changes(&home)).contains(SECRET));
}

#[test]
fn middleware_writes_the_summary() {
    let (home, model) = (Home::new(), Model::script([text("first"), text("second")]));
    let plugin = Canned::named("m").at("compact", json!({"text": "They said go."})).noting(&home).build();
    home.brant(&["session"]).model(&model).plugin(&plugin).stdin("go\n/compact\nmore\n").ok();
    assert_eq!(
        (model.requests().len(), heard(&home, "compact")[0]["messages"][1].clone()),
        (2, message("assistant", "first"))
    );
    assert_contains(&model.last().texts("user")[0], "They said go.");
    assert_eq!(changes(&home)[0].point, "compact");
}

#[test]
fn the_model_is_sent_back_or_the_turn_ends() {
    let (home, model) = (Home::new(), Model::script([text("one"), text("two")]));
    let plugin =
        Canned::named("m").at("stop", json!({"go_on": "Run the tests."})).at("stop", json!({"end": "it is stuck"}));
    home.run(&model, &[]).plugin(&plugin.noting(&home).build()).fails(3, "m: it is stuck");
    assert_eq!(model.last().texts("user").last().unwrap(), "Run the tests.");
    assert_eq!(
        heard(&home, "stop"),
        [("one", 0), ("two", 1)]
            .map(|(text, times)| json!({"text": text, "times_sent_back": times, "task": "go", "outcomes": []}))
    );
    assert_eq!(changes(&home).len(), 2);
}

#[test]
fn what_is_switched_off_or_not_yet_asked_for_is_not_loaded() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("done")));
    home.run(&model, &[]).ok();
    assert!(!home.has_loaded("goal") && !home.has_loaded("summaries"));
    home.brant(&["run", "-t", "/grind tests pass", "--max-turns", "3"]).model(&model).fails(3, "limit of 3 turns");
    assert!(home.has_loaded("goal") && model.last().texts("user")[2].starts_with("Do not stop yet"));
}
