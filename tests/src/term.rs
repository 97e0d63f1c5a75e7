//! `term`, in a real bash.

use std::process::Command;

use crate::support::model::text;
use crate::support::{Home, Model, assert_contains};

#[test]
fn a_shell_keeps_one_session_that_sees_its_commands() {
    let (home, model) = (Home::new(), Model::script([text("First reply"), text("Second reply")]));
    home.brant(&["term", "run", "hi"]).fails(1, "term init bash");
    let start = format!("eval \"$('{}' term init bash --default)\"; PS1='ready> '", home.program.display());
    let mut run = home.brant(&[]).model(&model);
    let mut bash = Command::new("bash");
    bash.arg("--rcfile").arg(home.write("rc", start)).current_dir(home.path("work"));
    bash.envs(run.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    run.command = bash;
    let pty = run.on_terminal(100);
    let lines = [
        "cd ../tmp && true",
        " echo private",
        "export MY_TOKEN=hunter2 PGPASSWORD=hunter2 DB_PASS=hunter2222 A=sk-test-key",
        "@g why -t",
        "no-such-program",
        "",
    ];
    for (prompts, line) in (1..).zip(lines) {
        pty.until("the prompt", |screen| screen.matches("ready>").count() == prompts).press(&format!("{line}\r"));
    }
    pty.sees("First reply").sees("Second reply");
    let messages = model.last().texts("user");
    assert_contains(&messages[0], "$ cd ../tmp && true\n$ export MY_TOKEN=");
    assert_contains(&model.last().system(), &home.path("tmp").display().to_string());
    assert!(messages[0].ends_with("\n\nwhy -t") && messages[1].ends_with("\nno-such-program"), "{messages:?}");
    assert!(["private", "hunter2", "sk-test-key"].iter().all(|secret| !messages.concat().contains(secret)));
}
