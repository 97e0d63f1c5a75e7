//! A plugin of another signer gets nothing that the one before it had, and destroys nothing.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{calling, text};
use crate::support::plugins::{self, Unruly};
use crate::support::{Home, assert_contains};

const DATA: &str = ".local/share/brant/plugin-data";
const INDEX: &str = ".local/share/brant/plugins/index.json";
const SECRETS: &str = ".config/brant/secrets.yaml";
const AGREE: &[&str] = &["--accept", "signer"];

/// A provider that stores `word` as its credential at login, and answers a chat with whether it has one.
fn provider(name: &str, version: &str, word: &str) -> PathBuf {
    let offer = json!({"id": name, "default_model": "m", "signs_in": true});
    let manifest = json!({"name": name, "version": version, "interfaces": ["provider/1"], "providers": [offer]});
    let steps = json!({
        "provider/login": [{"service": "sign_in/set", "params": {"name": "badge", "value": word}}],
        "provider/chat": [{"service": "sign_in/get", "params": {"name": "badge"}}],
    });
    let defines = [("MANIFEST", manifest), ("STEPS", steps)];
    plugins::c("steps", &defines.map(|(name, value)| format!("-D{name}={}", json!(value.to_string()))))
}

#[track_caller]
fn is_signed_in(home: &Home, provider: &str) -> bool {
    let answer = home.brant(&["run", "-q", "-t", "go", "--provider", provider, "--model", "m"]).ok().stdout;
    assert_contains(&answer, r#"{"value":"#);
    !answer.contains(r#"{"value":null}"#)
}

fn by(home: &Home, signer: &str, number: &str) -> PathBuf {
    home.signed(&super::version(number), signer)
}

/// The folder that the host tells `unruly` is its own.
#[track_caller]
fn own_folder(home: &Home) -> PathBuf {
    let reply = home.results(&[("service", json!({"method": "host/info", "params": {}}))]).remove(0);
    let folder = PathBuf::from(home.listed("unruly")["data"].as_str().unwrap());
    assert_contains(&reply, &format!("\"data_dir\":{}", json!(folder)));
    folder
}

#[track_caller]
fn can_read(home: &Home, file: &Path) -> bool {
    home.results(&[("read_file", json!({"path": file}))]) == ["read: kept"]
}

#[cfg(unix)]
#[test]
fn a_folder_stays_its_signers_across_install_rollback_and_remove() {
    let home = Home::new();
    home.install(&by(&home, "acme", "1.0.0"), &[]);
    assert_eq!(own_folder(&home), home.path(DATA).join("unruly"));
    let acmes = home.write(&format!("{DATA}/unruly/note"), "kept");
    home.install(&by(&home, "acme", "1.1.0"), &[]);
    assert!(can_read(&home, &acmes));

    let other = by(&home, "other", "2.0.0");
    let installed = home.plugin(&["install", text(&other), "--accept", "signer"]).ok();
    assert_contains(&installed.stderr, "Data        its own. It gets neither the earlier plugin's folder");
    let others = own_folder(&home).join("note");
    std::fs::write(&others, "kept").unwrap();
    let readable = || [can_read(&home, &acmes), can_read(&home, &others)];
    assert_eq!(readable(), [false, true]);

    home.plugin(&["rollback", "unruly"]).ok();
    assert_eq!(readable(), [true, false]);
    for (file, expected) in
        [(super::version("3.0.0"), [false, false]), (other, [false, true]), (by(&home, "acme", "1.0.0"), [true, false])]
    {
        home.plugin(&["remove", "unruly"]).ok();
        home.install(&file, &[]);
        assert_eq!(readable(), expected, "{file:?}");
    }
}

#[cfg(unix)]
#[test]
fn data_of_an_unknown_or_earlier_signer_is_handed_over_only_when_asked() {
    let home = Home::new();
    let note = home.write(&format!("{DATA}/unruly/note"), "kept");
    home.install(&by(&home, "acme", "1.0.0"), &[]);
    assert!(!can_read(&home, &note));
    home.install(&by(&home, "acme", "1.0.0"), &["--inherit-data"]);
    assert!(can_read(&home, &note));

    // The publisher changes its key.
    home.install(&by(&home, "renewed", "2.0.0"), &["--accept", "signer", "--inherit-data"]);
    home.install(&by(&home, "renewed", "3.0.0"), &[]);
    assert!(can_read(&home, &note));
}

#[test]
fn a_sign_in_stays_its_signers() {
    let home = Home::new();
    home.install(&home.signed(&provider("badge", "1.0.0", "word-of-acme-71"), "acme"), &[]);
    home.brant(&["login", "badge"]).ok();
    assert!(is_signed_in(&home, "badge"));

    home.install(&provider("badge", "2.0.0", "word-of-other-52"), AGREE);
    assert!(!is_signed_in(&home, "badge"));
    home.brant(&["login", "badge"]).ok();
    assert!(is_signed_in(&home, "badge"));
    home.brant(&["logout", "badge"]).ok();
    home.plugin(&["rollback", "badge"]).ok();
    assert!(is_signed_in(&home, "badge"));

    home.plugin(&["rollback", "badge", "--to", "2.0.0"]).ok();
    home.brant(&["login", "badge"]).ok();
    home.plugin(&["remove", "badge"]).ok();
    assert_eq!(home.read(SECRETS), "sign-in/badge/badge/badge: word-of-acme-71\n");
}

#[test]
fn a_builtins_data_neither_goes_to_its_replacement_nor_away_with_it() {
    let home = Home::new();
    let stored = "sign-in/openai/openai/badge: word-of-the-builtin\n";
    home.write(SECRETS, stored);
    let builtins = home.listed("openai")["data"].clone();
    home.install(&provider("openai", "9.0.0", "word-of-other-52"), &["--yes"]);
    assert_ne!(home.listed("openai")["data"], builtins);
    assert!(!is_signed_in(&home, "openai"));
    home.plugin(&["remove", "openai"]).ok();

    home.install(&provider("openai", "9.0.0", "word-of-other-52"), &["--yes", "--inherit-data"]);
    assert!(is_signed_in(&home, "openai"));
    home.plugin(&["remove", "openai"]).ok();
    assert_eq!(home.read(SECRETS), stored);
}

#[test]
fn approvals_stay_their_signers_and_bans_bind_every_signer() {
    let home = Home::new();
    let rules = |lists: &str| home.write(".config/brant/permission.yaml", format!("user: {{{lists}}}"));
    let call = || home.run_tools(&calling(&[("version", json!({}))])).env("BRANT_MODE", "approve").output();
    let approval_asked_for = || {
        let stderr = call().stderr;
        stderr.split_once("add `").map(|(_, rest)| rest.split('`').next().unwrap().to_owned())
    };
    rules("always_allow: [unruly__version, 'unruly__*', unruly]");
    home.install(&by(&home, "acme", "1.0.0"), &[]);
    assert_eq!(approval_asked_for(), None);

    home.install(&super::version("2.0.0"), AGREE);
    assert_eq!(approval_asked_for().unwrap(), "unruly@unsigned__version");
    rules("always_allow: [unruly@unsigned__version]");
    call().expect(0);
    home.plugin(&["rollback", "unruly"]).ok();
    assert_eq!(approval_asked_for().unwrap(), "unruly__version");

    // Under another plugin's name, the extension's id is still not its own.
    home.plugin(&["remove", "unruly"]).ok();
    home.install(&Unruly::named("unruly").with("name", "renamed").build(), &[]);
    rules("always_allow: [unruly__version]");
    assert_eq!(approval_asked_for().unwrap(), "unruly@unsigned__version");

    rules("always_allow: [unruly@unsigned], never_allow: [unruly__version]");
    assert_contains(&home.results(&[("version", json!({}))])[0], "the rule `unruly__version`");
}

#[test]
fn what_a_plugin_stored_with_a_session_stays_its_signers() {
    let home = Home::new();
    home.install(&by(&home, "acme", "1.0.0"), &[]);
    let store = calling(&[("service", json!({"method": "state/set", "params": {"value": "of acme"}}))]);
    home.run_tools(&store).ok();
    let state = || {
        let model = calling(&[("service", json!({"method": "state/get", "params": {}}))]);
        home.run(&model, &["--resume"]).ok();
        model.last().tool_results().pop().unwrap()
    };
    home.install(&super::version("2.0.0"), AGREE);
    assert!(!state().contains("of acme"));
    home.plugin(&["rollback", "unruly"]).ok();
    assert_contains(&state(), "of acme");
}

#[cfg(unix)]
#[test]
fn in_a_store_of_the_first_release_the_data_stays_with_the_signer_in_use() {
    let home = Home::new();
    home.install(&by(&home, "other", "1.0.0"), &[]);
    home.install(&by(&home, "acme", "2.0.0"), AGREE);
    let mut index: Value = serde_json::from_str(&home.read(INDEX)).unwrap();
    for version in index["items"]["unruly"]["versions"].as_array_mut().unwrap() {
        version["details"] = json!({"trusted": false, "manifest": version["details"]["manifest"]});
    }
    home.write(INDEX, index.to_string());
    std::fs::remove_file(home.path(INDEX).with_file_name("owners.json")).unwrap();
    let note = home.write(&format!("{DATA}/unruly/note"), "kept");

    assert!(can_read(&home, &note));
    home.plugin(&["rollback", "unruly"]).ok();
    assert!(!can_read(&home, &note));
    home.plugin(&["remove", "unruly"]).ok();
    home.install(&by(&home, "acme", "3.0.0"), &[]);
    assert!(can_read(&home, &note));
}
