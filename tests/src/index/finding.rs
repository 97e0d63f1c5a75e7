//! `index`, `search` and `install` of a name.

use serde_json::json;

use super::{Vendor, ask_nova, for_another_machine, found, hash_of, listed, nova, plugin};
use crate::support::plugins::Unruly;
use crate::support::{Home, MUST_TRUST, assert_contains};

#[test]
fn a_plugin_is_found_installed_by_name_and_run() {
    let vendor = Vendor::with(&[&nova("1.0.0"), &nova("1.1.0"), &nova("2.0.0-rc.1")]);
    let user = vendor.user();
    assert_eq!(plugin(&user, &["search", "MISBEHAVES"]).ok().stdout, "nova  1.1.0  acme  Misbehaves\n");
    plugin(&user, &["install", "nova"]).ok();
    assert_eq!(ask_nova(&user), "version 1.1.0");
    let row = listed(&user, "nova");
    assert_eq!(
        json!([row["hash"], row["origin"], row["trusted"]]),
        json!([hash_of(&nova("1.1.0")), vendor.index, MUST_TRUST])
    );

    plugin(&user, &["install", "nova@3"]).fails(1, "the index has no nova 3; it has 2.0.0-rc.1, 1.1.0, 1.0.0");
    plugin(&user, &["install", "nova@1.0"]).fails(1, "a downgrade");
    plugin(&user, &["install", "nova@2.0.0-rc.1"]).ok();
    assert_eq!(ask_nova(&user), "version 2.0.0-rc.1");
    plugin(&user, &["install", "novo"]).fails(1, "no index has `novo`");
}

#[test]
fn a_terminal_is_asked_first() {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let user = vendor.user();
    let mut terminal = plugin(&user, &["install", "nova"]).on_terminal(100);
    terminal.sees("Grant this and install?");
    terminal.press("n");
    terminal.ends(1);
    assert_eq!(listed(&user, "nova"), json!(null));
}

#[test]
fn a_name_in_two_indexes_or_of_a_file_is_never_guessed() {
    let user = Vendor::with(&[&nova("1.0.0")]);
    let other = Vendor::with(&[&nova("1.1.0")]);
    let home = user.user();
    other.add_to(&home, "other").ok();
    plugin(&home, &["install", "nova"]).fails(1, "more than one index; write acme:nova or other:nova");
    std::fs::remove_file(other.tags_file()).unwrap();
    plugin(&home, &["install", "nova"]).fails(1, "to ask one index alone, write INDEX:nova");
    home.write("work/nova", std::fs::read(nova("2.0.0")).unwrap());
    plugin(&home, &["install", "nova"]).fails(1, "`nova` is also a file here");
    plugin(&home, &["install", "acme:nova"]).ok();
    assert_eq!(listed(&home, "nova")["version"], "1.0.0");
}

#[test]
fn an_index_is_added_only_with_its_key_and_can_be_removed() {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let home = Home::new();
    plugin(&home, &["search"]).fails(1, "plugin index add NAME INDEX --key");
    let add = |place: &str, key: &str| plugin(&home, &["index", "add", "acme", place, "--key", key]);
    let key = vendor.public_key();
    add(&vendor.index, &Vendor::new().public_key()).fails(1, "the catalogue has another signer");
    add("nowhere", &key).fails(1, "there is no catalogue");
    add("oci://127.0.0.1:1/plugins:latest", &key).fails(1, "with no tag");
    assert!(!add("http://me:hunter2@127.0.0.1:1/", &key).fails(1, "no login").stderr.contains("hunter2"));
    add(&vendor.index, &key).ok();
    vendor.add_to(&home, "again").fails(1, "there already is the index acme");

    let expected = json!([{"name": "acme", "location": vendor.index, "key": key, "set_by": "user", "allowed": true}]);
    assert_eq!(plugin(&home, &["index", "list", "--format", "json"]).ok().json(), expected);
    plugin(&home, &["install", "nova"]).ok();
    plugin(&home, &["index", "remove", "acme"]).ok();
    plugin(&home, &["index", "remove", "acme"]).fails(1, "no index is called `acme`");
    plugin(&home, &["update", "nova"]).fails(1, "has not been added");
    assert_eq!(ask_nova(&home), "version 1.0.0");
}

#[test]
fn a_search_wants_every_word_ranks_names_first_and_sees_a_folder_change() {
    let about = |name, description: &str| Unruly::named(name).with("description", description).build();
    let vendor = Vendor::with(&[&about("atlas", "Maps for Nova\n\u{1b}[2Jand more"), &nova("1.0.0")]);
    let user = vendor.user();
    assert_eq!(found(&user, &["nova"]), ["nova 1.0.0", "atlas 1.0.0"]);
    assert_eq!(plugin(&user, &["search", "nova maps"]).ok().stdout, "atlas  1.0.0  acme  Maps for Nova ␛[2Jand more\n");

    vendor.publish(&[&for_another_machine(&vendor.home, &nova("2.0.0")).0]).ok();
    assert_contains(&plugin(&user, &["search", "nova"]).ok().stdout, "2.0.0  acme  (not for this platform)");
    vendor.command(&["withdraw", "atlas@1.0.0"]).ok();
    assert_eq!(found(&user, &["maps"]), [""; 0]);
}
