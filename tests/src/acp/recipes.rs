//! The methods for recipes and schedules.

use super::*;

const RECIPE: &str = "title: Greeting\ndescription: D\nprompt: 'greet {{ who }} {{ note }} {{ api_token | length }}'
parameters: [{key: who, default: all}, {key: note, default: ''}, {key: api_token, default: ''}]";

fn add(peer: &mut Peer, home: &Home, values: &Value) {
    home.write("work/r.yaml", RECIPE);
    let wanted = json!({"id": "job", "cron": "0 9 29 2 *", "cwd": home.path("work"), "recipe": "r", "values": values});
    peer.call("_agent/schedules/add", wanted);
}

fn listed(peer: &mut Peer) -> Value {
    peer.call("_agent/schedules", json!({}))["schedules"][0].take()
}

#[test]
fn recipes_with_mistakes_are_listed_apart_and_other_files_not_at_all() {
    let home = Home::new();
    home.write("work/good.yaml", RECIPE);
    home.write("work/slip.yaml", "titel: T\rdescription: D\rpromt: Go\r");
    home.write("work/torn.json", "{\n  \"title\": \"T\",\n  \"prompt\": \"Go\n}");
    home.write("work/unknown.yaml", "title: T\ndescription: D\nprompt: Greet {{ who }}\n");
    home.write("work/.brant/recipes/huge.yaml", "# filler\n".repeat(200_000));
    home.write("work/package.json", r#"{"description": "A title", "dependencies": {"prompts": "2"}}"#);
    home.write("work/action.yml", "description: D\ninputs:\n  title: {}\n  prompt: {}\n");
    let mut peer = home.brant(&["acp"]).peer(json!({}));
    let list = peer.call("_agent/recipes", json!({"cwd": home.path("work")}));
    let names = |kind: &str| Vec::from_iter(list[kind].as_array().unwrap().iter().map(|it| it["name"].clone()));
    assert_eq!(names("recipes"), ["good"]);
    assert_eq!(names("broken"), ["slip", "torn", "unknown", "huge"]);
    let problem = &list["broken"][2]["problems"][0];
    assert!(problem["file"].as_str().unwrap().ends_with("unknown.yaml"));
    assert_eq!(problem["line"], 3);
    assert_contains(problem["message"].as_str().unwrap(), "`who`");
    assert_contains(list["broken"][3]["problems"][0]["message"].as_str().unwrap(), "larger than 1 MB");
    assert_eq!(home.brant(&["recipe", "list"]).ok().stderr.matches("is left out").count(), 4);
}

#[test]
fn a_schedules_secrets_are_not_listed_and_outlast_an_edit() {
    let (home, model) = (Home::new(), Model::script([text("Hi")]));
    let mut peer = editor(&home, &model, "auto");
    let who = "Ann's \"team\"  & Bo\nR=1 -p 2";
    add(&mut peer, &home, &json!({"who": who, "note": "https://me:opensesame1@db.test", "api_token": "hunter2"}));
    let recipe = listed(&mut peer)["recipe"].take();
    assert_eq!([&recipe["values"], &recipe["hidden"]], [&json!({"who": who}), &json!(["api_token", "note"])]);

    peer.call("_agent/schedules/edit", json!({"id": "job", "values": {"who": "", "note": "plain"}}));
    home.brant(&["schedule", "run-now", "--id", "job"]).model(&model).ok();
    assert_contains(&model.last().texts("user")[0], "greet  plain 7");
    let heard = json!(peer.heard).to_string();
    assert!(!heard.contains("hunter2") && !heard.contains("opensesame1"));
}

#[test]
fn an_edit_that_is_empty_or_refused_changes_nothing_and_none_loosens_a_schedule() {
    let (home, model) = (Home::new(), Model::script([]));
    add(&mut editor(&home, &model, "approve"), &home, &json!({"who": "you"}));
    let mut peer = editor(&home, &model, "auto");
    home.write("work/r.yaml", "title: T\ndescription: D\ninstructions: No task\n");
    let before = listed(&mut peer);
    assert_eq!([&before["recipe"]["title"], &before["recipe"]["file"]], ["Greeting", "changed"]);
    peer.call("_agent/schedules/edit", json!({"id": "job"}));
    for (edit, why) in [
        (json!({"id": "job", "cron": "0 9 30 2 *"}), "never comes"),
        (json!({"id": "job", "timeZone": "Mars/Base"}), "there is no time zone"),
        (json!({"id": "job", "cwd": home.path("nowhere")}), "does not exist"),
        (json!({"id": "job", "cron": "@daily", "renewCopy": true}), "has no `prompt`"),
        (json!({"id": "other", "cron": "@daily"}), "no schedule has the id"),
    ] {
        assert_contains(&peer.refusal("_agent/schedules/edit", edit), why);
    }
    assert_eq!(listed(&mut peer), before);

    home.write("work/r.yaml", "title: Other\ndescription: D\nprompt: Go\n");
    let edit =
        json!({"id": "job", "cron": "0 9 * * *", "timeZone": "Asia/Tokyo", "cwd": home.path("tmp"), "renewCopy": true});
    peer.call("_agent/schedules/edit", edit);
    let after = listed(&mut peer);
    assert!(after["next_run"].as_str().unwrap().ends_with("T00:00:00Z"), "{after}");
    assert_eq!(
        after["recipe"],
        json!({"title": "Other", "parameters": [], "values": {}, "hidden": [], "file": "same"})
    );
    assert_eq!(after["safety"]["mode"], "approve");
    std::fs::remove_file(home.path("work/r.yaml")).unwrap();
    assert_eq!(listed(&mut peer)["recipe"]["file"], "gone");
}

#[test]
fn a_run_asked_for_twice_starts_once_and_names_its_session_while_it_runs() {
    let (home, model) = (Home::new(), Model::script([stalling("Well")]));
    let mut peer = editor(&home, &model, "auto");
    add(&mut peer, &home, &json!({}));
    for _ in 0..2 {
        peer.call("_agent/schedules/change", json!({"id": "job", "action": "run"}));
        assert_eq!(listed(&mut peer)["running"]["outcome"], "running");
    }
    wait_until("it has a session", || listed(&mut peer)["running"]["session_id"].is_string());
    assert_eq!(peer.call("_agent/schedules/runs", json!({"id": "job"}))["runs"].as_array().unwrap().len(), 1);

    home.brant(&["schedule", "run-now", "--id", "job"]).fails(1, "skipped");
    let schedule = listed(&mut peer);
    assert_eq!([&schedule["last_run"]["outcome"], &schedule["running"]["outcome"]], ["skipped", "running"]);
    peer.call("_agent/schedules/change", json!({"id": "job", "action": "stop"}));
    wait_until("it has stopped", || listed(&mut peer)["running"].is_null());
}
