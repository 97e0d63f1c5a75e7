//! New versions in a live session.

use serde_json::json;

use super::text;
use crate::support::plugins::Unruly;
use crate::support::{Home, Model, assert_contains, model, wait_until};

/// Installs 2.0.0 while a call to 1.0.0 is under way, takes it up, and rolls back.
#[track_caller]
fn check(flags: &[&str]) {
    let home = Home::new();
    let needs = json!({"write": ["$WORKSPACE"]});
    let [old, new] =
        ["1.0.0", "2.0.0"].map(|it| Unruly::named("unruly").with("version", it).with("needs", needs.clone()).build());
    let (started, go) = (home.path("work/started"), home.path("work/go"));
    let wait = json!({"started": started, "path": go});
    let model = Model::new(move |index, request| match (index / 2, index % 2) {
        (_, 0) => model::call("unruly__wait", wait.clone()),
        (turn, _) => model::text(&format!("Turn {turn} had {}", request.tool_results().pop().unwrap())),
    });
    home.install(&old, flags);
    let mut session =
        home.brant(&["session", "--name", "live", "--with-builtin", "unruly"]).model(&model).on_terminal(120);
    let enter = |line: &str, answer: &str| {
        session.at_prompt().press(&format!("{line}\r")).sees(answer);
    };

    session.at_prompt().press("go\r");
    wait_until("the call is under way", || started.exists());
    home.install(&new, flags);
    home.write("work/go", "");
    session.sees("Turn 0 had version 1.0.0");
    enter("go", "Turn 1 had version 1.0.0");
    enter("/reload", "Reloaded unruly 2.0.0");
    enter("go", "Turn 2 had version 2.0.0");
    home.plugin(&["rollback", "unruly"]).ok();
    enter("/reload", "Reloaded unruly 1.0.0");
    enter("go", "Turn 3 had version 1.0.0");
    session.at_prompt().press("/exit\r");
    session.ends(0);

    let export = home.brant(&["session", "export", "--name", "live", "--format", "json"]).ok().stdout;
    for file in [old, new] {
        let hash = &home.plugin(&["inspect", text(&file), "--format", "json"]).ok().json()["hash"];
        assert_contains(&export, hash.as_str().unwrap());
    }
}

#[test]
fn a_trusted_plugin_is_swapped_and_rolled_back() {
    check(&["--trust"]);
}

#[cfg(unix)]
#[test]
fn an_isolated_plugin_is_swapped_and_rolled_back() {
    check(&[]);
}
