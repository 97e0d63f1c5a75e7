//! `publish`, `withdraw` and `renew`, to a folder.

use std::env::consts::OS;

use std::path::Path;

use serde_json::json;

use super::{Vendor, for_another_machine, found, greedy_nova, hash_of, listed, nova, plugin, text};
use crate::support::plugins::Unruly;
use crate::support::{MUST_TRUST, Output, assert_contains, assert_mode};

#[test]
fn a_version_holds_every_platform_and_never_changes() {
    let vendor = Vendor::new();
    let (foreign, platform) = for_another_machine(&vendor.home, &nova("1.0.0"));
    let said = vendor.publish(&[&nova("1.0.0"), &foreign]).ok().stdout;
    assert_contains(&said, &format!("Published nova 1.0.0 for {OS}-aarch64, {OS}-x86_64."));
    assert_contains(&said, &format!("plugin index add NAME {} --key {}", vendor.index, vendor.public_key()));
    let release = vendor.catalogue()["releases"][0].clone();
    assert_eq!(release["hashes"][platform], hash_of(&foreign));

    vendor.publish(&[&greedy_nova("1.0.0")]).fails(1, "a version never changes");
    vendor.publish(&[&nova("1.0.0")]).fails(1, "a version never changes");
    assert_contains(&vendor.publish(&[&foreign, &nova("1.0.0")]).ok().stdout, "before, with the same files");
    vendor.command(&["publish", "--skip-published", text(&greedy_nova("1.0.0")), text(&nova("1.1.0"))]).ok();
    assert_eq!(vendor.catalogue()["releases"][0], release);
    assert_eq!(found(&vendor.user(), &[]), ["nova 1.1.0"]);
}

#[test]
fn the_platforms_of_a_version_ask_for_the_same() {
    let vendor = Vendor::new();
    let (foreign, _) = for_another_machine(&vendor.home, &greedy_nova("1.0.0"));
    vendor.publish(&[&nova("1.0.0"), &foreign]).fails(1, "another file of nova 1.0.0 has other needs");
}

#[test]
fn a_plugin_that_fails_its_check_is_not_published() {
    let vendor = Vendor::new();
    let crashing = Unruly::named("crashing").fault("segfault", "open").build();
    vendor.publish(&[&nova("1.0.0"), &crashing]).fails(1, "nothing was published: crashing failed");
    assert!(!Path::new(&vendor.index).exists());
}

#[test]
fn publishers_at_once_lose_nothing() {
    let vendor = Vendor::new();
    let versions = ["1.0.0", "1.1.0", "1.2.0", "2.0.0"];
    let libraries = versions.map(nova);
    for child in libraries.map(|library| vendor.publish(&[&library]).spawn()) {
        Output::of(child).expect(0);
    }
    let catalogue = vendor.catalogue();
    let published = Vec::from_iter(catalogue["releases"].as_array().unwrap().iter().map(|it| it["version"].clone()));
    assert_eq!(json!([catalogue["serial"], published]), json!([4, versions]));
}

#[cfg(unix)]
#[test]
fn a_publish_that_is_killed_while_it_writes_leaves_the_index_whole() {
    let mut vendor = Vendor::with(&[&nova("1.0.0")]);
    let padded = [std::fs::read(nova("1.1.0")).unwrap(), vec![0; 1 << 20]].concat();
    let (next, _) = for_another_machine(&vendor.home, &vendor.home.write("work/padded.so", padded));
    let before = std::fs::read(vendor.tags_file()).unwrap();
    vendor.home.prepare_runs("ulimit -f 200");
    assert_ne!(vendor.publish(&[&next]).output().status, Some(0));
    assert_eq!(std::fs::read(vendor.tags_file()).unwrap(), before);
    plugin(&vendor.user(), &["install", "nova"]).ok();

    vendor.home.starter.clear();
    vendor.publish(&[&next]).ok();
}

#[test]
fn a_library_keeps_the_signature_of_its_own_publisher() {
    let vendor = Vendor::new();
    let library = vendor.home.write("work/nova.so", std::fs::read(nova("1.0.0")).unwrap());
    plugin(&vendor.home, &["keygen", "author.key"]).ok();
    plugin(&vendor.home, &["sign", "nova.so", "--key", "author.key"]).ok();
    vendor.publish(&[&library]).ok();

    let user = vendor.user();
    let [author, index] = ["work/author.pub", "work/vendor.pub"].map(|file| vendor.home.path(file));
    plugin(&user, &["install", "nova", "--key", text(&index)]).fails(1, "has another signer");
    plugin(&user, &["install", "nova", "--key", text(&author)]).ok();
    assert_eq!(listed(&user, "nova")["trusted"], MUST_TRUST);
    plugin(&user, &["trust", text(&author)]).ok();
    assert_eq!(listed(&user, "nova")["trusted"], true);
}

#[test]
fn only_its_own_key_changes_an_index_and_never_from_an_older_state() {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let stranger = Vendor { index: vendor.index.clone(), ..Vendor::new() };
    stranger.command(&["withdraw", "nova@1.0.0"]).fails(1, "the catalogue has another signer");

    let before = std::fs::read(vendor.tags_file()).unwrap();
    vendor.command(&["withdraw", "nova"]).fails(1, "give a whole version");
    vendor.command(&["withdraw", "nova@9.0.0"]).fails(1, "the index has no nova 9.0.0");
    vendor.command(&["withdraw", "nova@1.0.0"]).ok();
    vendor.publish(&[&nova("1.0.0")]).fails(1, "never changes or comes back");
    std::fs::write(vendor.tags_file(), before).unwrap();
    vendor.command(&["renew"]).fails(1, "older than one seen before");
}

#[test]
fn a_long_life_is_kept_until_another_is_asked_for() {
    let vendor = Vendor::new();
    vendor.command(&["renew"]).fails(1, "there is no index");
    vendor.command(&["publish", text(&nova("1.0.0")), "--expires", "2999-01-31"]).ok();
    assert_contains(&vendor.publish(&[&nova("1.1.0")]).ok().stdout, "serial 2, and expires on 2999-01-31");
    vendor.command(&["renew", "--expires", "2001-01-01"]).fails(2, "in the past");
    assert!(!vendor.command(&["renew", "--expires", "30d"]).ok().stdout.contains("2999"));
}

#[cfg(unix)]
#[test]
fn a_web_server_can_read_the_folder_and_other_files_in_it_are_safe() {
    let mut vendor = Vendor::new();
    vendor.home.prepare_runs("umask 022");
    vendor.home.write("work/index/index.json", r#"{"mine": true}"#);
    vendor.publish(&[&nova("1.0.0")]).fails(1, "index.json: not an OCI layout's");
    assert_eq!(vendor.home.read("work/index/index.json"), r#"{"mine": true}"#);

    std::fs::remove_file(vendor.tags_file()).unwrap();
    vendor.publish(&[&nova("1.0.0")]).ok();
    for file in [vendor.tags_file(), vendor.blob_file(&hash_of(&nova("1.0.0")))] {
        assert_mode(file, 0o644);
    }
}
