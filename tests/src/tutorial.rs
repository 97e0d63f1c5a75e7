//! Each lesson, as the model gets it: its files are written, its commands run, and what they print is checked.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::plugins::succeed;
use crate::support::{Home, Model, assert_contains, model};

fn loading(name: &str) -> Model {
    Model::script([model::call("tutorial__load_tutorial", json!({"name": name})), model::text("ok")])
}

/// Calls the tool, and repeats its result.
fn calling(tool: &'static str, arguments: Value) -> Model {
    Model::new(move |_, request| match request.tool_results().pop() {
        Some(result) => model::text(&result),
        None => model::call(tool, arguments.clone()),
    })
}

/// `model` answers the lesson's own runs.
fn follow(name: &str, model: &Model) -> Home {
    let (home, teacher) = (Home::new(), loading(name));
    home.run(&teacher, &["--with-builtin", "tutorial"]).ok();
    let lesson = teacher.last().tool_results().concat();
    let environment = home.brant(&[]).model(model).command;
    let mut folders = vec![home.program.parent().unwrap().to_owned()];
    folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));

    let (mut printed, mut checks) = (String::new(), 0);
    for block in lesson.split("\n```").skip(1).step_by(2) {
        let (fence, body) = block.split_once('\n').unwrap();
        match fence.split_once(' ') {
            Some((_, file)) => drop(home.write(&format!("work/{file}"), format!("{body}\n"))),
            None if fence == "sh" => {
                let mut shell = Command::new("sh");
                shell.args(["-ec", body]).current_dir(home.path("work"));
                // Installing a package takes the machine's own settings.
                if !body.contains("pip install") {
                    shell.env_clear().envs(environment.get_envs().filter_map(|(name, value)| Some((name, value?))));
                }
                printed = succeed(shell.env("PATH", std::env::join_paths(&folders).unwrap()));
            }
            None => {
                assert_eq!(fence, "text");
                assert_contains(&printed, body);
                checks += 1;
            }
        }
    }
    assert!(checks >= 2, "{lesson}");
    home
}

#[test]
#[ignore = "needs Python"]
fn with_python_the_first_game() {
    follow("first-game", &Model::script([]));
}

#[test]
#[ignore = "needs Python, and installs the MCP SDK"]
fn with_python_an_mcp_server() {
    let model = calling("workdays__count", json!({"first": "2024-02-01", "last": "2024-02-29"}));
    follow("build-mcp-extension", &model);
    assert_eq!(model.last().tool_results(), ["21 working days"]);
}

#[test]
fn a_recipe() {
    let model = calling("write", json!({"path": "ACTIONS.md", "content": "- [ ] Write the changelog"}));
    follow("first-recipe", &model);
    assert_eq!(model.last().tool_names(), ["write"]);
    assert_contains(&model.last().texts("user").concat(), "staging certificate");
}

#[test]
#[cfg(target_os = "linux")]
fn a_plugin() {
    let model = calling("words__count_words", json!({"text": "to be or not to be"}));
    follow("build-plugin", &model);
    assert_eq!(model.last().tool_results(), ["6 words"]);
}

#[test]
fn a_brand_with_a_lesson_of_its_own() {
    let mut home = follow("build-brand", &Model::script([]));
    home.program = home.path("work/pilot-out/bin/pilot");
    home.write(".config/pilot/permission.yaml", "user: {always_allow: [tutorial__load_tutorial]}");
    let model = loading("first-day");
    let run = home.run(&model, &["--with-builtin", "tutorial", "--provider", "openai", "--model", "test-model"]);
    run.env("PILOT_DISABLE_KEYRING", "1").env("PILOT_OFFLINE", "1").ok();
    assert_contains(&model.last().system(), "- first-day: Find your way around our code");
    assert_contains(&model.last().tool_results()[0], "run the tests together");
}
