//! What only a program that embeds the agent can see. It is this test binary, started again.

use std::sync::Arc;

use brant_core::{Agent, App, Cancel, Event, Frontend, Function, Message, Setup};

use super::*;
use crate::support::plugins::{self, Unruly};

/// The text "PANIC" makes it panic.
struct Fragile;

impl Frontend for Fragile {
    fn event(&self, event: Event<'_>) {
        assert!(!matches!(event, Event::Text { text: "PANIC", .. }), "the front end broke");
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

/// Prints how each of two turns ends, and whether the history is the stored log.
#[test]
#[ignore = "a program that other tests start"]
fn program() {
    let Some(folder) = std::env::var_os("PLUGINS") else { return };
    let app = App::load(Setup { folders: vec![folder.into()], ..Setup::default() }).unwrap();
    let mut agent = Agent::start(&app, Default::default(), Arc::new(Fragile), &Cancel::new()).unwrap();
    let broken =
        Function::new("broken", "Panics", |Nothing {}, _| -> brant_core::Result<String> { panic!("it broke") });
    let inbox = agent.inbox();
    let typing = Function::new("typing", "Stands for a user who types", move |Nothing {}, _| {
        inbox.follow_up(Message::user("never mind"))?;
        let taken_back = inbox.take_back()?;
        inbox.follow_up(Message::user("afterwards"))?;
        inbox.steer(Message::user("right now"))?;
        Ok(taken_back[0].text())
    });
    agent.add_functions("own", [broken, typing]).unwrap();
    for turn in 1..=2 {
        match agent.prompt(Message::user("go"), &Cancel::new()) {
            Ok(stop) => println!("turn {turn}: {stop}"),
            Err(error) => println!("turn {turn}: {error}"),
        }
    }
    let stored =
        brant_context::App::load(Setup::default()).unwrap().sessions().unwrap().entries(&agent.session().id).unwrap();
    let ids = [agent.history(), &stored].map(|log| log.iter().map(|entry| &entry.id).collect::<Vec<_>>());
    println!("the history is whole: {}", ids[0] == ids[1]);
}

/// Runs that program, and gives what it printed.
fn embedded(mut home: Home, model: &Model) -> String {
    let listed = home.brant(&["plugin", "list", "--format", "json"]).ok().json();
    let openai = listed.as_array().unwrap().iter().find(|plugin| plugin["name"] == "openai").unwrap();
    let library = fs::read(openai["path"].as_str().unwrap()).unwrap();
    home.write(&format!("plugins/{}", plugins::library_name("openai")), library);
    home.program = std::env::current_exe().unwrap();
    let run = home.brant(&["--ignored", "--exact", "--nocapture", "safety::embedded::program"]);
    run.model(model).env("PLUGINS", home.path("plugins")).ok().stdout
}

#[test]
fn a_panic_costs_one_call_or_one_turn() {
    let model = doing([call("own__broken", json!({})), text("PANIC")]);
    let printed = embedded(Home::new(), &model);
    assert_contains(&model.requests()[1].tool_results()[0], "it broke");
    assert_contains(&printed, "turn 1: an internal error: the front end broke\nturn 2: done\n");
}

#[test]
fn the_history_has_the_verdicts_on_a_plugins_own_actions() {
    let home = Home::new();
    let plugin = Unruly::named("asker").with("needs", json!({"services": ["gate"]})).build();
    home.write(&format!("plugins/{}", plugins::library_name("asker")), fs::read(plugin).unwrap());
    home.write(CONFIG, "extensions: {asker: true}");
    let model = doing([
        call("asker__service", json!({"method": "gate/check", "params": {"action": {"tool": "launch"}}})),
        text("Asked"),
    ]);
    assert_contains(&embedded(home, &model), "the history is whole: true");
    assert_contains(&model.last().tool_results()[0], "allow");
}

#[test]
fn a_program_steers_a_turn_queues_a_follow_up_and_takes_one_back() {
    let model = doing([call("own__typing", json!({})), text("Steered"), text("Followed")]);
    assert_contains(&embedded(Home::new(), &model), "turn 1: done\nturn 2: done\nthe history is whole: true");
    let prompts = model.requests()[2].texts("user");
    assert!(
        prompts.len() == 3 && prompts[1].ends_with("right now") && prompts[2].ends_with("afterwards"),
        "{prompts:?}"
    );
    assert_eq!(model.requests()[1].tool_results(), ["never mind"]);
}
