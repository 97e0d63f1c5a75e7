//! Which version is in use: a policy's pins, bans and minimums, and an installed plugin beside the brand's.

use serde_json::{Value, json};

use super::{text, version};
use crate::support::plugins::{Unruly, library_name};
use crate::support::{Home, Run, assert_contains, plugin_command};

const HIDING: &str = "the installed unruly 1.0.0 hides the newer 2.0.0 that comes with acme";

fn under(home: &Home, policy: &str, run: Run) -> Run {
    run.env("BRANT_POLICY_FILE", home.write("work/policy.yaml", policy))
}

/// A distribution whose one plugin is `unruly`.
fn shipping(number: &str) -> Home {
    let home = Home::acme_with("name: acme", &[]);
    ship(&home, number);
    home
}

fn ship(home: &Home, number: &str) {
    home.write(&format!("dist/share/acme/plugins/{}", library_name("unruly")), std::fs::read(version(number)).unwrap());
}

fn ask(home: &Home) -> Run {
    home.acme_command(&["run", "-t", "go"]).env("ACME_PROVIDER", "unruly").env("ACME_MODEL", "version")
}

#[test]
fn pins_bans_and_minimums_bind_at_install_rollback_and_load() {
    let refused = Unruly::named("unruly").with("version", "1.0.0+again").marker("loaded").build();
    for (policy, rule) in [
        ("plugin_pins: {unruly: 2.0.0}", "plugin_pins"),
        ("plugin_minimums: {unruly: 1.0.1}", "plugin_minimums"),
        ("\u{feff}plugin_bans:\r\n  - unruly@1.0.0\r\n", "plugin_bans: [unruly@1.0.0]"),
    ] {
        let home = Home::new();
        let refusal = format!("the plugin unruly 1.0.0+again is not allowed by policy (`{rule}");
        let under = |run| under(&home, policy, run);
        under(home.plugin(&["install", "--trust", text(&refused)])).fails(1, &refusal);
        under(home.ask_unruly("version").plugin(&refused)).fails(1, &refusal);
        home.install(&refused, &["--trust"]);
        // A start notes that nothing installed needs reading, which must not hide it from a policy.
        home.plugin(&["list"]).ok();
        under(home.ask_unruly("version")).fails(1, &refusal);
        home.plugin(&["disable", "unruly"]).ok();
        under(home.plugin(&["enable", "unruly"])).fails(1, &refusal);

        under(home.plugin(&["install", text(&version("2.0.0"))])).ok();
        under(home.plugin(&["enable", "unruly"])).ok();
        under(home.plugin(&["rollback", "unruly"])).fails(1, &refusal);
        assert_eq!(under(home.ask_unruly("version")).ok().stdout.trim(), "version 2.0.0");
        assert!(!home.path("work/loaded").exists());
    }
}

#[test]
fn a_policy_binds_a_bundled_plugin_too_and_its_replacement_ends_the_warning() {
    let home = Home::new();
    let list = |policy| under(&home, policy, home.plugin(&["list"])).ok();
    let banned = list("plugin_bans: [openai]");
    assert_contains(&banned.stderr, "plugin_bans: [openai]");
    assert!(!banned.stdout.lines().any(|line| line.starts_with("openai ")));

    let policy = "plugin_minimums: {openai: 1.0.0}";
    assert_contains(&list(policy).stderr, "plugin_minimums");
    under(&home, policy, home.plugin(&["install", "--yes", text(&Unruly::named("openai").build())])).ok();
    assert_eq!(list(policy).stderr, "");
    assert_contains(home.listed("openai")["data"].as_str().unwrap(), "openai@unsigned");
    under(&home, policy, home.plugin(&["rollback", "openai"])).fails(1, "plugin_minimums");
}

#[test]
fn a_rule_that_could_bind_nothing_is_refused_with_its_line() {
    let home = Home::new();
    for (policy, cause) in [
        ("plugin_bans: [Unruly]", "is no plugin's name; use lower-case"),
        ("plugin_bans: [unruly@1.0]", "must be like 1.2.0"),
        ("plugin_pins: {'un*': 1.0.0}", "is no plugin's name"),
        ("plugin_pins: {unruly: 1.2}", "must be like 1.2.0"),
        ("plugin_minimums: {unruly: v1.2.0}", "must be like 1.2.0"),
    ] {
        let stderr = under(&home, &format!("contact: it\n{policy}"), home.plugin(&["list"])).fails(1, cause).stderr;
        assert_contains(&stderr, "policy.yaml:2:");
    }
}

#[test]
fn an_installed_plugin_never_hides_the_brands_newer_one_in_silence() {
    let home = shipping("0.9.0");
    let plugin = |args: &[&str]| home.acme_command(&plugin_command(args));
    let own = version("1.0.0");
    plugin(&["install", "--yes", text(&own)]).ok();
    assert!(!ask(&home).ok().stderr.contains("hides"));

    ship(&home, "2.0.0");
    assert_contains(&ask(&home).ok().stderr, HIDING);
    let doctor = home.acme_command(&["doctor"]).env("ACME_PROVIDER", "unruly").env("ACME_MODEL", "version").output();
    assert_contains(&(doctor.stdout + &doctor.stderr), HIDING);
    plugin(&["disable", "unruly"]).ok();
    assert_contains(&ask(&home).ok().stdout, "version 2.0.0");
    plugin(&["enable", "unruly"]).ok();

    plugin(&["install", "--yes", text(&own)]).fails(1, "1.0.0 is older than the 2.0.0 that comes with the program");
    plugin(&["install", "--accept", "downgrade", text(&own)]).ok();
    assert!(!ask(&home).ok().stderr.contains("hides"));
    assert_contains(&plugin(&["list"]).ok().stderr, HIDING);
    ship(&home, "3.0.0");
    assert_contains(&ask(&home).ok().stderr, "hides the newer 3.0.0");
}

#[cfg(unix)]
#[test]
fn a_fix_signed_with_the_brands_update_key_keeps_the_shipped_plugins_data_and_trust() {
    let home = Home::new();
    let [fix, unrelated] = [version("2.0.0"), Unruly::named("other").build()].map(|file| home.signed(&file, "release"));
    let key = home.read("work/release.pub").lines().last().unwrap().to_owned();
    let user = shipping("1.0.0");
    user.write("dist/share/acme/inventory.json", json!({"update_keys": [key]}).to_string());
    let rows = || user.acme_command(&["plugin", "list", "--format", "json"]).ok().json();
    let shipped = rows()[0].clone();
    for file in [fix, unrelated] {
        user.acme_command(&["plugin", "install", text(&file)]).ok();
    }
    let facts = |row: &Value| json!([row["name"], row["source"], row["trusted"], row["data"] == shipped["data"]]);
    let expected = [json!(["unruly", "installed", true, true]), json!(["other", "installed", false, false])];
    assert_eq!(Vec::from_iter(rows().as_array().unwrap().iter().map(facts)), expected);
}
