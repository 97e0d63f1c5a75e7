//! The example of `docs/embedding.md`, as a program of its own: this test binary, started again.

#[path = "../../../host/core/examples/embed.rs"]
mod example;

use super::*;
use crate::support::Run;
use crate::support::plugins::repository;

#[test]
#[ignore = "a program that another test starts"]
fn program() {
    if std::env::var_os("EMBEDDED").is_some() {
        example::main().unwrap();
    }
}

#[test]
fn the_example_runs_its_own_tool_under_the_same_rules_and_policy() {
    let mut home = Home::new();
    let plugins = home.brant(&["plugin", "list", "--format", "json"]).ok().json();
    let openai = plugins.as_array().unwrap().iter().find(|it| it["name"] == "openai").unwrap();
    let plugin = home.write(&format!("plugins/openai.{}", std::env::consts::DLL_EXTENSION), "");
    std::fs::copy(openai["path"].as_str().unwrap(), plugin).unwrap();
    home.program = std::env::current_exe().unwrap();
    let model = Model::new(|_, request| match request.tool_results().pop() {
        Some(result) => text(&format!("I hear: {result}")),
        None => call("shop__price", json!({"item": "tea"})),
    });
    let run = || -> Run {
        let run = home.brant(&["--ignored", "--exact", "--nocapture", "acp::embedding::program"]);
        run.model(&model).env("EMBEDDED", "1").env("PLUGINS", home.path("plugins")).env("BRANT_MODE", "approve")
    };
    assert_contains(&run().ok().stdout, "I hear: tea: 4 euros");
    assert_eq!(model.last().json()["tools"][0]["function"]["parameters"]["required"], json!(["item"]));
    let under = |policy| run().env("BRANT_POLICY_FILE", home.write("policy.yaml", policy));
    assert_contains(&under("deny: [shop__price]").ok().stdout, "I hear: This call was refused");
    under("extensions: [developer]").fails(101, "not allowed by policy");
}

#[test]
fn the_manual_shows_the_example_as_it_is() {
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    assert_contains(&read("docs/embedding.md"), read("host/core/examples/embed.rs").split_once("\n\n").unwrap().1);
}
