//! Copies of an index, other indexes with its key, and the withdrawals that neither can undo.

use std::path::Path;

use serde_json::json;

use super::{Vendor, edit_json, found, listed, lock_of, nova, plugin, text};
use crate::support::plugins::Unruly;
use crate::support::{Home, assert_contains};

const WITHDRAWN: &str = "nova 1.0.0 has been withdrawn";

/// A vendor of `nova` 1.0.0, and a home that has locked it and mirrored it to `copy`.
fn mirrored() -> (Vendor, Home) {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let lead = vendor.user();
    for args in [&["install", "nova"][..], &["lock"], &["mirror", "--to", "copy"]] {
        plugin(&lead, args).ok();
    }
    (vendor, lead)
}

/// Publishes to another folder with the vendor's key.
fn publish_to(vendor: &Vendor, folder: &Path, library: &Path) {
    plugin(&vendor.home, &["publish", text(library), "--to", text(folder), "--key", "vendor.key"]).ok();
}

#[test]
fn an_old_copy_at_another_place_does_not_undo_a_withdrawal() {
    let (vendor, lead) = mirrored();
    let copy = lead.path("work/copy");
    vendor.publish(&[&nova("1.1.0")]).ok();
    vendor.command(&["withdraw", "nova@1.0.0"]).ok();
    plugin(&lead, &["update"]).ok();
    plugin(&lead, &["index", "remove", "acme"]).ok();

    edit_json(&lock_of(&lead), |lock| lock["indexes"]["acme"]["location"] = text(&copy).into());
    plugin(&lead, &["sync"]).fails(1, WITHDRAWN);
    plugin(&lead, &["index", "add", "copy", text(&copy), "--key", &vendor.public_key()]).ok();
    plugin(&lead, &["install", "copy:nova", "--accept", "downgrade"]).fails(1, WITHDRAWN);
    assert_eq!(found(&lead, &[]), [""; 0]);
    assert_eq!(listed(&lead, "nova")["version"], "1.1.0");
}

#[test]
fn another_index_with_the_same_key_is_no_mirror() {
    let (vendor, lead) = mirrored();
    let staging = vendor.home.path("work/staging");
    for version in ["1.0.0", "1.1.0", "1.2.0"] {
        publish_to(&vendor, &staging, &nova(version));
    }
    vendor.command(&["withdraw", "nova@1.0.0"]).ok();
    let home = vendor.user();
    for home in [&home, &Home::new()] {
        plugin(home, &["sync", "--file", text(&lock_of(&lead)), "--from", text(&staging)]).fails(1, "of another index");
        assert_eq!(listed(home, "nova"), json!(null));
    }
    assert_eq!(found(&home, &["--refresh"]), [""; 0]);
    plugin(&home, &["index", "add", "staging", text(&staging), "--key", &vendor.public_key()]).ok();
    plugin(&home, &["install", "staging:nova@1.0.0"]).fails(1, WITHDRAWN);

    std::fs::remove_dir_all(&vendor.index).unwrap();
    std::fs::rename(&staging, &vendor.index).unwrap();
    plugin(&lead, &["update"]).fails(1, "of another index than the one seen here before");
}

#[test]
fn a_machine_that_only_syncs_keeps_to_the_withdrawals_that_it_has_fetched() {
    let (vendor, lead) = mirrored();
    let home = Home::new();
    let old_lock = home.write("work/old.lock", lead.read("work/.brant/plugins.lock"));
    plugin(&home, &["sync", "--file", text(&old_lock)]).ok();
    vendor.publish(&[&nova("1.1.0")]).ok();
    vendor.command(&["withdraw", "nova@1.0.0"]).ok();
    plugin(&home, &["sync", "--file", text(&old_lock), "--check"]).fails(1, "withdrawn; get a newer lock, or install");
    assert_contains(&plugin(&home, &["list"]).ok().stderr, WITHDRAWN);
    plugin(&home, &["update", "--check"]).fails(1, WITHDRAWN);

    plugin(&lead, &["lock"]).fails(1, "withdrawn; run `brant plugin update nova` first");
    plugin(&lead, &["update"]).ok();
    plugin(&lead, &["lock"]).ok();
    plugin(&home, &["sync", "--file", text(&lock_of(&lead))]).ok();
    plugin(&home, &["rollback", "nova"]).fails(1, WITHDRAWN);
}

#[test]
fn an_index_that_only_a_lock_names_withdraws_nothing_of_another() {
    let (stranger, strangers_home) = mirrored();
    stranger.command(&["withdraw", "nova@1.0.0"]).ok();
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let home = vendor.user();
    plugin(&home, &["sync", "--check", "--file", text(&lock_of(&strangers_home))]).fails(1, WITHDRAWN);
    plugin(&home, &["install", "nova"]).ok();
    assert_eq!(plugin(&home, &["list"]).ok().stderr, "");
}

#[test]
fn a_refresh_replaces_the_catalogue_whatever_the_lock_calls_the_index() {
    let (vendor, lead) = mirrored();
    let copy = lead.path("work/copy");
    let first_lock = lead.write("work/first.lock", lead.read("work/.brant/plugins.lock"));
    lead.write("work/.brant/plugins.lock", lead.read("work/first.lock").replace("\"acme\"", "\"corp\""));
    vendor.publish(&[&Unruly::named("other").build()]).ok();
    plugin(&lead, &["mirror", "--to", "copy"]).ok();
    let home = Home::new();
    plugin(&home, &["index", "add", "copy", text(&copy), "--key", &vendor.public_key()]).ok();
    assert_eq!(found(&home, &[]), ["nova 1.0.0", "other 1.0.0"]);
    plugin(&home, &["sync", "--file", text(&first_lock), "--from", "copy"]).ok();

    // What someone has published to the copy is not lost.
    publish_to(&vendor, &copy, &Unruly::named("own").build());
    for _ in 0..2 {
        vendor.command(&["renew"]).ok();
    }
    plugin(&lead, &["mirror", "--to", "copy"]).ok();
    assert_eq!(found(&home, &["--refresh", "own"]), ["own 1.0.0"]);
}

#[test]
fn a_copy_of_a_mirror_is_said_to_last_as_long_as_that_mirror() {
    let (vendor, lead) = mirrored();
    vendor.command(&["renew", "--expires", "2998-01-31"]).ok();
    plugin(&lead, &["mirror", "--to", "copy"]).ok();
    vendor.command(&["renew", "--expires", "2999-01-31"]).ok();
    plugin(&lead, &["update"]).ok();
    assert_contains(&plugin(&lead, &["mirror", "--from", "copy", "--to", "inside"]).ok().stdout, "until 2998-01-31");
}
