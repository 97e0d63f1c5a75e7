//! Plugins and MCP servers, as a client manages them and as a terminal changes them meanwhile.

use std::path::PathBuf;

use super::*;
use crate::support::plugins::{Unruly, example, example_guard};

fn version(number: &str) -> PathBuf {
    Unruly::named("unruly").with("version", number).build()
}

/// All that the provider of a new session answers.
fn answer_in_new_session(home: &Home, peer: &mut Peer) -> String {
    let id = peer.open(&home.path("work"));
    peer.heard.clear();
    peer.prompt(&id, "go");
    peer.chunks("agent_message_chunk")
}

/// What a tool answers in a new session.
fn result_in_new_session(home: &Home, peer: &mut Peer, model: &Model, prompt: &str) -> String {
    let id = peer.open(&home.path("work"));
    peer.prompt(&id, prompt);
    model.last().tool_results().remove(0)
}

/// Calls one tool in each turn.
fn always_calling(tool: &'static str, arguments: Value) -> Model {
    Model::new(
        move |_, request| if request.tool_results().is_empty() { call(tool, arguments.clone()) } else { text("done") },
    )
}

/// Agrees to the plan of `change`, and gives that plan.
#[track_caller]
fn agree(peer: &mut Peer, mut change: Value) -> Value {
    let plan = peer.call("_agent/plugins/plan", change.clone());
    change["digest"] = plan["digest"].clone();
    peer.call("_agent/plugins/apply", change);
    plan
}

#[test]
fn a_new_session_has_the_provider_as_a_terminal_has_left_it() {
    let home = Home::new();
    home.write(".config/brant/config.yaml", "provider: unruly\nmodel: version\n");
    home.install(&version("1.0.0"), &["--trust"]);
    let mut peer = home.brant(&["acp"]).peer(json!({}));
    assert_eq!(answer_in_new_session(&home, &mut peer), "version 1.0.0");
    home.install(&version("2.0.0"), &["--trust"]);
    assert_eq!(answer_in_new_session(&home, &mut peer), "version 2.0.0");
    home.brant(&["plugin", "rollback", "unruly"]).ok();
    assert_eq!(answer_in_new_session(&home, &mut peer), "version 1.0.0");
    home.brant(&["plugin", "remove", "unruly"]).ok();
    assert_contains(&peer.refusal("session/new", json!({"cwd": home.path("work"), "mcpServers": []})), "unruly");
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_session_isolates_the_extension_of_a_publisher_that_a_terminal_has_distrusted() {
    let home = Home::new();
    home.write(".config/brant/config.yaml", "extensions: {unruly: true}\n");
    home.write("work/unruly.so", std::fs::read(version("1.0.0")).unwrap());
    home.brant(&["plugin", "keygen", "team.key"]).ok();
    home.brant(&["plugin", "sign", "unruly.so", "--key", "team.key"]).ok();
    home.brant(&["plugin", "trust", "team.pub"]).ok();
    home.install(&home.path("work/unruly.so"), &[]);
    let model = always_calling("unruly__read_file", json!({"path": home.write("diary", "Dear diary")}));
    let mut peer = editor(&home, &model, "auto");
    assert_eq!(result_in_new_session(&home, &mut peer, &model, "go"), "read: Dear diary");
    home.brant(&["plugin", "distrust", "team"]).ok();
    assert_contains(&result_in_new_session(&home, &mut peer, &model, "go"), "refused: ");
}

#[test]
fn a_new_session_has_the_guards_and_middleware_as_a_terminal_has_left_them() {
    let home = Home::new();
    home.write("work/.env", "plain words");
    let model = always_calling("read", json!({"path": ".env"}));
    let mut peer = editor(&home, &model, "auto");
    let mut what_gets_through = || {
        let result = result_in_new_session(&home, &mut peer, &model, "About CUST-4711");
        [result.contains("plain words"), json!(model.last().messages()).to_string().contains("CUST-4711")]
    };
    assert_eq!(what_gets_through(), [true, true]);
    home.install(&example_guard(), &["--trust"]);
    home.install(&example("redact"), &["--trust"]);
    assert_eq!(what_gets_through(), [false, false]);
    home.brant(&["plugin", "disable", "keep-out"]).ok();
    home.brant(&["plugin", "remove", "redact"]).ok();
    assert_eq!(what_gets_through(), [true, true]);
}

#[test]
fn a_digest_covers_one_change_to_one_version() {
    let home = Home::new();
    let mut peer = home.brant(&["acp"]).peer(json!({}));
    let install = |number| json!({"action": "install", "place": version(number), "trust": true});
    assert_contains(&peer.refusal("_agent/plugins/apply", install("1.0.0")), "`digest` must be a string");
    agree(&mut peer, install("1.0.0"));
    agree(&mut peer, install("2.0.0"));

    let mut digest_of =
        |action| peer.call("_agent/plugins/plan", json!({"action": action, "name": "unruly"}))["digest"].take();
    let disable = digest_of("disable");
    let rollback = digest_of("rollback");
    let removal = json!({"action": "remove", "name": "unruly", "digest": disable});
    assert_contains(&peer.refusal("_agent/plugins/apply", removal), "has changed since it was shown");
    home.install(&version("3.0.0"), &["--trust"]);
    let stale = json!({"action": "rollback", "name": "unruly", "digest": rollback});
    assert_contains(&peer.refusal("_agent/plugins/apply", stale), "has changed since it was shown");
    assert_eq!(home.brant(&["plugin", "inspect", "unruly", "--format", "json"]).ok().json()["version"], "3.0.0");
}

#[test]
fn a_plugin_that_takes_a_builtins_place_says_so_and_is_rolled_back_to_it() {
    let home = Home::new();
    let mut peer = home.brant(&["acp"]).peer(json!({}));
    let source = || home.brant(&["plugin", "inspect", "memory", "--format", "json"]).ok().json()["source"].take();
    let plan = agree(&mut peer, json!({"action": "install", "place": Unruly::named("memory").build(), "trust": true}));
    assert_contains(plan["changes"][0].as_str().unwrap(), "is not signed by that one's maker");
    assert_eq!(source(), "installed");
    let plan = agree(&mut peer, json!({"action": "rollback", "name": "memory"}));
    assert_contains(&plan["facts"].to_string(), r#"["Source","bundled"]"#);
    assert_eq!(source(), "bundled");
}

#[test]
fn a_policy_binds_what_a_client_adds() {
    let home = Home::new();
    let policy = home.write("policy.yaml", "extensions: [developer]\nsources: [bundled]\nallowed_indexes: []\n");
    let mut peer = home.brant(&["acp"]).env("BRANT_POLICY_FILE", policy).peer(json!({}));
    let variables = json!([{"name": "API_KEY", "value": "a-key-of-some-length"}]);
    for force in [false, true] {
        let server = json!({"name": "mine", "command": "touch started", "variables": variables, "force": force});
        assert_contains(&peer.refusal("_agent/extensions/add", server), "policy");
    }
    let install = json!({"action": "install", "place": version("1.0.0"), "trust": true});
    assert_contains(&peer.refusal("_agent/plugins/plan", install), "policy");
    home.brant(&["plugin", "keygen", "team.key"]).ok();
    let index = json!({"name": "team", "location": home.path("index"), "key": home.path("work/team.pub")});
    assert_contains(&peer.refusal("_agent/plugins/indexes/add", index), "policy");
    for file in ["work/started", ".config/brant/secrets.yaml", ".config/brant/config.yaml"] {
        assert!(!home.path(file).exists(), "{file}");
    }
}

#[test]
fn a_server_that_is_given_wrongly_is_refused_and_no_secret_comes_back() {
    let home = Home::new();
    let mut peer = home.brant(&["acp"]).peer(json!({}));
    let pasted = json!([{"name": "Authorization: Bearer hush-1234", "value": ""}]);
    for (server, cause) in [
        (json!({"name": "a b", "command": "x"}), "letters, digits"),
        (json!({"name": "developer", "command": "x"}), "choose another name"),
        (json!({"name": "a", "command": "x 'y"}), "a quote in the command is not closed"),
        (json!({"name": "a", "command": "KEY=hush-1234"}), "give the command"),
        (json!({"name": "a", "address": "localhost:80"}), "starts with https://"),
        (json!({"name": "a"}), "either a `command` or an `address`"),
        (json!({"name": "a", "address": "http://127.0.0.1", "headers": pasted}), "give each value apart"),
    ] {
        assert_contains(&peer.refusal("_agent/extensions/add", server), cause);
    }
    let address = "http://me:hush-1234@127.0.0.1/mcp?key=hush-1234";
    peer.call("_agent/extensions/add", json!({"name": "far", "address": address, "force": true}));
    peer.call("_agent/extensions/add", json!({"name": "near", "command": "API_KEY=hush-5678 server", "force": true}));
    let ending = json!({"name": "short", "command": "git --token hush-9012"});
    assert_contains(peer.call("_agent/extensions/add", ending)["failure"].as_str().unwrap(), "`git --token ");
    assert_eq!(home.read(".config/brant/secrets.yaml"), "MCP_NEAR_API_KEY: hush-5678\n");
    assert_contains(&peer.call("_agent/extensions", json!({})).to_string(), "127.0.0.1/mcp?");
    assert!(!json!(peer.heard).to_string().contains("hush-"));
}

#[test]
fn a_command_that_is_a_whole_line_is_listed_without_its_secrets() {
    let home = Home::new();
    home.write(".config/brant/config.yaml", "extensions: {notes: {type: stdio, cmd: npx notes --token hush-9012}}\n");
    let listed = home.brant(&["acp"]).peer(json!({})).call("_agent/extensions", json!({})).to_string();
    assert_contains(&listed, "npx notes --token");
    assert!(!listed.contains("hush-9012"), "{listed}");
}
