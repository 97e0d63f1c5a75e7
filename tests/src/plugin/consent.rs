//! What `install` stops for: another signer, wider needs, a downgrade, and a builtin's name.

use serde_json::{Value, json};

use super::{text, version};
use crate::support::plugins::Unruly;
use crate::support::{Home, assert_contains};

fn needing(number: &str, needs: Value) -> Unruly {
    Unruly::named("unruly").with("version", number).with("needs", needs).marker("loaded")
}

#[test]
fn another_signer_is_named_and_only_accept_agrees_to_it() {
    let home = Home::new();
    home.install(&home.signed(&version("1.0.0"), "acme"), &[]);
    let newcomer = needing("2.0.0", json!({})).build();
    let acme = home.key_id("acme");
    let by_other = home.signed(&newcomer, "other");
    for (file, signer) in [(&by_other, format!("the key {}", home.key_id("other"))), (&newcomer, "nobody".into())] {
        for flags in [&[][..], &["--yes"], &["--trust"], &["--accept", "needs,downgrade"]] {
            let cause =
                format!("it was signed by the key {acme}, and now by {signer}. To agree, use a terminal or add");
            home.plugin(&[&["install", text(file)], flags].concat()).fails(1, &format!("{cause} --accept signer"));
        }
    }
    assert_eq!(home.listed("unruly")["version"], "1.0.0");
    assert!(!home.path("work/loaded").exists());
    home.install(&by_other, &["--accept", "signer"]);
    assert_eq!(home.listed("unruly")["version"], "2.0.0");
}

#[test]
fn what_one_signer_was_granted_another_must_be_granted_anew() {
    let home = Home::new();
    let plugin = needing("1.0.0", json!({"secrets": ["TOKEN"]})).build();
    home.install(&home.signed(&plugin, "acme"), &[]);
    let install = |flags: &[&str]| home.plugin(&[&["install", text(&plugin)], flags].concat());
    install(&["--accept", "signer"]).fails(1, "new needs: secret TOKEN");
    home.plugin(&["remove", "unruly"]).ok();
    install(&["--yes"]).fails(1, "new needs: secret TOKEN");
    install(&["--accept", "needs"]).ok();
}

#[test]
fn wider_needs_stop_it_and_narrower_ones_do_not() {
    let home = Home::new();
    let host = |default| json!([{"name": "URL", "default": default}]);
    let granted = json!({"write": ["~/notes"], "hosts": ["$URL"]});
    home.install(&needing("1.0.0", granted.clone()).with("settings", host("a.test")).build(), &[]);
    let next = || needing("2.0.0", granted.clone());
    for (plugin, need) in [
        (needing("2.0.0", json!({"read": ["$WORKSPACE", "~/notes"]})), "read $WORKSPACE"),
        (needing("2.0.0", json!({"services": ["process"]})), "service process"),
        (needing("2.0.0", json!({"hosts": ["*\n\x1b[2J"]})), "host * ␛[2J"),
        (next().with("settings", host("b.test")), "address b.test"),
        (next().with("settings", json!([{"name": "KEY", "secret": true}])), "secret KEY"),
        (next().with("extensions", json!([{"id": "unruly", "default_enabled": true}])), "autostart unruly"),
    ] {
        let refusal = home.plugin(&["install", "--yes", text(&plugin.build())]).fails(1, "add --accept needs");
        assert_contains(&refusal.stderr, &format!("Changed     new needs: {need}\n"));
        assert!(!refusal.stderr.contains('\x1b'));
    }
    home.install(&needing("1.1.0", json!({"read": ["~/notes/today"]})).build(), &[]);
    home.install(&needing("2.0.0", json!({"read": ["~"]})).build(), &["--accept", "needs"]);
    assert_eq!(home.listed("unruly")["needs"], json!(["read ~"]));
}

#[test]
fn taking_up_another_signers_extension_later_stops_it() {
    let home = Home::new();
    home.install(&home.signed(&version("1.0.0"), "acme"), &[]);
    home.plugin(&["remove", "unruly"]).ok();
    home.install(&Unruly::named("other").build(), &[]);
    let next = Unruly::named("other").with("version", "2.0.0").with("extensions", json!([{"id": "unruly"}])).build();
    home.plugin(&["install", "--yes", text(&next)]).fails(1, "the approvals of another signer's extension unruly");
}

#[test]
fn a_downgrade_stops_it() {
    let home = Home::new();
    home.install(&version("2.0.0"), &[]);
    for older in ["1.0.0", "2.0.0-rc.1"] {
        let cause = format!("a downgrade: {older} is older than the 2.0.0 that is installed");
        home.plugin(&["install", "--yes", text(&version(older))]).fails(1, &cause);
    }
    home.install(&version("1.0.0"), &["--accept", "downgrade"]);
    assert_eq!(home.listed("unruly")["version"], "1.0.0");
}

#[test]
fn taking_a_builtins_name_needs_yes_and_its_key_needs_accept() {
    let home = Home::new();
    let plain = Unruly::named("openai").build();
    home.plugin(&["install", text(&plain)]).fails(1, "is not signed by that one's maker. To agree, use a terminal");
    let with_key = Unruly::named("openai").with("needs", json!({"secrets": ["OPENAI_API_KEY"]})).build();
    home.plugin(&["install", "--yes", text(&with_key)]).fails(1, "new needs: secret OPENAI_API_KEY");
    assert_eq!(home.listed("openai")["source"], "bundled");
    home.install(&with_key, &["--yes", "--accept", "needs"]);
    assert_eq!(home.listed("openai")["source"], "installed");
}

#[test]
fn a_terminal_asks_about_a_change_even_with_yes() {
    let home = Home::new();
    home.install(&version("2.0.0"), &[]);
    for (key, status, in_use) in [("n", 1, "2.0.0"), ("y", 0, "1.0.0")] {
        let mut install = home.plugin(&["install", "--yes", text(&version("1.0.0"))]).on_terminal(120);
        install.sees("a downgrade").sees("Accept these changes and install?").press(key);
        install.ends(status);
        assert_eq!(home.listed("unruly")["version"], in_use);
    }
}

#[test]
fn a_write_that_fails_part_way_installs_none_of_a_set() {
    let (lead, home) = (Home::new(), Home::new());
    let [first, second] = ["first", "second"].map(|name| Unruly::named(name).build());
    lead.plugin(&["keygen", "acme.key"]).ok();
    lead.plugin(&["publish", text(&first), text(&second), "--to", "./index", "--key", "acme.key"]).ok();
    lead.plugin(&["index", "add", "acme", "./index", "--key", "acme.pub"]).ok();
    for args in [&["install", "first"][..], &["install", "second"], &["lock", "--file", "set.lock"]] {
        lead.plugin(args).ok();
    }
    let sync = || home.plugin(&["sync", "--file", text(&lead.path("work/set.lock"))]);

    let in_the_way = home.write(".local/share/brant/plugins/second", "");
    sync().fails(1, "cannot write");
    assert_eq!(home.listed("first"), Value::Null);
    assert!(!in_the_way.with_file_name("first").exists());
    std::fs::remove_file(in_the_way).unwrap();
    sync().ok();
    assert_eq!(["first", "second"].map(|name| home.listed(name)["index"]["name"].clone()), ["acme", "acme"]);
}

#[test]
fn a_question_left_open_does_not_cover_what_was_installed_meanwhile() {
    let home = Home::new();
    let mut install = home.plugin(&["install", text(&version("1.0.0"))]).on_terminal(120);
    install.sees("Grant this and install?");
    home.install(&home.signed(&version("2.0.0"), "acme"), &[]);
    install.press("y");
    assert_contains(&install.ends(1), "another process has changed unruly meanwhile");
    assert_eq!(home.listed("unruly")["version"], "2.0.0");
}
