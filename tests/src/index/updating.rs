//! `update`, and what becomes of an installed version that is withdrawn.

use super::{Vendor, ask_nova, greedy_nova, listed, nova, plugin, text};
use crate::support::plugins::Unruly;
use crate::support::{Home, assert_contains};

fn with_nova_installed() -> (Vendor, Home) {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let user = vendor.user();
    plugin(&user, &["install", "nova"]).ok();
    (vendor, user)
}

#[test]
fn a_check_tells_and_an_update_installs() {
    let (vendor, user) = with_nova_installed();
    assert_eq!(plugin(&user, &["update"]).ok().stdout, "There is nothing to update.\n");
    vendor.publish(&[&nova("1.1.0"), &nova("2.0.0-rc.1")]).ok();
    assert_eq!(plugin(&user, &["update", "--check"]).ok().stdout, "nova 1.0.0 -> 1.1.0 (acme)\n");
    assert_eq!(ask_nova(&user), "version 1.0.0");
    plugin(&user, &["update", "nova"]).ok();
    assert_eq!(ask_nova(&user), "version 1.1.0");
}

#[cfg(unix)]
#[test]
fn wider_needs_stop_one_update_and_not_the_others() {
    let (vendor, user) = with_nova_installed();
    let other = |version: &str| Unruly::named("other").with("version", version).build();
    vendor.publish(&[&other("1.0.0")]).ok();
    plugin(&user, &["install", "other"]).ok();
    vendor.publish(&[&greedy_nova("1.1.0"), &other("1.1.0")]).ok();

    assert_contains(&plugin(&user, &["update", "--check"]).ok().stdout, "1.1.0 (acme); new needs: read $WORKSPACE");
    plugin(&user, &["update", "--yes"]).fails(1, "nova: new needs: read $WORKSPACE");
    assert_eq!([&listed(&user, "nova")["version"], &listed(&user, "other")["version"]], ["1.0.0", "1.1.0"]);
    plugin(&user, &["update", "--accept", "needs"]).ok();
    assert_eq!(ask_nova(&user), "version 1.1.0");
}

#[test]
fn another_signer_stops_an_update() {
    let (vendor, user) = with_nova_installed();
    let library = vendor.home.write("work/nova.so", std::fs::read(nova("1.1.0")).unwrap());
    plugin(&vendor.home, &["keygen", "buyer.key"]).ok();
    plugin(&vendor.home, &["sign", "nova.so", "--key", "buyer.key"]).ok();
    vendor.publish(&[&library]).ok();
    plugin(&user, &["update", "--yes"]).fails(1, "nova: another signer");
    assert_eq!(ask_nova(&user), "version 1.0.0");
    plugin(&user, &["update", "--accept", "signer"]).ok();
    assert_eq!(ask_nova(&user), "version 1.1.0");
}

#[test]
fn an_installed_version_that_is_withdrawn_is_named_and_not_returned_to() {
    let (vendor, user) = with_nova_installed();
    vendor.publish(&[&nova("1.1.0")]).ok();
    plugin(&user, &["update"]).ok();
    vendor.command(&["withdraw", "nova@1.1.0", "--reason", "it leaks"]).ok();

    let named = "the installed nova 1.1.0 has been withdrawn (it leaks)";
    assert_contains(&plugin(&user, &["update", "--check"]).fails(1, named).stdout, "nova 1.1.0 -> 1.0.0");
    assert_contains(&plugin(&user, &["list"]).ok().stderr, named);
    assert_contains(&user.brant(&["doctor"]).output().stdout, "nova 1.1.0 has been withdrawn");
    plugin(&user, &["update"]).fails(1, "--accept downgrade");
    plugin(&user, &["update", "--accept", "downgrade"]).ok();
    plugin(&user, &["rollback", "nova"]).fails(1, "nova 1.1.0 has been withdrawn");
    assert_eq!(ask_nova(&user), "version 1.0.0");

    vendor.command(&["withdraw", "nova@1.0.0"]).ok();
    plugin(&user, &["update"]).fails(1, "no other version is on offer; run `brant plugin remove nova`");
}

#[test]
fn an_index_replaces_neither_a_file_nor_a_builtin_plugin_unasked() {
    let vendor = Vendor::with(&[&nova("1.1.0"), &Unruly::named("openai").with("version", "9.0.0").build()]);
    let user = vendor.user();
    plugin(&user, &["install", text(&nova("1.0.0"))]).ok();
    assert_eq!(plugin(&user, &["update", "--yes"]).ok().stdout, "There is nothing to update.\n");
    plugin(&user, &["update", "nova"]).fails(1, "not from an index");
    plugin(&user, &["update", "openai"]).fails(1, "did not come from an index");
}
