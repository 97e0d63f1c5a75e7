//! The plugins from the first release, in C and in Rust, still do all four jobs.

use crate::support::{Home, Model, model, plugins};

#[test]
fn its_provider_calls_its_tool() {
    let args = ["run", "-q", "-t", "go", "--provider", "frozen", "--model", "glacier", "--with-builtin", "frozen"];
    for plugin in plugins::all_frozen() {
        assert_eq!(Home::new().brant(&args).plugin(&plugin).ok().stdout, "It thawed.\n");
    }
}

#[test]
fn its_guard_refuses() {
    for plugin in plugins::all_frozen() {
        let model = Model::script([model::shell("echo blowtorch"), model::text("done")]);
        Home::new().run(&model, &["--with-builtin", "developer"]).plugin(&plugin).ok();
        crate::support::assert_contains(&model.last().tool_results()[0], "too hot");
    }
}

#[test]
fn its_command_sets_the_status() {
    for plugin in plugins::all_frozen() {
        Home::new().brant(&["frozen"]).plugin(&plugin).output().expect(42);
    }
}
