//! The platform extensions that reach into the agent: subagents, recall, the extension manager, skills and memories.

mod agent_files;
mod manager;
mod memory;
mod recall;
mod skills;
mod summon;

use crate::support::model::text;
use crate::support::{Home, Model, assert_contains};

/// What goose 1.52.0 sends with its default extensions, in bytes.
const GOOSE_FIRST_REQUEST: usize = 18_022;

#[test]
fn the_default_extensions_make_a_small_first_request() {
    let (home, model) = (Home::new(), Model::script([text("done")]));
    home.run(&model, &[]).ok();
    let (names, bytes) = (model.last().tool_names(), model.last().body.len());
    for name in ["shell", "delegate", "search_tools"] {
        assert!(names.contains(&name.into()), "{name} is not in {names:?}");
    }
    assert!(bytes <= GOOSE_FIRST_REQUEST / 2, "{bytes}");
}

#[test]
fn the_other_platform_names_of_goose_never_break_a_run() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("done")));
    let entry = |name| format!("\n  {name}: {{enabled: true, type: platform, name: {name}, bundled: true}}");
    let defaults = ["tom", "scheduler", "Extension Manager", "summon"].map(entry).concat();
    home.write(".config/goose/config.yaml", format!("extensions:{defaults}"));
    assert_eq!(home.run(&model, &[]).ok().stderr, "");
    let named = home.run(&model, &["--with-builtin", "tom,summarize,orchestrator,code_execution"]).ok();
    assert_contains(&named.stderr, "not installed: summarize, orchestrator, code_execution");
}
