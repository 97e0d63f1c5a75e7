//! Slash commands and status texts, of middleware and of extensions.

use super::*;

fn deploy() -> Canned {
    let commands = json!([{"name": "deploy", "usage": "[WHERE]", "description": "Ship it"}, {"name": "status"}]);
    let plugin =
        Canned::named("m").with("commands", commands).at("slash", json!({"say": "On it.", "send": "Deploy now"}));
    plugin
        .at("complete", json!({"words": ["staging", "production"]}))
        .at("status", json!({"text": "3 \u{1b}[2Jto ship"}))
}

#[test]
fn a_command_works_in_run_and_over_acp_and_replaces_none_of_the_hosts() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("Deployed")));
    let plugin = deploy().noting(&home).build();
    let output = home.brant(&["run", "-t", "/Deploy to staging"]).model(&model).plugin(&plugin).ok();
    assert_eq!((output.stdout.trim(), output.stderr.trim()), ("Deployed", "On it."));
    assert_eq!(heard(&home, "slash"), [json!({"name": "deploy", "arguments": "to staging"})]);
    assert_contains(&home.brant(&["run", "-t", "/status"]).model(&model).plugin(&plugin).ok().stdout, "plugins     3 ");
    home.brant(&["run", "-i", "-"]).stdin("/deploy").model(&model).plugin(&plugin).ok();
    assert!(model.last().texts("user")[0].ends_with("/deploy"));

    let mut peer = home.brant(&["acp"]).model(&model).plugin(&plugin).peer(json!({}));
    let id = peer.open(&home.path("work"));
    peer.prompt(&id, "/deploy");
    assert!(model.last().texts("user")[0].ends_with("Deploy now"));
    let offered = peer.updates("available_commands_update")[0]["availableCommands"].as_array().unwrap();
    let names: Vec<_> = offered.iter().map(|command| command["name"].as_str().unwrap()).collect();
    assert_eq!(
        names.join(" "),
        "clear compact status skills deploy goal grind context jobs mcp permissions plugins init review"
    );
}

#[test]
fn the_terminal_lists_and_completes_a_command_and_shows_the_status() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("Deployed")));
    let pty = home.brant(&["session"]).model(&model).plugin(&deploy().build()).on_terminal(100);
    pty.at_prompt().sees("3 ␛[2Jto ship");
    pty.press("/help\r").sees("Ship it").at_prompt();
    pty.press("/deplyo\r").sees("Did you mean /deploy?").at_prompt();
    pty.press("/dep\t")
        .sees("❯ /deploy")
        .press("st\t")
        .sees("❯ /deploy staging")
        .press("\r")
        .sees("On it.")
        .sees("Deployed");
    pty.at_prompt().press("/goal green tests\r").sees("goal: green tests");
}

#[test]
fn an_extensions_prompt_is_a_command() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("done")));
    let run =
        |line| home.brant(&["run", "--with-builtin", "curious", "-t", line]).model(&model).plugin(&plugins::curious());
    for line in ["/greet who='the world'", "/greet the world"] {
        run(line).ok();
        let sent = model.last().texts("user").concat();
        assert!(sent.contains("the world") && !sent.contains("/greet") && !sent.contains("who="), "{sent}");
    }
    run("/greet").fails(1, "`greet` needs who=VALUE");

    let mut peer =
        home.brant(&["acp", "--with-builtin", "curious"]).model(&model).plugin(&plugins::curious()).peer(json!({}));
    peer.open(&home.path("work"));
    peer.until(|message| message["params"]["update"]["availableCommands"].to_string().contains("who=..."));
    let pty = home
        .brant(&["session", "--with-builtin", "curious"])
        .model(&model)
        .plugin(&plugins::curious())
        .on_terminal(100);
    pty.at_prompt().press("/gre\t").sees("❯ /greet");
}
