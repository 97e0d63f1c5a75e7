//! Setting a provider up, the mode for new chats, and rules.

use super::*;

const CONFIG: &str = ".config/brant/config.yaml";
const SECRETS: &str = ".config/brant/secrets.yaml";
const RULES: &str = ".config/brant/permission.yaml";
const OLD_KEY: &str = "sk-old-4Fq8Zt2LmX";
const NEW_KEY: &str = "sk-new-9Bv3Kd7RpW";

fn agreeable() -> Model {
    Model::new(|_, _| text("Hi"))
}

fn sent_key(model: &Model) -> String {
    model.last().headers["authorization"].replace("Bearer ", "")
}

/// The provider `mine` is set up with the address of `stored`. Without that setting it goes to `usual`.
fn home_with(stored: &Model, usual: &Model) -> Home {
    let home = Home::new();
    let file = json!({"engine": "openai", "base_url": "${MINE_HOST}/v1", "api_key_env": "MINE_KEY",
        "headers_env": "MINE_HEADERS", "env_vars": [{"name": "MINE_HOST", "default": usual.url()}]});
    home.write(".config/brant/custom_providers/mine.json", file.to_string());
    home.write(CONFIG, format!("provider: mine\nmodel: test-model\nMINE_HOST: {}\n", stored.url()));
    home.write(SECRETS, format!("MINE_KEY: {OLD_KEY}\n"));
    home
}

fn mine(values: Value) -> Value {
    json!({"provider": "mine", "model": "test-model", "values": values})
}

fn with(mut params: Value, name: &str, value: impl Into<Value>) -> Value {
    params[name] = value.into();
    params
}

fn stored(home: &Home) -> [String; 2] {
    [CONFIG, SECRETS].map(|file| home.read(file))
}

fn client(home: &Home) -> Peer {
    home.brant(&["acp"]).peer(json!({}))
}

#[test]
fn a_tried_key_is_masked_is_not_stored_and_reaches_no_session() {
    let model = Model::new(|_, request| match request.headers["authorization"].contains(OLD_KEY) {
        true => text("Hi"),
        false => model::error(401, &format!("{NEW_KEY} is wrong")),
    });
    let home = home_with(&model, &model);
    let before = stored(&home);
    let mut peer = home.brant(&["acp"]).env("BRANT_LOG_FILE", home.path("log")).peer(json!({}));
    let wrong = mine(json!({"MINE_KEY": NEW_KEY}));
    peer.call("_agent/providers/models", wrong.clone());
    for method in ["_agent/providers/test", "_agent/providers/set"] {
        assert_contains(&peer.refusal(method, wrong.clone()), "] is wrong");
        assert_eq!(sent_key(&model), NEW_KEY);
    }
    let faulty = mine(json!({"MINE_HEADERS": "no header"}));
    assert_contains(&peer.refusal("_agent/providers/set", faulty), "MINE_HEADERS must look like");
    assert_eq!(stored(&home), before);

    let id = peer.open(&home.path("work"));
    peer.prompt(&id, "go");
    assert_eq!(sent_key(&model), OLD_KEY);
    assert!(!format!("{} {}", json!(peer.heard), home.read("log")).contains(NEW_KEY));
}

#[test]
#[cfg(target_os = "linux")]
fn a_tried_key_reaches_an_isolated_provider() {
    let home = Home::new();
    let model = agreeable();
    home.brant(&["plugin", "isolate", "openai"]).ok();
    let values = json!({"OPENAI_HOST": model.url(), "OPENAI_API_KEY": NEW_KEY});
    client(&home).call("_agent/providers/test", json!({"provider": "openai", "model": "m", "values": values}));
    assert_eq!(sent_key(&model), NEW_KEY);
    assert!(!home.path(SECRETS).exists() && !home.path(CONFIG).exists());
}

#[test]
fn the_key_is_put_back_if_the_config_cannot_take_the_change() {
    let model = agreeable();
    let home = home_with(&model, &model);
    home.write(CONFIG, "provider: mine\nmodel: &usual test-model\nsubagent_model: *usual\n");
    let before = stored(&home);
    let change = with(mine(json!({"MINE_KEY": NEW_KEY, "MINE_HEADERS": "x-a=1"})), "model", "other");
    assert_contains(&client(&home).refusal("_agent/providers/set", change), "make it by hand");
    assert_eq!(stored(&home), before);
}

#[test]
fn nothing_is_stored_for_a_client_that_goes_during_the_test() {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let model = Model::new(move |_, _| {
        let _ = released.lock().unwrap().recv();
        text("OK")
    });
    let home = home_with(&model, &model);
    let before = stored(&home);
    let served = home.brant(&["serve"]).served();
    let mut watcher = served.peer();
    watcher.call(
        "initialize",
        json!({"protocolVersion": 1, "clientCapabilities": {"_meta": {"agent": {"changes": true}}}}),
    );
    let mut leaver = served.peer();
    leaver.begin("_agent/providers/set", mine(json!({"MINE_KEY": NEW_KEY})));
    wait_until("the model is tried", || !model.requests().is_empty());
    drop(leaver);
    // This follows the method's end, however it went.
    watcher.until(|message| message["params"]["topic"] == "settings");
    drop(release);
    assert_eq!(stored(&home), before);
}

#[test]
fn an_emptied_address_goes_and_the_new_key_never_reaches_the_old_server() {
    let (old, usual) = (agreeable(), agreeable());
    let home = home_with(&old, &usual);
    let mut peer = client(&home);
    let open_before = peer.open(&home.path("work"));
    peer.call("_agent/providers/set", mine(json!({"MINE_HOST": "", "MINE_KEY": NEW_KEY})));
    assert_eq!(home.read(CONFIG), "provider: mine\nmodel: test-model\n");
    let id = peer.open(&home.path("work"));
    peer.prompt(&id, "go");
    assert_eq!(sent_key(&usual), NEW_KEY);

    let turn = peer.begin_prompt(&open_before, "go");
    assert_contains(&peer.reply_to(turn).to_string(), "MINE_HOST has changed since this session was opened");
    assert!(old.requests().is_empty());
}

#[test]
fn a_key_that_another_process_stores_for_a_new_address_never_reaches_the_old_server() {
    let (old, usual) = (agreeable(), agreeable());
    let home = home_with(&old, &usual);
    let mut peer = client(&home);
    let open_before = peer.open(&home.path("work"));
    client(&home).call("_agent/providers/set", mine(json!({"MINE_HOST": "", "MINE_KEY": NEW_KEY})));
    let turn = peer.begin_prompt(&open_before, "go");
    assert_contains(&peer.reply_to(turn).to_string(), "MINE_HOST has changed since this session was opened");
    assert!(old.requests().iter().all(|request| !request.headers["authorization"].contains(NEW_KEY)));
}

#[test]
fn a_key_for_a_variables_address_is_not_stored_beside_another_address() {
    let (stored, exported) = (agreeable(), agreeable());
    let home = home_with(&stored, &stored);
    let mut peer = home.brant(&["acp"]).env("MINE_HOST", exported.url()).peer(json!({}));
    let change = mine(json!({"MINE_HOST": exported.url(), "MINE_KEY": NEW_KEY}));
    assert_contains(&peer.refusal("_agent/providers/set", change), "your config names another address");
}

#[test]
fn a_session_that_has_used_its_key_goes_on_when_only_the_address_changes() {
    let (old, usual) = (agreeable(), agreeable());
    let home = home_with(&old, &usual);
    let mut peer = client(&home);
    let id = peer.open(&home.path("work"));
    peer.prompt(&id, "go");
    home.brant(&["config", "set", "MINE_HOST", &usual.url()]).ok();
    peer.prompt(&id, "and on");
    assert_eq!((sent_key(&old).as_str(), old.last().texts("user").len()), (OLD_KEY, 2));
}

#[test]
fn a_new_key_is_not_tried_while_another_spelling_of_the_address_names_the_old_server() {
    let (home, old, new) = (Home::new(), agreeable(), agreeable());
    home.write(CONFIG, format!("OPENAI_BASE_URL: {}\n", old.url()));
    let mut peer = client(&home);
    let values = json!({"OPENAI_HOST": new.url(), "OPENAI_API_KEY": NEW_KEY});
    let mut change = json!({"provider": "openai", "model": "m", "values": values});
    assert_contains(&peer.refusal("_agent/providers/set", change.clone()), "might get the new key");
    change["values"]["OPENAI_BASE_URL"] = "".into();
    peer.call("_agent/providers/set", change);
    assert_eq!((sent_key(&new).as_str(), old.requests().len()), (NEW_KEY, 0));
}

#[test]
fn a_stored_key_goes_to_a_new_address_only_on_the_users_word() {
    let (old, new) = (agreeable(), agreeable());
    let home = home_with(&old, &new);
    let mut peer = client(&home);
    for values in [json!({"MINE_HOST": new.url()}), json!({"MINE_HOST": null})] {
        assert_eq!(peer.call("_agent/providers/review", mine(values.clone()))["movedSecrets"], json!(["MINE_KEY"]));
        for method in ["models", "test", "set"] {
            let refusal = peer.refusal(&format!("_agent/providers/{method}"), mine(values.clone()));
            assert_contains(&refusal, "MINE_KEY would go to another address");
        }
    }
    let address_alone = json!({"provider": "mine", "keys": ["MINE_HOST"]});
    assert_contains(&peer.refusal("_agent/providers/forget", address_alone), "MINE_KEY would go to another address");
    assert!(new.requests().is_empty());
    peer.call("_agent/providers/set", with(mine(json!({"MINE_HOST": new.url()})), "moveSecrets", true));
    assert_eq!(sent_key(&new), OLD_KEY);

    peer.call("_agent/providers/forget", json!({"provider": "mine", "keys": ["MINE_HOST", "MINE_KEY"]}));
    assert_eq!(stored(&home), ["provider: mine\nmodel: test-model\n", "{}\n"]);
}

#[test]
fn what_a_variable_or_the_project_overrides_is_named_with_its_source() {
    let (old, new) = (agreeable(), agreeable());
    let home = home_with(&old, &old);
    let file = home.write("work/.brant/config.yaml", "model: of-project\n");
    let mut peer = home.brant(&["acp"]).env("MINE_KEY", OLD_KEY).peer(json!({}));
    peer.call("_agent/trust/grant", json!({"cwd": home.path("work"), "path": file, "text": "model: of-project\n"}));
    let reply = peer.call("_agent/providers/set", mine(json!({"MINE_KEY": NEW_KEY})));
    let expected = json!([{"name": "MINE_KEY", "by": "environment variable MINE_KEY"}, {"name": "model", "by": file}]);
    assert_eq!(reply["overridden"], expected);
    assert_eq!(sent_key(&old), NEW_KEY);
    let elsewhere = with(mine(json!({})), "cwd", home.path("tmp").to_str());
    assert_eq!(peer.call("_agent/providers/review", elsewhere)["overridden"], json!([]));

    home.write(CONFIG, "provider: mine\n");
    let mut peer = home.brant(&["acp"]).env("MINE_HOST", old.url()).peer(json!({}));
    for (address, complaint) in [(new.url(), "would go to the old address"), (String::new(), "remove it there")] {
        let refusal = peer.refusal("_agent/providers/set", mine(json!({"MINE_HOST": address, "MINE_KEY": "sk-third"})));
        assert_contains(&refusal, "environment variable MINE_HOST");
        assert_contains(&refusal, complaint);
    }
}

#[test]
fn a_policy_binds_what_is_listed_and_what_is_forced() {
    let home = Home::new();
    let model = Model::listing(json!([{"id": "good"}, {"id": "bad"}]), |_, _| text("Hi"));
    let policy = home.write("policy.yaml", "models: [good]\nlocked: [OPENAI_CUSTOM_HEADERS]\n");
    let mut peer =
        home.brant(&["acp"]).env("BRANT_POLICY_FILE", policy).env("OPENAI_HOST", model.url()).peer(json!({}));
    let forced = json!({"provider": "openai", "model": "bad", "force": true, "values": {"OPENAI_API_KEY": NEW_KEY}});
    assert_eq!(peer.call("_agent/providers/models", forced.clone()), json!({"models": ["good"]}));
    assert_contains(&peer.refusal("_agent/providers/set", forced.clone()), "`bad` is not allowed by policy");
    assert_contains(&peer.refusal("_agent/providers/set", with(forced.clone(), "model", " ")), "has no name");
    let locked = with(with(forced, "model", "good"), "values", json!({"OPENAI_CUSTOM_HEADERS": "a=b"}));
    assert_contains(&peer.refusal("_agent/providers/set", locked), "is not allowed by policy");
    assert!(!home.path(SECRETS).exists() && !home.path(CONFIG).exists());
}

#[test]
fn a_session_takes_no_provider_without_its_key_and_no_blank_model() {
    let model = agreeable();
    let home = home_with(&model, &model);
    let keyless = json!({"engine": "openai", "base_url": model.url(), "api_key_env": "OTHER_KEY"});
    home.write(".config/brant/custom_providers/other.json", keyless.to_string());
    let mut peer = client(&home);
    let id = peer.open(&home.path("work"));
    for (option, value, complaint) in [
        ("provider", "other", "OTHER_KEY is not set"),
        ("provider", "openai", "OPENAI_API_KEY is not set"),
        ("model", "", "no model is set"),
        ("model", " ", "no model is set"),
    ] {
        let choice = json!({"sessionId": id, "configId": option, "value": value, "_meta": {"agent": {"model": "m"}}});
        assert_contains(&peer.refusal("session/set_config_option", choice), complaint);
    }
    peer.prompt(&id, "go");
    assert_eq!(model.last().json()["model"], "test-model");
}

#[test]
fn the_mode_for_new_chats_is_one_that_policy_allows() {
    let (home, model) = (Home::new(), agreeable());
    let policy = home.write("policy.yaml", "modes: [approve, chat]\n");
    let mut peer = home.brant(&["acp"]).model(&model).env("BRANT_POLICY_FILE", policy).peer(json!({}));
    let standing = peer.call("_agent/mode", json!({}));
    assert_eq!(Vec::from_iter(standing["modes"].as_array().unwrap().iter().map(|it| &it["id"])), ["approve", "chat"]);
    assert_contains(&peer.refusal("_agent/mode/set", json!({"mode": "auto"})), "not allowed by policy");
    for (mode, expected) in [(json!("chat"), "chat"), (Value::Null, "approve")] {
        peer.call("_agent/mode/set", json!({"mode": mode}));
        assert_eq!(peer.call("session/new", json!({"cwd": home.path("work")}))["modes"]["currentModeId"], expected);
    }
}

#[test]
fn a_ban_holds_for_the_next_call_of_an_open_session() {
    let home = Home::new();
    let model = Model::new(|index, _| if index % 2 == 0 { shell("echo ran") } else { text("Done") });
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    let runs = |peer: &mut Peer| {
        peer.prompt(&id, "go");
        !model.last().tool_results().pop().unwrap().contains("shell(echo *)")
    };
    let ban = json!({"list": "never_allow", "rule": "shell(echo *)"});
    assert!(runs(&mut peer));
    home.write(RULES, "# Mine\nuser:\n  never_allow: ['shell(echo *)']\n");
    assert!(!runs(&mut peer));
    assert_eq!(peer.call("_agent/rules/remove", ban.clone()), json!({"wasThere": true}));
    assert!(runs(&mut peer));
    peer.call("_agent/rules/add", ban);
    assert!(!runs(&mut peer));
    assert_contains(&home.read(RULES), "# Mine");
}

#[test]
fn the_command_and_a_client_change_the_same_rules_and_refuse_a_faulty_one() {
    let home = Home::new();
    for (rule, complaint) in [
        ("shel(rm *)", "did you mean `shell`?"),
        ("rm -rf", "a command goes in brackets"),
        ("shell(rm", "must end with `)`"),
        (" ", "a rule is one line"),
    ] {
        home.brant(&["permissions", "add", "never_allow", rule]).fails(1, complaint);
        assert_contains(
            &client(&home).refusal("_agent/rules/add", json!({"list": "never_allow", "rule": rule})),
            complaint,
        );
    }
    home.brant(&["permissions", "add", "--project", "never_allow", "shell"]).fails(1, "can only allow");
    assert!(!home.path(RULES).exists());

    home.brant(&["permissions", "add", "ask_before", "write"]).ok();
    home.write("gone/file", "");
    home.brant(&["permissions", "add", "--project", "always_allow", "shell(make)"]).dir(home.path("gone")).ok();
    std::fs::remove_dir_all(home.path("gone")).unwrap();
    let mut peer = client(&home);
    let listed = peer.call("_agent/rules", json!({}))["rules"].take();
    assert_eq!([&listed[0]["rule"], &listed[1]["rule"]], ["write", "shell(make)"]);
    assert_eq!(peer.call("_agent/rules/remove", listed[1].clone()), json!({"wasThere": true}));
    home.brant(&["permissions", "remove", "ask_before", "write"]).ok();
    home.brant(&["permissions", "remove", "ask_before", "write"]).fails(1, "has no rule `write`");
    assert_eq!(peer.call("_agent/rules", json!({}))["rules"], json!([]));
}

#[test]
#[cfg(unix)]
fn configure_stores_no_key_when_the_user_goes_back() {
    let model = Model::new(|_, _| model::error(401, "Wrong key"));
    let home = home_with(&model, &model);
    let before = stored(&home);
    let pty = home.brant(&["configure"]).on_terminal(100);
    pty.sees("What would you like to change?").press("\r").sees("Which provider?").press("\r");
    pty.sees("Replace it?").press("y");
    pty.until("the key is asked for", |screen| {
        screen.rsplit_once('◆').is_some_and(|(_, open)| !open.contains("Replace"))
    });
    pty.press(&format!("{NEW_KEY}\r")).sees("MINE_HOST").press("\r").sees("other settings?").press("n");
    pty.sees("Which model?").press("\r").sees("What now?").press("j\r");
    pty.until("the menu is back", |screen| {
        screen.rsplit_once('◆').is_some_and(|(_, open)| open.contains("to change?"))
    });
    assert_eq!(sent_key(&model), NEW_KEY);
    assert_eq!(stored(&home), before);
}
