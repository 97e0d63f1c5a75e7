//! Keys, signatures and publishers.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::text;
use crate::support::plugins::{Unruly, succeed};
use crate::support::server::{Response, Server};
use crate::support::{Home, MUST_TRUST, Run, assert_contains};

/// A home with `acme.key`, `acme.pub` and a signed `x.so`, which makes the file `loaded` when it is.
fn signed() -> Home {
    let home = Home::new();
    home.copy(&Unruly::named("unruly").marker("loaded").build(), "x.so");
    home.plugin(&["keygen", "acme.key"]).ok();
    home.plugin(&["sign", "x.so", "--key", "acme.key"]).ok();
    home
}

#[cfg(unix)]
#[test]
fn trust_follows_the_list_of_publishers() {
    let home = signed();
    assert_contains(&home.plugin(&["install", "x.so"]).ok().stderr, "which is not a trusted publisher's");
    assert_eq!(home.standing("unruly"), json!(["1.0.0", "installed", false]));

    home.plugin(&["trust", "acme.pub"]).ok();
    assert!(home.plugin(&["trust"]).ok().stdout.ends_with("  acme\n"));
    assert_eq!(home.standing("unruly"), json!(["1.0.0", "installed", true]));
    assert_contains(&home.plugin(&["inspect", "unruly"]).ok().stdout, "Signed by   acme, a trusted publisher");

    home.plugin(&["trust", "acme.pub", "--name", "twin"]).ok();
    home.plugin(&["distrust", "acme"]).ok();
    assert_eq!(home.standing("unruly"), json!(["1.0.0", "installed", false]));
}

#[test]
fn a_tampered_file_is_refused_before_any_of_it_runs() {
    let home = signed();
    home.write("work/x.so", [fs::read(home.path("work/x.so")).unwrap(), vec![0]].concat());
    let message = "the signature does not match, so the file has been changed since it was signed";
    for trust_the_publisher in [false, true] {
        if trust_the_publisher {
            home.plugin(&["trust", "acme.pub"]).ok();
        }
        home.plugin(&["install", "x.so"]).fails(1, message);
        home.plugin(&["install", "--trust", "x.so"]).fails(1, message);
        home.plugin(&["inspect", "x.so"]).fails(1, message);
        home.ask_unruly("version").env("BRANT_PLUGIN_PATH", home.path("work/x.so")).fails(1, message);
    }
    assert_eq!(home.listed("unruly"), Value::Null);
    assert!(!home.path("work/loaded").exists());
}

#[test]
fn a_key_that_is_insisted_on_must_have_signed() {
    let home = signed();
    home.plugin(&["keygen", "other.key"]).ok();
    home.plugin(&["install", "x.so", "--key", "other.pub"]).fails(1, "no signature by the key");
    home.plugin(&["install", "x.so", "--key", "acme.pub"]).ok();
    assert_eq!(home.listed("unruly")["trusted"], MUST_TRUST);
    home.write("work/x.so.minisig", "<html>");
    home.plugin(&["install", "x.so"]).fails(1, "not a minisign signature");
    fs::remove_file(home.path("work/x.so.minisig")).unwrap();
    home.plugin(&["install", "x.so", "--key", "acme.pub"]).fails(1, "no signature by the key");
}

#[test]
fn a_policy_admits_only_its_publishers_and_sources() {
    let home = signed();
    let unsigned = Unruly::named("unruly").with("version", "2.0.0").build();
    let policy = home.write("work/policy.yaml", "publishers: [acme.pub]");
    let under = |run: Run| run.env("BRANT_POLICY_FILE", &policy);
    let refusal = "which no allowed publisher has signed";

    under(home.plugin(&["install", "--trust", text(&unsigned)])).fails(1, refusal);
    home.install(&unsigned, &["--trust"]);
    under(home.ask_unruly("version")).fails(1, refusal);
    under(home.ask_unruly("version").env("BRANT_PLUGIN_PATH", home.path("work/x.so"))).ok();
    assert_contains(
        &under(home.plugin(&["install", "x.so", "--accept", "signer,downgrade"])).ok().stdout,
        "(installed, trusted)",
    );
    assert_eq!(under(home.ask_unruly("version").plugin(&unsigned)).ok().stdout.trim(), "version 1.0.0");
    under(home.plugin(&["distrust", "acme"])).fails(1, "acme is trusted by the policy");

    home.write("work/policy.yaml", "sources: [bundled]");
    under(home.plugin(&["install", "x.so"])).fails(1, "from the source `installed`");
    under(home.ask_unruly("version").plugin(&unsigned)).fails(1, "from the source `path`");
}

#[test]
fn a_download_brings_its_signature() {
    let home = signed();
    let work = home.path("work");
    let server = Server::start(move |request| Response::new(200, fs::read(work.join(&request.path[1..])).unwrap()));
    home.plugin(&["trust", "acme.pub"]).ok();
    home.plugin(&["install", &format!("{}/x.so", server.url())]).ok();
    assert_eq!(home.listed("unruly")["trusted"], true);
}

#[test]
fn keys_and_signatures_survive_a_windows_editor() {
    let home = signed();
    for file in ["work/acme.key", "work/acme.pub", "work/x.so.minisig"] {
        home.write(file, format!("\u{feff}{}", home.read(file).replace('\n', "\r\n")));
    }
    home.plugin(&["install", "x.so", "--key", "acme.pub"]).ok();
    home.plugin(&["sign", "x.so", "--key", "acme.key"]).ok();
}

#[test]
fn mistakes_with_keys_are_named_and_lose_none() {
    let home = signed();
    let secret = home.read("work/acme.key");
    home.plugin(&["keygen", "acme.key"]).fails(1, "acme.key: it exists, and a key is never overwritten");
    assert_eq!(home.read("work/acme.key"), secret);
    home.plugin(&["sign", "x.so"]).fails(1, "no such key; run `brant plugin keygen`");
    home.plugin(&["sign", "x.so", "--key", "acme.pub"]).fails(1, "acme.pub: not a minisign secret key");
    home.plugin(&["trust", "acme.key"]).fails(1, "acme.key: not a minisign public key");
    home.plugin(&["trust", "acme.pub", "--name", "../x"]).fails(1, "cannot be a file's name");
    home.plugin(&["distrust", "acme"]).fails(1, "no trusted publisher is called `acme`");

    home.plugin(&["keygen"]).ok();
    home.plugin(&["sign", "x.so"]).ok();
    home.plugin(&["trust", text(&home.path(".config/brant/signing.pub")), "--name", "acme"]).ok();
    home.plugin(&["trust", "acme.pub"]).fails(1, "another key is trusted as `acme`");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&home.path("work/acme.key").metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn a_key_may_have_a_password() {
    let home = signed();
    home.plugin(&["keygen"]).env("BRANT_KEY_PASSWORD", "sesame").ok();
    home.plugin(&["sign", "x.so"]).fails(1, "the key has a password; use a terminal, or set BRANT_KEY_PASSWORD");
    home.plugin(&["sign", "x.so"]).env("BRANT_KEY_PASSWORD", "wrong").fails(1, "Wrong password");
    home.plugin(&["sign", "x.so"]).env("BRANT_KEY_PASSWORD", "sesame").ok();
}

#[test]
#[ignore = "needs minisign on the PATH"]
fn the_stock_minisign_agrees() {
    let home = signed();
    let minisign = |args: &[&str]| succeed(Command::new("minisign").args(args).current_dir(home.path("work")));
    assert_contains(&minisign(&["-Vm", "x.so", "-p", "acme.pub"]), "Trusted comment: unruly 1.0.0");

    minisign(&["-GW", "-s", "stock.key", "-p", "stock.pub"]);
    minisign(&["-Sm", "x.so", "-s", "stock.key"]);
    home.plugin(&["install", "x.so"]).fails(1, "signed by the unknown key");
    home.plugin(&["trust", "stock.pub"]).ok();
    home.plugin(&["install", "x.so"]).ok();
    assert_eq!(home.listed("unruly")["trusted"], true);

    home.plugin(&["sign", "x.so", "--key", "stock.key"]).ok();
    minisign(&["-Vm", "x.so", "-p", "stock.pub"]);
    minisign(&["-Sm", "x.so", "-s", "acme.key"]);
    home.plugin(&["install", "x.so", "--key", "acme.pub", "--accept", "signer"]).ok();
}
