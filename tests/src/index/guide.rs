//! The manual's shortest way to an index, as it is written there.

use std::process::Command;

use super::listed;
use crate::support::Home;
use crate::support::plugins::{repository, succeed, target_dir};

#[test]
fn six_commands_lead_from_a_scaffold_to_a_name_in_a_second_home() {
    let page = std::fs::read_to_string(repository().join("docs/plugin-index.md")).unwrap();
    let page = page.split_once("## From nothing").unwrap().1;
    let blocks = Vec::from_iter(page.split("```sh\n").skip(1).take(2).map(|rest| rest.split("```").next().unwrap()));
    assert!(blocks.concat().lines().count() <= 6 && !blocks.concat().contains(['&', ';']));

    let (author, user) = (Home::new(), Home::new());
    let shared = author.path("shared");
    for (home, block) in [&author, &user].into_iter().zip(blocks) {
        // Cargo keeps its own home, and builds where the dependencies already are.
        let script = format!(
            "brant() {{ env -i PATH=\"$PATH\" HOME='{}' BRANT_DISABLE_KEYRING=1 '{}' \"$@\"; }}\n{}",
            home.path("").display(),
            home.program.display(),
            block.replace("/srv", shared.to_str().unwrap()).replace("--release", "").replace("/release/", "/debug/"),
        );
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).current_dir(home.path("work")).env_remove("CARGO_TARGET_DIR");
        succeed(shell.env("CARGO_BUILD_BUILD_DIR", target_dir()));
    }
    assert_eq!(listed(&user, "words")["source"], "installed");
}
