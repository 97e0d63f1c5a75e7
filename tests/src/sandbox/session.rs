//! Choosing the sandbox, leaving it once, and doing without.

use super::{User, sh};
use crate::support::model::{shell, text};
use crate::support::{Model, assert_contains};

#[test]
fn the_user_may_run_a_stopped_command_outside_once() {
    let user = User::current();
    let command = "echo again >> ../outside";
    let model = Model::script([shell(command), shell(command), text("Finished")]);
    let mut terminal = user.run(&model, &["--sandbox", "workspace"]).on_terminal(200);
    terminal.sees("runs it again outside").sees("Enter to confirm").press("\r").sees("Allowed");
    terminal.sees("runs it again outside").sees("Enter to confirm").press("2\r").sees("Finished");
    terminal.ends(0);
    assert_eq!(user.home.read("outside"), "again\n");
    let results = model.last().tool_results();
    assert_contains(&results[0], "the user ran it again outside");
    assert_contains(&results[1], "[Sandbox: it seems to have tried to change what is not writable");
}

#[test]
fn under_a_policy_there_is_no_way_out() {
    let user = User::current();
    let model = Model::script([shell("touch ../outside"), text("Finished")]);
    let policy = user.home.write("policy.yaml", "sandbox: workspace");
    let run = user.run(&model, &[]).env("BRANT_POLICY_FILE", policy).env("BRANT_SANDBOX_WRITABLE", "~");
    let mut terminal = run.on_terminal(200);
    terminal.sees("Finished");
    terminal.ends(0);
    assert_contains(&model.last().tool_results()[0], "[Sandbox: ");
    assert!(!user.home.path("outside").exists());
}

#[test]
fn a_resumed_session_keeps_its_sandbox_until_told_otherwise() {
    let (user, model) = (User::current(), Model::new(|_, _| text("done")));
    let is_sandboxed = |args: &[&str]| {
        user.run(&model, args).ok();
        model.last().system().contains("Tools run in a sandbox")
    };
    let runs = [&["--sandbox", "Read-Only"][..], &["--resume"], &["--resume", "--sandbox", "off"], &["--resume"]];
    assert_eq!(runs.map(is_sandboxed), [true, true, false, false]);
}

#[test]
fn a_run_is_refused_where_it_cannot_be_enforced() {
    let user = User::current();
    // Inside one sandbox there are no namespaces to be had for another.
    user.home.write("policy.yaml", "full_sandbox: true");
    let inner = format!(
        "BRANT_POLICY_FILE=~/policy.yaml HOME=$TMPDIR OPENAI_API_KEY=key '{}' run -t go",
        user.home.program.display()
    );
    let result = &user.results(&[sh(inner)], |run| run)[0];
    assert_contains(result, "the sandbox `workspace` cannot be enforced here: ");
    assert_contains(result, "[Ended with exit code 1");

    let model = Model::script([]);
    user.run(&model, &["--sandbox", "tight"]).fails(1, "expected one of off, workspace, read-only");
    user.run(&model, &["--sandbox", "workspace", "--container", "a"]).fails(1, "cannot be used in a sandbox");
    assert_eq!(model.requests().len(), 0);
}

#[test]
fn a_program_that_cannot_start_is_an_error_as_it_is_outside() {
    let user = User::current();
    let shell = user.home.write("not-a-program", "");
    let results = user.results(&[sh("true"), sh("true")], |run| run.env("BRANT_SHELL", shell));
    results.iter().for_each(|result| assert_contains(result, "not-a-program`: Permission denied"));
}
