//! The methods beyond ACP.

use super::*;

#[test]
fn a_provider_is_set_up_and_its_key_never_comes_back() {
    let (home, model) = (Home::new(), Model::script([model::error(400, "no such model"), text("OK"), text("Hi")]));
    let mut peer = home.brant(&["acp"]).peer(json!({}));
    let values = json!({"OPENAI_HOST": model.url(), "OPENAI_API_KEY": "sk-given-in-a-form"});
    let wanted = json!({"provider": "openai", "model": "test-model", "values": values});
    assert_eq!(peer.call("_agent/providers/models", wanted.clone()), json!({"models": ["test-model"]}));
    assert_contains(&peer.refusal("_agent/providers/set", wanted.clone()), "no such model");
    assert_eq!(peer.call("_agent/info", json!({})).get("provider"), None);
    peer.call("_agent/providers/set", wanted);
    let id = peer.open(&home.path("work"));
    peer.prompt(&id, "go");
    assert_eq!(model.last().headers["authorization"], "Bearer sk-given-in-a-form");
    assert_contains(&peer.call("_agent/providers", json!({})).to_string(), r#""isSet":true"#);
    assert!(!json!(peer.heard).to_string().contains("sk-given"));
}

#[test]
fn a_session_is_rewound_found_renamed_and_given_other_extensions() {
    let (home, model) = (Home::new(), Model::script([shell("echo new > a"), text("Wrote the zebras"), text("Hi")]));
    home.write("work/a", "old\n");
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    peer.prompt(&id, "go");
    let plan = peer.call("_agent/rewind/plan", json!({"sessionId": id, "turn": 1}));
    let file = json!({"path": "a", "change": "restore", "now": "new\n", "then": "old\n", "presumed": false});
    assert_eq!(plan["files"], json!([file]));
    peer.call("_agent/rewind", json!({"sessionId": id, "turn": 1, "restore": "both"}));
    assert_eq!(home.read("work/a"), "old\n");
    assert_contains(&peer.chunks("agent_message_chunk"), "Rewound the files and the chat");

    peer.call("_agent/session/rename", json!({"sessionId": id, "title": "Stripes"}));
    let found = peer.call("_agent/sessions/search", json!({"words": "zebra"}))["sessions"][0].take();
    assert_eq!([&found["title"], &found["_meta"]["agent"]["excerpt"]], ["Stripes", "Wrote the zebras"]);

    peer.call("_agent/extensions/set", json!({"sessionId": id, "id": "developer", "on": false}));
    peer.call("_agent/extensions/set", json!({"id": "memory", "on": true}));
    let _pipelined = peer.begin("_agent/session/leave", json!({"sessionId": id}));
    peer.load(&id);
    let all = peer.call("_agent/extensions", json!({"sessionId": id}))["extensions"].take();
    for name in ["developer", "memory"] {
        let it = all.as_array().unwrap().iter().find(|it| it["id"] == name).unwrap();
        assert_eq!([&it["default"], &it["running"]], [true, false], "{name}");
    }
    peer.prompt(&id, "go");
    assert!(!model.last().tool_names().contains(&"shell".into()));
}

#[test]
fn a_sessions_choices_hold_when_the_client_comes_back() {
    let (home, model) = (Home::new(), Model::script([text("Hi"), stalling("Well")]));
    home.write(".config/brant/config.yaml", "mode: approve\n");
    let own = json!({"engine": "openai", "base_url": model.url(), "requires_auth": false});
    home.write(".config/brant/custom_providers/own.json", own.to_string());
    let mut peer = home.brant(&["acp"]).model(&model).peer(json!({}));
    let id = peer.open(&home.path("work"));
    peer.call("session/set_mode", json!({"sessionId": id, "modeId": "auto"}));
    let both = json!({"sessionId": id, "configId": "provider", "value": "own", "_meta": {"agent": {"model": "other"}}});
    peer.call("session/set_config_option", both);
    peer.prompt(&id, "go");
    assert_eq!(model.last().json()["model"], "other");
    peer.call("_agent/session/leave", json!({"sessionId": id}));
    assert_eq!(peer.load(&id)["modes"]["currentModeId"], "auto");

    let running =
        |peer: &mut Peer| peer.call("session/list", json!({}))["sessions"][0]["_meta"]["agent"]["running"].take();
    assert_eq!(running(&mut peer), Value::Null);
    peer.begin_prompt(&id, "go");
    assert_eq!(running(&mut peer), true);
}

#[test]
fn a_recipe_from_a_link_and_a_projects_config_need_the_users_word() {
    let (home, model) = (Home::new(), Model::script([text("Hi"), text("Hi"), text("Hi")]));
    let parameter = "{key: who, input_type: string, requirement: required, description: Whom}";
    home.write(
        "work/r.yaml",
        format!(
            "title: T\ndescription: D\ninstructions: Be brief\nsettings: {{temperature: 0.25}}\nprompt: Greet {{{{ who }}}}\nparameters: [{parameter}]"
        ),
    );
    let (link, cwd) = (home.brant(&["recipe", "deeplink", "r"]).ok().stdout.trim().to_owned(), home.path("work"));
    let mut peer = editor(&home, &model, "auto");
    assert_eq!(peer.call("_agent/recipes", json!({"cwd": cwd}))["recipes"][0]["title"], "T");
    assert_eq!(peer.call("_agent/recipes/get", json!({"cwd": cwd, "recipe": link}))["needsConsent"], true);
    let new = |consent| json!({"cwd": cwd, "_meta": {"agent": {"recipe": link, "values": {"who": "you"}, "consent": consent}}});
    assert_contains(&peer.refusal("session/new", new(false)), "agree first");
    let opened = peer.call("session/new", new(true));
    assert_eq!(opened["_meta"]["agent"]["prompt"], "Greet you");
    let id = opened["sessionId"].as_str().unwrap();
    peer.prompt(id, "Greet you");
    assert_contains(&model.last().system(), "Be brief");
    peer.call("_agent/session/leave", json!({"sessionId": id}));
    peer.load(id);
    peer.prompt(id, "Again");
    assert_contains(&model.last().system(), "Be brief");
    assert_eq!(model.last().json()["temperature"], 0.25);
    peer.call("session/close", json!({"sessionId": id}));
    home.run(&model, &["--resume"]).ok();
    assert_contains(&model.last().system(), "Be brief");

    peer.call(
        "_agent/schedules/add",
        json!({"id": "s", "cron": "@daily", "cwd": cwd, "recipe": "r", "values": {"who": 1}}),
    );
    peer.call("_agent/schedules/change", json!({"id": "s", "action": "pause"}));
    assert_eq!(peer.call("_agent/schedules", json!({}))["schedules"][0]["paused"], true);

    let file = home.write("work/.brant/config.yaml", "mode: chat\n");
    let grant = |text| json!({"cwd": cwd, "path": file, "text": text});
    assert_eq!(peer.call("_agent/trust", json!({"cwd": cwd}))["files"][0]["text"], "mode: chat\n");
    assert_contains(&peer.refusal("_agent/trust/grant", grant("mode: auto\n")), "has changed");
    peer.call("_agent/trust/grant", grant("mode: chat\n"));
    assert_eq!(peer.call("_agent/trust", json!({"cwd": cwd}))["files"], json!([]));
}
