//! `plugin check`: every plugin of ours passes, and each fault of the unruly one is found.

use std::path::Path;

use serde_json::json;

use crate::support::plugins::{self, Unruly};
use crate::support::{Home, Output, assert_contains};

fn check(file: &Path, flags: &[&str]) -> Output {
    let home = Home::new();
    let output = home.brant(&[&["plugin", "check", file.to_str().unwrap()], flags].concat()).output();
    assert_eq!(std::fs::read_dir(home.path("tmp")).unwrap().count(), 0, "temporary files are left");
    output
}

#[track_caller]
pub fn passes(file: &Path) {
    let output = check(file, &["--timeout", "120"]).expect(0);
    assert!(output.stdout.lines().skip(1).all(|line| line.starts_with("  ok ")), "{}", output.stdout);
}

/// Expects the check called `name` to fail with `reason`.
#[track_caller]
fn finds(plugin: Unruly, name: &str, reason: &str) {
    let output = check(&plugin.build(), &["--timeout", "120"]).expect(1);
    assert_contains(&output.stdout, &format!("  FAIL  {name}\n        {reason}"));
}

#[test]
fn every_bundled_plugin_passes() {
    let home = Home::new();
    let bundle = home.brant(&["plugin", "list", "--format", "json"]).ok().json();
    assert_ne!(bundle, json!([]));
    bundle.as_array().unwrap().iter().for_each(|plugin| passes(plugin["path"].as_str().unwrap().as_ref()));
}

#[test]
fn the_examples_and_the_frozen_plugin_pass() {
    let files = [plugins::example_guard(), plugins::example_command(), plugins::unruly()];
    for file in
        files.into_iter().chain(["redact", "lint", "standup"].map(plugins::example)).chain(plugins::all_frozen())
    {
        passes(&file);
    }
}

#[test]
fn each_fault_is_found() {
    const SCHEMAS: &str = "replies fit their schemas";
    let statuses = if cfg!(unix) { ["signal: 11", "exit status: 7)", "signal: 6"] } else { ["exit code: "; 3] };
    let [crashed, exited, aborted] = statuses.map(|status| format!("provider u: it ended the process ({status}"));
    for (fault, method, name, reason) in [
        ("segfault", "open", "it loads, opens and closes", crashed.as_str()),
        ("exit", "close", "it loads, opens and closes", &exited),
        ("invalid_json", "tools/list", SCHEMAS, "extension u: `tools/list`: a reply is not valid JSON"),
        ("misshapen", "tools/list", SCHEMAS, "extension u: `tools/list`: the result does not fit its schema"),
        ("cut", "provider/chat", SCHEMAS, "provider u: `provider/chat`: it failed, but put no error into the sink"),
        ("flood", "later/method", "unknown methods are unsupported", "provider u: `later/method`: it sent over 256 MB"),
        ("agree", "later/method", "unknown methods are unsupported", "provider u: `later/method` returned status 0"),
        ("strict", "tools/list", "unknown fields are ignored", "extension u: `tools/list` gives a result, but with"),
        ("trusting", "provider/chat", "malformed requests do no harm", &aborted),
        ("agree", "tools/call", "errors have the right kind", "extension u: a tool that does not exist succeeded"),
        ("lonely", "provider/chat", "calls can run side by side", "provider u: `provider/chat` gives a result, but"),
        ("greedy", "open", "it asks only for what the manifest lists", "provider u: the secret `OTHER_KEY` is not"),
    ] {
        finds(Unruly::named("u").fault(fault, method), name, reason);
    }
    let careless = || {
        Unruly::named("u")
            .with("needs", json!({"services": ["http"], "hosts": ["*"]}))
            .fault("careless", "provider/chat")
    };
    finds(careless(), "errors have the right kind", "provider u: status 401 from the server gave a result");
    finds(careless(), "cancelled calls return", "provider u: a cancelled `provider/chat` gave a result");
    finds(Unruly::named("u").abi(2), "it loads, opens and closes", "it has ABI 2 and this host 1");
}

#[test]
fn a_hang_and_a_panic_are_found() {
    let hung = check(&Unruly::named("u").fault("hang", "open").build(), &["--timeout", "1"]).expect(1);
    assert_contains(&hung.stdout, ": it hung for 1 s");
    let panicked = check(&plugins::panicky(), &["--timeout", "120"]).expect(1);
    assert_contains(&panicked.stdout, "panicked in `provider/chat`: the provider lost its nerve");
}

#[cfg(target_os = "linux")]
#[test]
fn the_plugin_is_confined_unless_trusted() {
    let outside = Home::new();
    let library = Unruly::named("u").marker(outside.path("marker")).build();
    for (flags, escapes) in [(&["--timeout", "120"][..], false), (&["--timeout", "120", "--trust"], true)] {
        check(&library, flags).expect(0);
        assert_eq!(outside.path("marker").exists(), escapes);
    }
}

#[test]
fn mistakes_in_the_manifest_are_named() {
    let twice = Unruly::named("u").with("extensions", json!([{"id": "u"}, {"id": "u", "displayName": "U"}]));
    let reason = "the extension `u` is listed twice\n        note: `extensions.displayName` is no field";
    finds(twice, "the manifest is sound", reason);
    let empty = "`interfaces` has provider/1, but `providers` is empty";
    finds(Unruly::named("u").with("providers", json!([])), "the manifest is sound", empty);
    assert_contains(&check("Cargo.toml".as_ref(), &[]).expect(1).stderr, "Cargo.toml: No such file");
}
