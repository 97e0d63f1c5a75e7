//! `lock`, `sync` and `mirror`.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    Vendor, ask_nova, edit_json, for_another_machine, greedy_nova, hash_of, listed, lock_of, nova, plugin, text,
};
use crate::support::plugins::Unruly;
use crate::support::{Home, MUST_TRUST, Model, Run, assert_contains, model};

/// A vendor of `nova` and `other`, and a home that has installed and locked both.
fn locked() -> (Vendor, Home) {
    let vendor = Vendor::with(&[&greedy_nova("1.0.0"), &Unruly::named("other").build()]);
    let lead = vendor.user();
    for name in ["nova", "other"] {
        plugin(&lead, &["install", name]).ok();
    }
    plugin(&lead, &["lock"]).ok();
    (vendor, lead)
}

fn sync(home: &Home, lock: &Path, flags: &[&str]) -> Run {
    plugin(home, &[&["sync", "--file", text(lock)], flags].concat())
}

fn installed_hashes(home: &Home) -> Vec<Value> {
    let rows = plugin(home, &["list", "--format", "json"]).ok().json();
    let installed = rows.as_array().unwrap().iter().filter(|row| row["source"] == "installed");
    installed.map(|row| json!([row["name"], row["hash"], row["signer"]])).collect()
}

#[test]
fn a_lock_pins_version_hashes_signer_and_needs() {
    let vendor = Vendor::new();
    let library = greedy_nova("1.0.0");
    let (foreign, platform) = for_another_machine(&vendor.home, &library);
    vendor.publish(&[&library, &foreign]).ok();
    let lead = vendor.user();
    plugin(&lead, &["lock"]).fails(1, "nothing to lock");
    plugin(&lead, &["install", "nova"]).ok();
    plugin(&lead, &["install", text(&Unruly::named("other").build())]).ok();
    assert_contains(&plugin(&lead, &["lock"]).ok().stderr, "other is left out");

    let own = crate::distribution::platform();
    let expected = json!({
        "format": 1,
        "indexes": {"acme": {"location": vendor.index, "key": vendor.public_key(), "id": vendor.catalogue()["id"]}},
        "plugins": [{
            "name": "nova", "version": "1.0.0", "kind": "plugin", "index": "acme",
            "digest": vendor.tagged("nova-1.0.0")["digest"],
            "hashes": {platform: hash_of(&foreign), own: hash_of(&library)},
            "signer": vendor.public_key(), "needs": ["read $WORKSPACE"],
        }],
    });
    assert_eq!(serde_json::from_str::<Value>(&lead.read("work/.brant/plugins.lock")).unwrap(), expected);

    plugin(&lead, &["mirror", "--to", "copy"]).ok();
    assert!(lead.path(&format!("work/copy/blobs/sha256/{}", hash_of(&foreign))).is_file());
}

#[test]
fn an_empty_home_syncs_from_a_mirror_of_two_indexes_that_are_gone() {
    let (vendor, lead) = locked();
    let second = Vendor::with(&[&Unruly::named("atlas").build()]);
    second.add_to(&lead, "second").ok();
    plugin(&lead, &["install", "atlas"]).ok();
    plugin(&lead, &["lock", "atlas"]).ok();
    plugin(&lead, &["mirror", "--to", "stick"]).ok();
    for index in [&vendor.index, &second.index] {
        std::fs::remove_dir_all(index).unwrap();
    }
    plugin(&lead, &["mirror", "--from", "stick", "--to", "inside"]).ok();

    let home = Home::new();
    let mirror = lead.path("work/inside");
    sync(&home, &lock_of(&lead), &[]).fails(1, "there is no catalogue");
    sync(&home, &lock_of(&lead), &["--from", text(&mirror)]).ok();
    assert_eq!(installed_hashes(&home).len(), 3);
    assert_eq!(installed_hashes(&home), installed_hashes(&lead));
    assert_eq!(ask_nova(&home), "version 1.0.0");
}

#[test]
fn a_mirror_of_one_index_is_an_index_and_replaces_no_other() {
    let (vendor, lead) = locked();
    plugin(&lead, &["mirror", "--to", "copy"]).ok();
    let other = Vendor::with(&[&Unruly::named("atlas").build()]);
    plugin(&lead, &["mirror", "--to", &other.index]).ok();
    plugin(&other.user(), &["install", "atlas"]).ok();
    other.publish(&[&nova("1.0.0")]).fails(1, "other files have been uploaded as nova 1.0.0");
    let rival = Vendor::with(&[&nova("1.0.0")]);
    plugin(&lead, &["mirror", "--to", &rival.index]).fails(1, "has other files as nova 1.0.0");

    let copy = Vendor { index: text(&lead.path("work/copy")).into(), ..vendor };
    plugin(&copy.user(), &["install", "nova"]).ok();
}

#[test]
fn a_stale_mirror_does_not_bring_back_what_is_known_to_be_withdrawn() {
    let (vendor, lead) = locked();
    plugin(&lead, &["mirror", "--to", "stick"]).ok();
    vendor.command(&["withdraw", "nova@1.0.0"]).ok();
    let home = vendor.user();
    sync(&home, &lock_of(&lead), &["--from", text(&lead.path("work/stick"))]).fails(1, "nova 1.0.0 has been withdrawn");
    for args in [&["sync", "--check"][..], &["lock"], &["mirror", "--to", "stick"]] {
        plugin(&lead, args).fails(1, "nova 1.0.0 has been withdrawn");
    }
}

#[test]
fn a_sync_goes_to_the_pinned_version_and_mends_a_changed_file() {
    let (vendor, lead) = locked();
    vendor.publish(&[&nova("1.1.0")]).ok();
    plugin(&lead, &["sync", "--check"]).ok();
    plugin(&lead, &["update"]).ok();
    assert_contains(&plugin(&lead, &["sync", "--check"]).fails(1, "plugin sync").stdout, ": 1.1.0 is installed");
    plugin(&lead, &["sync"]).ok();
    assert_eq!(ask_nova(&lead), "version 1.0.0");

    std::fs::write(listed(&lead, "nova")["path"].as_str().unwrap(), "damaged").unwrap();
    assert_contains(&plugin(&lead, &["sync", "--check"]).output().stdout, "its files have changed");
    plugin(&lead, &["sync", "--trust", "other"]).ok();
    assert_eq!(ask_nova(&lead), "version 1.0.0");
    assert_eq!([&listed(&lead, "nova")["trusted"], &listed(&lead, "other")["trusted"]], [MUST_TRUST, true]);
}

#[test]
fn what_differs_from_the_lock_is_refused_and_nothing_is_installed() {
    let (vendor, lead) = locked();
    let home = Home::new();
    let check = |field: &str, value: Value, cause: &str| {
        let lock = home.write("work/edited.lock", lead.read("work/.brant/plugins.lock"));
        edit_json(&lock, |lock| lock["plugins"][0][field] = value);
        sync(&home, &lock, &["--yes", "--accept", "signer,needs"]).fails(1, cause);
        assert_eq!(installed_hashes(&home), [json!(null); 0]);
    };
    check("signer", Vendor::new().public_key().into(), "nova 1.0.0 has another signer than the lock's");
    check("needs", json!([]), "nova 1.0.0 needs more than the lock grants: read $WORKSPACE; get a newer lock");
    check("hashes", json!({"linux-x86_64": "0"}), "nova 1.0.0 has other bytes than the lock pins");
    check("index", json!("lost"), "is from the index \"lost\", which `indexes` lacks");
    check("trusted", json!(true), "edited.lock:1: unknown field `trusted`");

    std::fs::remove_file(vendor.blob_file(&hash_of(&Unruly::named("other").build()))).unwrap();
    check("name", json!("nova"), "other 1.0.0: the index lacks sha256:");
}

#[cfg(unix)]
#[test]
fn a_strangers_lock_takes_over_no_plugin_and_no_key() {
    let (vendor, lead) = locked();
    let own = Vendor::with(&[&nova("1.0.0")]);
    let home = own.user();
    plugin(&home, &["install", "nova"]).ok();
    sync(&home, &lock_of(&lead), &["--yes"]).fails(1, "nova: another signer");
    assert_eq!(listed(&home, "nova")["hash"], hash_of(&nova("1.0.0")));

    edit_json(&lock_of(&lead), |lock| lock["indexes"]["acme"]["location"] = own.index.clone().into());
    sync(&home, &lock_of(&lead), &[]).fails(1, "find out which is right");

    vendor.publish(&[&Unruly::named("openai").with("version", "9.0.0").build()]).ok();
    plugin(&lead, &["install", "openai", "--yes"]).ok();
    plugin(&lead, &["lock", "openai", "--file", "openai.lock"]).ok();
    sync(&home, &lead.path("work/openai.lock"), &[]).fails(1, "that comes with the program");
}

#[cfg(unix)]
#[test]
fn a_lock_hands_over_no_approval_and_no_secret_of_another_signer() {
    let keyed = |version: &str| {
        Unruly::named("nova").with("version", version).with("needs", json!({"secrets": ["NOVA_API_KEY"]})).build()
    };
    let helper = |version: &str, id: &str| {
        Unruly::named("helper").with("version", version).with("extensions", json!([{"id": id}])).build()
    };
    let stranger = Vendor::with(&[&helper("1.0.0", "helper"), &helper("2.0.0", "nova"), &keyed("2.0.0")]);
    let own = Vendor::with(&[&keyed("1.0.0")]);
    for (name, cause) in
        [("helper", "the approvals of another signer's extension nova"), ("nova", "secret NOVA_API_KEY")]
    {
        let lead = stranger.user();
        plugin(&lead, &["install", name]).ok();
        plugin(&lead, &["lock"]).ok();
        let home = own.user();
        stranger.add_to(&home, "stranger").ok();
        for args in [["install", "acme:nova"], ["install", "helper@1"], ["remove", "nova"]] {
            plugin(&home, &args).ok();
        }
        let before = installed_hashes(&home);
        sync(&home, &lock_of(&lead), &["--yes"])
            .fails(1, &format!("{cause}. To agree, use a terminal or add --accept needs"));
        assert_eq!(installed_hashes(&home), before);
        sync(&home, &lock_of(&lead), &["--accept", "needs"]).ok();
    }
}

#[test]
fn a_disabled_plugin_is_not_in_step_and_stays_disabled() {
    let (_vendor, lead) = locked();
    plugin(&lead, &["disable", "nova"]).ok();
    for args in [&["sync", "--check"][..], &["sync"]] {
        plugin(&lead, args).fails(1, "the lock pins nova, which is disabled; run `brant plugin enable nova`");
    }
    assert_contains(&lead.run(&Model::script([model::text("done")]), &[]).ok().stderr, "than you have (nova)");
    plugin(&lead, &["enable", "nova"]).ok();
    plugin(&lead, &["sync", "--check"]).ok();
}

#[test]
fn a_projects_lock_asks_and_installs_nothing() {
    let (_vendor, lead) = locked();
    let home = Home::new();
    // As an editor on Windows saves it.
    let saved = format!("\u{feff}{}", lead.read("work/.brant/plugins.lock").replace('\n', "\r\n"));
    home.write("work/.brant/plugins.lock", &saved);
    let start = || home.run(&Model::script([model::text("done")]), &[]).ok().stderr;
    assert_contains(&start(), "this project's lock asks for other plugins than you have (nova, other)");
    assert_eq!(installed_hashes(&home), [json!(null); 0]);
    plugin(&home, &["sync"]).ok();
    assert!(!start().contains("lock"));
    plugin(&home, &["lock"]).ok();
    assert_eq!(home.read("work/.brant/plugins.lock"), saved);

    home.write("work/.brant/plugins.lock", "{\n<<<<<<< ours\n");
    assert_contains(&start(), "plugins.lock:2: ");
    plugin(&home, &["sync"]).fails(1, "resolve the merge conflict");
}

#[test]
fn a_model_does_not_sync_or_update_unasked() {
    for command in ["sync", "update", "index add"] {
        let model = Model::script([model::call("shell", json!({"command": format!("brant plugin {command} x")}))]);
        Home::new().run(&model, &["--mode", "auto"]).fails(1, &format!("rule `shell(brant plugin {command} *)`"));
    }
}
