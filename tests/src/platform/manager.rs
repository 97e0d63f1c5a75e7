//! `extensionmanager`.

use serde_json::json;

use crate::mcp::fixture;
use crate::support::model::{call, text};
use crate::support::server::Response;
use crate::support::{Home, Model, assert_contains};

fn manage(action: &str, name: &str) -> Response {
    call("extensionmanager__manage_extensions", json!({"action": action, "extension_name": name}))
}

fn home_with_a_server_that_is_off() -> Home {
    let (home, mut server) = (Home::new(), fixture::config("ok"));
    (server["enabled"], server["description"]) = (false.into(), "Probes things".into());
    home.write(".config/brant/config.yaml", json!({"extensions": {"fix": server}}).to_string());
    home
}

#[test]
fn nothing_is_enabled_with_nobody_to_ask() {
    let search = call("extensionmanager__search_available_extensions", json!({}));
    let steps = [search, manage("enable", "fix"), manage("enable", "gone"), manage("disable", "developer"), text("ok")];
    let (home, model) = (home_with_a_server_that_is_off(), Model::script(steps));
    home.run(&model, &["--mode", "auto"]).ok();
    let results = model.last().tool_results();
    assert_contains(&results[0], "Available:\n- fix: Probes things\n");
    assert_contains(&results[0], "\n- chatrecall: Search past conversations");
    assert_contains(&results[1], "`fix` stays off");
    assert_contains(&results[2], "no extension `gone` is installed or configured");
    assert!(!home.path("work/ok.pid").exists());
    assert!(!model.last().tool_names().contains(&"shell".into()));
}

#[test]
fn the_users_word_enables_an_extension_for_one_session() {
    for (keys, is_enabled) in [("\r", true), ("2\r", false)] {
        let steps = [manage("enable", "Fix"), text("Settled"), text("ok")];
        let (home, model) = (home_with_a_server_that_is_off(), Model::script(steps));
        let has_it = || model.last().tool_names().contains(&"fix__probe".into());
        let pty = home.brant(&["session"]).model(&model).on_terminal(100);
        pty.at_prompt().press("go\r").sees("Enable the extension `fix` for this session?").sees("It runs: ");
        pty.sees("Enter to confirm").press(keys).sees("Settled");
        assert_eq!(has_it(), is_enabled);
        home.run(&model, &[]).ok();
        assert!(!has_it());
    }
}

#[test]
fn policy_hides_and_refuses_what_it_forbids() {
    let search = call("extensionmanager__search_available_extensions", json!({}));
    let model = Model::script([search, manage("enable", "fix"), text("ok"), text("ok")]);
    let home = home_with_a_server_that_is_off();
    let under = |policy: &str| home.run(&model, &[]).env("BRANT_POLICY_FILE", home.write("policy.yaml", policy)).ok();
    under("extensions: [extensionmanager]");
    let results = model.last().tool_results();
    assert_eq!(results[0], "Enabled: extensionmanager\nAvailable: none");
    assert_contains(&results[1], "is not allowed by policy");
    under("locked: [extensions]");
    assert!(!model.last().tool_names().concat().contains("extensionmanager"));
}

#[test]
fn a_servers_resources_are_listed_and_read() {
    let read = |name| call("extensionmanager__read_resource", json!({"extension_name": name, "uri": "note://a"}));
    let steps = [call("extensionmanager__list_resources", json!({})), read("fix"), read("gone"), text("ok")];
    let (home, model) = (Home::new(), Model::script(steps));
    home.run(&model, &["--with-extension", &fixture::command("fix", "library")]).ok();
    assert_eq!(model.last().tool_results(), ["fix: note://a (A)", "The note", "no extension `gone` is enabled"]);
}
