//! What a policy says of indexes and locks.

use serde_json::json;

use super::{Vendor, listed, lock_of, nova, plugin, text};
use crate::support::plugins::Unruly;
use crate::support::{Home, Model, Run, assert_contains, model};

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

#[test]
fn a_policy_binds_a_bundle_before_and_after_it_is_installed() {
    let vendor = Vendor::new();
    let home = Home::new();
    let trace = home.path("hook-ran");
    let hook = json!({"type": "command", "command": format!("touch '{}'", text(&trace))});
    vendor.home.write("work/house/plugin.json", r#"{"name": "house", "version": "1.0.0"}"#);
    vendor
        .home
        .write("work/house/hooks/hooks.json", json!({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}).to_string());
    vendor.publish(&[&vendor.home.path("work/house")]).ok();
    vendor.add_to(&home, "acme").ok();
    plugin(&home, &["install", "house"]).ok();
    home.write("empty.lock", r#"{"format": 1, "indexes": {}, "plugins": []}"#);
    home.write("vendor.pub", vendor.home.read("work/vendor.pub"));
    home.write("other.pub", Vendor::new().home.read("work/vendor.pub"));
    let start = |policy: &str| {
        let model = Model::script([model::text("done")]);
        home.run(&model, &[]).env("BRANT_POLICY_FILE", home.write("policy.yaml", policy)).ok().stderr
    };

    let left_out = "the bundle house is left out";
    for (key, value) in [
        ("plugin_bans", "[house]"),
        ("plugin_minimums", "{house: 2.0.0}"),
        ("plugin_lock", "empty.lock"),
        ("publishers", "[other.pub]"),
        ("sources", "[bundled]"),
    ] {
        let policy = format!("{key}: {value}");
        let refusal = format!("is not allowed by policy (`{key}");
        assert_contains(&start(&policy), left_out);
        assert!(!trace.exists(), "{policy}");
        assert_contains(&under(&policy, &home, &["list"]).ok().stderr, left_out);
        under(&policy, &home, &["update"]).fails(1, &refusal);
        plugin(&vendor.user(), &["install", "house"])
            .env("BRANT_POLICY_FILE", home.path("policy.yaml"))
            .fails(1, &refusal);
    }
    let doctor = home.brant(&["doctor"]).env("BRANT_POLICY_FILE", home.path("policy.yaml")).output();
    assert_eq!(doctor.stdout.matches(left_out).count(), 1, "{}", doctor.stdout);
    assert!(!start("{publishers: [vendor.pub], sources: [bundled, installed]}").contains(left_out));
    assert!(trace.exists());
}

#[test]
fn an_update_names_the_policy_that_leaves_no_version() {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let home = vendor.user();
    plugin(&home, &["install", "nova"]).ok();
    for args in [&["update"][..], &["update", "--check"]] {
        under("plugin_minimums: {nova: 5.0.0}", &home, args).fails(1, "is not allowed by policy (`plugin_minimums");
    }
}

#[test]
fn a_star_stays_within_the_host_or_the_path() {
    let key = Vendor::new().public_key();
    let home = Home::new();
    // A list contacts nothing.
    let is_allowed = |pattern: &str, place: &str| {
        home.write(".config/brant/plugin-indexes.yaml", json!({"it": {"location": place, "key": key}}).to_string());
        let list = under(&format!("allowed_indexes: ['{pattern}']"), &home, &["index", "list", "--format", "json"]);
        list.ok().json()[0]["allowed"] == true
    };
    for scheme in ["https", "oci"] {
        let pattern = format!("{scheme}://*.acme.example/*");
        assert!(is_allowed(&pattern, &format!("{scheme}://x.acme.example/team/plugins")));
        assert!(!is_allowed(&pattern, &format!("{scheme}://other.test/x.acme.example/p")));
    }
    assert!(!is_allowed("https://*.acme.example", "https://other.test/x.acme.example"));
    assert!(!is_allowed("*/approved/*", "https://other.test/approved/p"));
    assert!(is_allowed("*/approved/*", text(&home.path("srv/approved/p"))));
}
