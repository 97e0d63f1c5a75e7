//! The `developer` extension and the child processes under it, as the model sees them.

#[cfg(unix)]
mod attributes;
mod editing;
mod patches;
#[cfg(unix)]
mod processes;
mod reading;
mod shell;
mod surroundings;
#[cfg(unix)]
mod terminals;

use brant_sdk::path::RealPath;
use serde_json::Value;

use crate::support::model::{call, text};
use crate::support::{Home, Model, Run};

/// Makes each call in a turn of its own, and gives the results, with the working folder written as `WORK`.
fn results_with(home: &Home, calls: &[(&str, Value)], prepare: impl FnOnce(&Model) -> Run) -> Vec<String> {
    let model =
        Model::script(calls.iter().map(|(name, arguments)| call(name, arguments.clone())).chain([text("done")]));
    prepare(&model).ok();
    let work = home.path("work").real_path().unwrap();
    let named = |result: &String| result.replace(work.to_str().unwrap(), "WORK").replace(r"WORK\", "WORK/");
    model.last().tool_results().iter().map(named).collect()
}

fn results(home: &Home, calls: &[(&str, Value)]) -> Vec<String> {
    results_with(home, calls, |model| run(home, model))
}

fn run(home: &Home, model: &Model) -> Run {
    home.run(model, &["--no-session", "--no-profile", "--with-builtin", "developer"])
}

/// Each case is a tool, its arguments and its whole result.
#[track_caller]
fn check(home: &Home, cases: &[(&str, Value, &str)]) {
    let calls: Vec<_> = cases.iter().map(|(name, arguments, _)| (*name, arguments.clone())).collect();
    let results = results(home, &calls);
    assert_eq!(results.len(), cases.len());
    for ((name, arguments, expected), result) in cases.iter().zip(results) {
        assert_eq!(result, *expected, "{name} {arguments}");
    }
}

#[test]
fn the_definitions_are_small() {
    let (home, model) = (Home::new(), Model::script([text("done")]));
    home.write(".config/brant/config.yaml", "extensions: {analyze: false}");
    run(&home, &model).ok();
    let request = model.last();
    assert_eq!(request.tool_names(), ["shell", "read", "edit", "write", "search", "tree", "job", "read_image"]);
    let (tools, whole) = (request.json()["tools"].to_string().len(), request.body.len());
    assert!(tools < 3700 && whole < 5000, "{tools} bytes of tools in a request of {whole}");
}
