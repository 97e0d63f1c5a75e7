//! Bundles of skills, hooks and recipes in an index.

use std::path::PathBuf;
use std::process::Command;

use brant_system::files::mode;

use super::{Vendor, lock_of, plugin, text};
use crate::limits::stating;
use crate::support::plugins::succeed;
use crate::support::{Home, assert_contains, make_executable};

const PLACE: &str = ".agents/plugins/house";

fn house(vendor: &Vendor, version: &str) -> PathBuf {
    let write = |name: &str, text: &str| vendor.home.write(&format!("work/house/{name}"), text);
    write("plugin.json", &format!("\u{feff}{{\"name\": \"house\", \"version\": \"{version}\"}}\r\n"));
    write("skills/style/SKILL.md", &format!("---\nname: style\ndescription: Our style\n---\n{version}\n"));
    write("recipes/triage.yaml", "title: Triage\ndescription: Sorts bugs\nprompt: Sort the bugs\n");
    write(".env", "TOKEN=secret");
    let script = write("bin/lint", "#!/bin/sh\n");
    make_executable(script);
    vendor.home.path("work/house")
}

fn published() -> Vendor {
    let vendor = Vendor::new();
    vendor.publish(&[&house(&vendor, "1.0.0")]).ok();
    vendor
}

#[test]
fn a_bundle_is_published_installed_locked_and_synced() {
    let vendor = published();
    let lead = vendor.user();
    assert_contains(&plugin(&lead, &["search", "house"]).ok().stdout, "(bundle)");
    assert_contains(&plugin(&lead, &["install", "house"]).ok().stderr, "recipes, skills");
    plugin(&lead, &["lock"]).ok();
    plugin(&lead, &["mirror", "--to", "stick"]).ok();

    let home = Home::new();
    plugin(&home, &["sync", "--file", text(&lock_of(&lead)), "--from", text(&lead.path("work/stick"))]).ok();
    assert_contains(&home.read(&format!("{PLACE}/skills/style/SKILL.md")), "1.0.0");
    assert!(cfg!(windows) || mode(&home.path(PLACE).join("bin/lint").metadata().unwrap()) & 0o100 != 0);
    assert!(!home.path(PLACE).join(".env").exists());
    assert_contains(&home.brant(&["recipe", "list"]).ok().stdout, "triage");
    plugin(&home, &["remove", "house"]).ok();
    assert_eq!(std::fs::read_dir(home.path(".agents/plugins")).unwrap().count(), 0);
}

#[test]
fn hooks_in_an_update_need_consent() {
    let vendor = published();
    let user = vendor.user();
    plugin(&user, &["install", "house"]).ok();
    vendor.home.write("work/house/hooks/hooks.json", r#"{"hooks": {}}"#);
    vendor.publish(&[&house(&vendor, "1.1.0")]).ok();
    plugin(&user, &["update", "--yes"]).fails(1, "house: new needs: hooks");
    assert!(!user.path(PLACE).join("hooks").exists());
    plugin(&user, &["update", "--accept", "needs"]).ok();
    assert_contains(&user.read(&format!("{PLACE}/skills/style/SKILL.md")), "1.1.0");
    assert_eq!(std::fs::read_dir(user.path(".agents/plugins")).unwrap().count(), 1);
}

#[test]
fn the_users_own_files_are_never_replaced() {
    let vendor = published();
    let user = vendor.user();
    let notes = user.write(&format!("{PLACE}/notes.md"), "mine");
    plugin(&user, &["install", "house"]).fails(1, "did not come from an index");
    std::fs::remove_dir_all(user.path(PLACE)).unwrap();
    plugin(&user, &["install", "house"]).ok();
    std::fs::write(&notes, "mine").unwrap();
    vendor.publish(&[&house(&vendor, "1.1.0")]).ok();
    for command in ["update", "remove"] {
        plugin(&user, &[command, "house"]).fails(1, "has been changed since it was installed");
    }
    assert!(notes.exists());
}

#[test]
fn an_archive_that_escapes_links_or_swells_is_refused() {
    let cases = [
        ("tar -czPf bad.tgz --transform 's,bin/lint,../../escaped,' house", "may hold no `..`"),
        ("tar -czPf bad.tgz --transform 's,^house,..,' house", "may hold no `..`"),
        ("ln -s ../../tmp house/link && tar -czf bad.tgz house", "house/link is not a plain file"),
        (
            &stating("bundle::MAX_BYTES", "truncate -s {N} house/zeros && tar -czf bad.tgz house"),
            "it unpacks to over 32 MB",
        ),
        (
            &stating("bundle::MAX_FILES", "(cd house && touch $(seq {N})) && tar -czf bad.tgz house"),
            "may have 2000 files",
        ),
    ];
    for (script, cause) in cases {
        let vendor = published();
        succeed(Command::new("sh").args(["-c", script]).current_dir(vendor.home.path("work")));
        let archive = std::fs::read(vendor.home.path("work/bad.tgz")).unwrap();
        vendor.forge_release(|manifest| vendor.replace_file(manifest, &archive));
        let user = vendor.user();
        plugin(&user, &["install", "house"]).fails(1, cause);
        assert!(!user.path(".agents").exists());
    }
}

#[test]
fn a_folder_that_is_no_bundle_is_not_published() {
    let vendor = Vendor::new();
    let folder = house(&vendor, "1.0");
    vendor.publish(&[&folder]).fails(1, "a `version` such as \"1.2.0\"");
    house(&vendor, "1.0.0");
    std::fs::copy(vendor.home.path("work/vendor.key"), folder.join("signing.key")).unwrap();
    vendor.publish(&[&folder]).fails(1, "a secret key must not be shipped");
    std::fs::remove_file(folder.join("signing.key")).unwrap();
    std::fs::remove_file(folder.join("plugin.json")).unwrap();
    vendor.publish(&[&folder]).fails(1, "needs a plugin.json");
}

#[test]
fn logs_outlast_an_update_and_stop_a_removal() {
    let vendor = published();
    let user = vendor.user();
    plugin(&user, &["install", "house"]).ok();
    let logs = ["decisions.log", "work.log/notes.md", "out/hook.log"].map(|name| format!("{PLACE}/{name}"));
    for log in &logs {
        user.write(log, "mine");
    }
    vendor.publish(&[&house(&vendor, "1.1.0")]).ok();
    plugin(&user, &["update"]).ok();
    assert_contains(&user.read(&format!("{PLACE}/skills/style/SKILL.md")), "1.1.0");
    plugin(&user, &["remove", "house"]).fails(1, "holds logs (decisions.log, out/hook.log, work.log); move them");
    assert_eq!(logs.map(|log| user.read(&log)), ["mine"; 3]);
}

#[test]
fn a_command_for_libraries_says_what_to_do_with_a_bundle() {
    let vendor = published();
    let user = vendor.user();
    plugin(&user, &["install", "house"]).ok();
    for command in ["disable", "enable", "rollback", "isolate", "inspect"] {
        assert_contains(&plugin(&user, &[command, "house"]).fails(1, "house is a bundle").stderr, "disabledPlugins");
    }
    plugin(&user, &["lock"]).ok();
    user.write(".config/brant/settings.json", r#"{"disabledPlugins": ["house"]}"#);
    plugin(&user, &["sync", "--check"]).fails(1, "the lock pins house, which is disabled");
}
