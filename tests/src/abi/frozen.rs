//! The plugin from the first release still does all four jobs.

use crate::support::{Home, Model, model, plugins};

#[test]
fn its_provider_calls_its_tool() {
    let args = ["run", "-q", "-t", "go", "--provider", "frozen", "--model", "glacier", "--with-builtin", "frozen"];
    assert_eq!(Home::new().brant(&args).plugin(&plugins::frozen()).ok().stdout, "It thawed.\n");
}

#[test]
fn its_guard_refuses() {
    let model = Model::script([model::shell("echo blowtorch"), model::text("done")]);
    Home::new().run(&model, &["--with-builtin", "developer"]).plugin(&plugins::frozen()).ok();
    crate::support::assert_contains(&model.last().tool_results()[0], "too hot");
}

#[test]
fn its_command_sets_the_status() {
    Home::new().brant(&["frozen"]).plugin(&plugins::frozen()).output().expect(42);
}
