//! What a policy says of indexes and locks.

use super::{Vendor, listed, lock_of, nova, plugin, text};
use crate::support::plugins::Unruly;
use crate::support::{Home, Run, assert_contains};

fn under(policy: &str, home: &Home, args: &[&str]) -> Run {
    plugin(home, args).env("BRANT_POLICY_FILE", home.write("policy.yaml", policy))
}

#[test]
fn a_policy_sets_indexes_and_closes_the_others() {
    let approved = Vendor::with(&[&nova("1.0.0")]);
    let other = Vendor::with(&[&nova("1.1.0")]);
    let home = other.user();
    plugin(&home, &["install", "nova"]).ok();
    plugin(&home, &["lock"]).ok();
    plugin(&home, &["remove", "nova"]).ok();
    let allowed = format!("{}/*", text(&approved.home.path("work")));
    let policy = format!("{}allowed_indexes: ['{allowed}']", approved.as_yaml());

    let add = |place: &str| under(&policy, &home, &["index", "add", "mine", place, "--key", &other.public_key()]);
    add(&other.index).fails(1, "is not allowed by policy (`allowed_indexes");
    add(&allowed.replace('*', &format!("../../../../../..{}", other.index))).fails(1, "is not allowed by policy");
    under(&policy, &home, &["sync"]).fails(1, "is not allowed by policy");
    under(&policy, &home, &["sync", "--from", &other.index]).fails(1, "is not allowed by policy");
    under(&policy, &home, &["install", "nova"]).ok();
    assert_eq!(listed(&home, "nova")["version"], "1.0.0");
    under(&policy, &Home::new(), &["index", "remove", "acme"]).fails(1, "is set by the policy");
    under("indexes: {acme: {location: x, key: acme.pub}}", &home, &["search"]).fails(1, "the second line of its .pub");
}

#[test]
fn a_name_and_an_update_go_to_the_version_that_the_policy_allows() {
    let vendor = Vendor::with(&[&nova("1.0.0"), &nova("1.1.0"), &nova("2.0.0")]);
    let home = vendor.user();
    under("plugin_pins: {nova: 1.1.0}", &home, &["install", "nova"]).ok();
    assert_eq!(listed(&home, "nova")["version"], "1.1.0");
    under("plugin_pins: {nova: 1.1.0}", &home, &["install", "nova@2"]).fails(1, "plugin_pins");
    under("plugin_pins: {nova: 1.0.0}", &home, &["update", "--accept", "downgrade"]).ok();
    assert_eq!(listed(&home, "nova")["version"], "1.0.0");
}

#[test]
fn a_policy_that_demands_a_lock_admits_nothing_else() {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let lead = vendor.user();
    plugin(&lead, &["install", "nova"]).ok();
    plugin(&lead, &["lock"]).ok();
    vendor.publish(&[&nova("1.1.0")]).ok();

    let home = vendor.user();
    plugin(&home, &["install", "nova"]).ok();
    std::fs::copy(lock_of(&lead), home.path("team.lock")).unwrap();
    let policy = "plugin_lock: team.lock";
    let refusal = "in a build that the lock does not pin, is not allowed by policy";
    let list = under(policy, &home, &["list"]).ok();
    assert_contains(&list.stderr, refusal);
    assert!(list.stdout.contains("openai") && !list.stdout.contains("nova"));

    let other = Unruly::named("other").build();
    under(policy, &home, &["install", text(&other), "--trust"]).fails(1, refusal);
    assert_contains(&under(policy, &home, &["list"]).plugin(&other).ok().stderr, "the plugin other");
    under(policy, &home, &["sync"]).ok();
    assert_contains(&under(policy, &home, &["list"]).ok().stdout, "nova");
    under(policy, &home, &["install", "nova@1.1.0"]).fails(1, refusal);
    under(policy, &home, &["rollback", "nova"]).fails(1, refusal);

    let list = under("plugin_lock: lost.lock", &home, &["list"]).ok();
    assert!(list.stderr.contains("lost.lock") && !list.stdout.contains("nova"));
}
