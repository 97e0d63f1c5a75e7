//! Commands, hooks and checks in the real PowerShell and the real cmd, on a machine that has no `sh`.

#[cfg(windows)]
mod cmd;
mod powershell;

use serde_json::json;

use crate::support::model::{shell, text};
use crate::support::{Home, Model, Run};

/// A name that a shell would split and expand.
const BUNDLE: &str = ".agents/plugins/my $(kit) & co";
/// As a value, it would end a quotation and start a command.
const AWKWARD: &str = "it's $(a) & b; `c 5%";

/// Has `program` be the only shell there is.
fn with_only(program: &str, home: &Home, run: Run) -> Run {
    let nowhere = home.path("nowhere");
    let run = run.env("BRANT_SHELL", program).env("PATH", home.path("bin"));
    run.env("ProgramFiles", &nowhere).env("ProgramW6432", &nowhere).env("LOCALAPPDATA", &nowhere)
}

/// What the model is told of each line.
fn results(lines: &[&str], run: impl FnOnce(&Model) -> Run) -> Vec<String> {
    let model = Model::script(lines.iter().map(|line| shell(line)).chain([text("done")]));
    run(&model).ok();
    model.last().tool_results()
}

fn add_hook(home: &Home, command: &str) {
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [{"command": command, "on_failure": "block"}]}]}});
    home.write(&format!("{BUNDLE}/hooks/hooks.json"), hooks.to_string());
}

/// Runs a recipe with one `check`, in which `{{ name }}` is [`AWKWARD`].
fn run_check(home: &Home, model: &Model, check: &str) -> Run {
    let recipe = json!({
        "title": "T", "description": "D", "prompt": "go",
        "parameters": [{"key": "name", "input_type": "string", "requirement": "required", "description": "N"}],
        "retry": {"max_retries": 1, "checks": [{"type": "shell", "command": check}]},
    });
    home.write("work/r.yaml", serde_yaml::to_string(&recipe).unwrap());
    home.brant(&["run", "--recipe", "r.yaml", "--params", &format!("name={AWKWARD}")]).model(model)
}
